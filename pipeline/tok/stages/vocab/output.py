"""Writing what `tok vocab` learned: one folder, or with --per-field a subfolder for each field."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tok.base.progress import Reporter
from tok.stages.driver.origin import Origin, note_origin, origin_of
from tok.stages.vocab.sampled import Sampled, note_sampled
from tok.storage.folders.folder import Folder
from tok.vocab.folder import PerFieldManifest, VocabManifest, save_vocab, subfolder_name
from tok.vocab.vocabulary import Vocab, definition_of, with_origin, with_report


@dataclass(frozen=True)
class Provenance:
    recipe: dict[str, Any]  # for the manifest; the rest is for notes
    origin: Origin
    sampled: Sampled


class VocabOutput:
    """Claims its folder at once, so that a wrong one is refused before any work."""

    def __init__(self, folder: Folder, per_field: bool, force: bool, reporter: Reporter) -> None:
        self.folder = folder
        self._per_field, self._force, self._reporter = per_field, force, reporter
        self._old = self.folder.claim(PerFieldManifest if per_field else VocabManifest, force)
        self.folder.check_replaceable({}, self._old)

    def write(self, by_field: dict[str, Vocab], provenance: Provenance) -> dict[str, Vocab]:
        """The same vocabularies, now knowing their folders."""
        if not self._per_field:
            return {name: self._save(vocab, self.folder, provenance) for name, vocab in by_field.items()}
        subfolders = {name: subfolder_name(name) for name in by_field}
        saved = {
            name: self._save(vocab, self.folder.inner(subfolders[name]), provenance)
            for name, vocab in by_field.items()
        }
        self.folder.commit(PerFieldManifest(folders=subfolders), self._old, self._force)
        note_origin(self.folder, provenance.origin)
        return saved

    def _save(self, vocab: Vocab, target: Folder, provenance: Provenance) -> Vocab:
        save_vocab(definition_of(vocab), target, provenance.recipe, self._force)
        note_origin(target, provenance.origin)
        note_sampled(target, provenance.sampled, vocab.checksum)
        self._warn_of_old_shards(str(target.path), vocab.checksum)
        return with_report(with_origin(vocab, str(target.path)), replace(vocab.report, out=target.shown))

    def _warn_of_old_shards(self, place: str, checksum: str) -> None:
        parent = self.folder.path.parent
        for beside in sorted(parent.iterdir()) if isinstance(parent, Path) else ():
            if origin_of(beside).vocabs.get(place, checksum) != checksum:
                self._reporter.warn(
                    f"{beside} was made with the vocabulary that this replaces; run `tok shard --force`"
                )
                return
