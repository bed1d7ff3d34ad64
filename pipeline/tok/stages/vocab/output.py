"""Writing what `tok vocab` learned: one folder, or with --per-field a subfolder for each field.

Each folder also notes what it was learned from, so that `tok shard` finds the corpus and `tok compare` avoids the
sample.
"""

from pathlib import Path
from typing import Any

import msgspec

from tok.base.progress import Reporter
from tok.corpus.selection.splits import Corpus, guard_of
from tok.stages.driver.origin import Origin, corpus_arguments, note_origin, origin_of
from tok.stages.vocab.options import LearnOptions
from tok.stages.vocab.sampled import Sampled, note_sampled
from tok.storage.folders.folder import Folder
from tok.storage.places import Location
from tok.vocab.definition import Definition
from tok.vocab.folder import PerFieldManifest, VocabManifest, save_vocab, subfolder_name


class VocabOutput:
    """The output folder of one run. It is claimed at once, so that a wrong one is refused before any work."""

    def __init__(self, out: Location, corpus: Corpus, options: LearnOptions, reporter: Reporter) -> None:
        self.folder = Folder(out, guard_of(corpus))
        self._corpus, self._options, self._reporter = corpus, options, reporter
        self._old = self.folder.claim(PerFieldManifest if options.per_field else VocabManifest, options.force)
        self.folder.check_replaceable({}, self._old)

    def write(
        self, by_field: dict[str, Definition], learner_recipe: dict[str, Any], sampled: Sampled
    ) -> dict[str, Folder]:
        """Write each field's vocabulary, and return the folders that hold them."""
        corpus, options = self._corpus, self._options
        recipe = {
            "inputs": [(file.name, file.size) for source in corpus.sources for file in source.files],
            "reading": msgspec.to_builtins(corpus.reading.recipe()),
            "split": options.split,
            "fraction": options.fraction,
            "seed": options.seed,
            **learner_recipe,
        }
        arguments = corpus_arguments(options.corpus, options, corpus)
        origin = Origin(arguments, split="all" if corpus.unclear else None)
        folders = {}
        for name, definition in by_field.items():
            folder = self.folder.inner(subfolder_name(name)) if options.per_field else self.folder
            save_vocab(definition, folder, recipe, options.force)
            note_origin(folder, origin)
            note_sampled(folder, sampled, definition.file.checksum)
            self._warn_of_old_shards(str(folder.path), definition.file.checksum)
            folders[name] = folder
        if options.per_field:
            subfolders = {name: subfolder_name(name) for name in by_field}
            self.folder.commit(PerFieldManifest(folders=subfolders), self._old, options.force)
            note_origin(self.folder, origin)
        return folders

    def _warn_of_old_shards(self, place: str, checksum: str) -> None:
        parent = self.folder.path.parent
        for beside in sorted(parent.iterdir()) if isinstance(parent, Path) else ():
            if origin_of(beside).vocabs.get(place, checksum) != checksum:
                self._reporter.warn(
                    f"{beside} was made with the vocabulary that this replaces; run `tok shard --force`"
                )
                return
