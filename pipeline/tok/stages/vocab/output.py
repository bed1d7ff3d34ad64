"""Writing what `tok vocab` learned: one folder, or with --per-field a subfolder for each field.

Each folder also notes what it was learned from, so that `tok shard` finds the corpus and `tok compare` avoids the
sample.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tok.base.progress import Reporter
from tok.stages.driver.origin import Origin, note_origin, origin_of
from tok.stages.vocab.sampled import Sampled, note_sampled
from tok.storage.folders.folder import Folder
from tok.vocab.definition import Definition
from tok.vocab.folder import PerFieldManifest, VocabManifest, save_vocab, subfolder_name


@dataclass(frozen=True)
class Provenance:
    """What a vocabulary was learned from, and how."""

    recipe: dict[str, Any]  # for the manifest; the rest is for notes
    origin: Origin
    sampled: Sampled


class VocabOutput:
    """The output folder of one run. It is claimed at once, so that a wrong one is refused before any work."""

    def __init__(self, folder: Folder, per_field: bool, force: bool, reporter: Reporter) -> None:
        self.folder = folder
        self._per_field, self._force, self._reporter = per_field, force, reporter
        self._old = self.folder.claim(PerFieldManifest if per_field else VocabManifest, force)
        self.folder.check_replaceable({}, self._old)

    def write(self, by_field: dict[str, Definition], provenance: Provenance) -> dict[str, Folder]:
        """Write each field's vocabulary, and return the folders that hold them."""
        folders = {}
        for name, definition in by_field.items():
            folder = self.folder.inner(subfolder_name(name)) if self._per_field else self.folder
            save_vocab(definition, folder, provenance.recipe, self._force)
            note_origin(folder, provenance.origin)
            note_sampled(folder, provenance.sampled, definition.file.checksum)
            self._warn_of_old_shards(str(folder.path), definition.file.checksum)
            folders[name] = folder
        if self._per_field:
            subfolders = {name: subfolder_name(name) for name in by_field}
            self.folder.commit(PerFieldManifest(folders=subfolders), self._old, self._force)
            note_origin(self.folder, provenance.origin)
        return folders

    def _warn_of_old_shards(self, place: str, checksum: str) -> None:
        parent = self.folder.path.parent
        for beside in sorted(parent.iterdir()) if isinstance(parent, Path) else ():
            if origin_of(beside).vocabs.get(place, checksum) != checksum:
                self._reporter.warn(
                    f"{beside} was made with the vocabulary that this replaces; run `tok shard --force`"
                )
                return
