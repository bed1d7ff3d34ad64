"""Writing what `tok vocab` learned: one folder, or with --per-field a subfolder for each field.

Each folder also notes what it was learned from, so that `tok shard` finds the corpus and `tok compare` avoids the
sample.
"""

from pathlib import Path
from typing import Any

import msgspec

from tok.base.errors import require
from tok.base.progress import Reporter
from tok.corpus.selection.splits import Corpus, guard_of
from tok.lineage.note import lineage_of
from tok.stages.driver.origin import Origin, corpus_arguments, manifest_of, note_origin
from tok.stages.driver.provenance import cleaned_parents, versions_of
from tok.stages.vocab.options import LearnOptions
from tok.stages.vocab.sampled import note_sampled
from tok.stages.vocab.sampling.counting import Counts
from tok.stages.vocab.sampling.inputs import corpus_to_open
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest
from tok.storage.guard import identity_of
from tok.storage.places import Location, as_place
from tok.vocab.definition import Definition
from tok.vocab.folder import PerFieldManifest, VocabManifest, subfolder_name, write_vocab
from tok.vocab.vocabulary import Vocab, definition_of


class VocabOutput:
    """The output folder of one run. It is claimed at once, so that a wrong one is refused before any work."""

    def __init__(
        self, out: Location, corpus: Corpus, adapted: Vocab | None, options: LearnOptions, reporter: Reporter
    ) -> None:
        self.folder = Folder(out, guard_of(corpus))
        if adapted is not None:
            self._refuse_to_replace(definition_of(adapted).origin)
        self._corpus, self._options, self._reporter = corpus, options, reporter
        self._old = self._claim()
        self.folder.check_replaceable({}, self._old)
        self._unwanted = self._old_subfolders() if options.force else []
        for folder, manifest in self._unwanted:
            folder.check_replaceable({}, manifest)

    def _refuse_to_replace(self, origin: str) -> None:
        """Refuse the folder if the vocabulary that is being extended or pruned came from it."""
        place, own = as_place(origin), identity_of(self.folder.path)
        require(
            not origin or own is None or own not in (identity_of(place), identity_of(place.parent)),
            f"the output, {self.folder.shown}, holds the vocabulary that this run starts from",
            "Give -o another folder.",
        )

    def _claim(self) -> Manifest | None:
        """Claim the folder, and return what it holds. With --force, that may be the other kind of vocabulary folder."""
        kinds: list[type[Manifest]] = [VocabManifest, PerFieldManifest]
        wanted, other = reversed(kinds) if self._options.per_field else kinds
        if manifest_of(self.folder.path, other) is None:
            return self.folder.claim(wanted, self._options.force)
        if not self._options.force:
            raise self.folder.refusal(
                f"it was made {'without' if self._options.per_field else 'with'} --per-field"
            )
        return self.folder.claim(other, force=True)

    def _old_subfolders(self) -> list[tuple[Folder, VocabManifest]]:
        """Return the old fields' folders that this run will not write again."""
        old = self._old.folders if isinstance(self._old, PerFieldManifest) else {}
        wanted = self._corpus.reading.names if self._options.per_field else ()
        folders = [self.folder.inner(name) for field, name in old.items() if field not in wanted]
        return [(folder, found) for folder in folders if (found := manifest_of(folder.path, VocabManifest))]

    def write(
        self, by_field: dict[str, Definition], learner_recipe: dict[str, Any], counts: Counts
    ) -> dict[str, Folder]:
        """Write each field's vocabulary, and return the folders that hold them."""
        corpus, options = self._corpus, self._options
        recipe = {
            "inputs": [(file.name, file.size) for file in corpus.files],
            "reading": msgspec.to_builtins(corpus.reading.recipe()),
            "split": options.split,
            "fraction": options.fraction,
            "seed": options.seed,
            **({"weights": options.shares} if options.shares else {}),
            **({"as_cleaned": True} if options.as_cleaned else {}),
            **learner_recipe,
        }
        arguments = corpus_arguments(corpus_to_open(options), options, corpus)
        origin = Origin(arguments=arguments, versions=versions_of(), split="all" if corpus.unclear else None)
        _, made_from = cleaned_parents(corpus)
        folders = {}
        for (name, definition), hashes in zip(by_field.items(), counts.hashes, strict=True):
            folder = self.folder.inner(subfolder_name(name)) if options.per_field else self.folder
            old = folder.claim(VocabManifest, options.force) if options.per_field else self._old
            manifest = write_vocab(definition, folder, recipe, old)
            manifest.account, manifest.made_from = counts.account, made_from
            folder.commit(manifest, old, options.force)
            note_origin(folder, origin)
            note_sampled(folder, hashes.sampled(), definition.file.checksum)
            folders[name] = folder
        if options.per_field:
            subfolders = {name: subfolder_name(name) for name in by_field}
            listing = PerFieldManifest(folders=subfolders, account=counts.account, made_from=made_from)
            self.folder.commit(listing, self._old, options.force)
            note_origin(self.folder, origin)
        for folder, unwanted in self._unwanted:
            folder.remove(unwanted)
        self._warn_of_old_shards(
            {str(folders[name].path): one.file.checksum for name, one in by_field.items()}
        )
        return folders

    def _warn_of_old_shards(self, checksums: dict[str, str]) -> None:
        """Warn if a folder beside this one was made with a vocabulary that is gone. `checksums` has the new ones."""
        parent = self.folder.path.parent
        replaced = {str(self.folder.path), *checksums, *(str(folder.path) for folder, _ in self._unwanted)}
        for beside in sorted(parent.iterdir()) if isinstance(parent, Path) else ():
            used = lineage_of(beside).vocabs
            if any(used[place] != checksums.get(place) for place in replaced & used.keys()):
                self._reporter.warn(
                    f"{beside} was made with the vocabulary that this replaces; run `tok shard --force`"
                )
                return
