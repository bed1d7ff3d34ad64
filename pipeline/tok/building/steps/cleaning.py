"""The step that cleans one source, after all the sources that the file names before it."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from tok.base.errors import TokError, require
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.building.file.sources import as_arguments
from tok.building.steps.raw_files import FileHints, doubts_of_files, hints_of, note_hints
from tok.building.steps.step import Basis, BuildStep, Doubts
from tok.corpus.selection.splits import open_corpus
from tok.corpus.sources.cleaned import CorpusManifest
from tok.corpus.sources.discovery import Paths, Search, find_sources
from tok.corpus.sources.source import files_of
from tok.lineage.build_record import SOURCES
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.reopening import fields_of
from tok.stages.driver.origin import manifest_of
from tok.storage.places import as_place, lies_in


class _Listing(NamedTuple):
    digest: str | None  # of the files' names and sizes
    hints: FileHints | None
    error: str = ""  # why there are neither


class CleanStep(BuildStep):
    STAGE, OPTIONS, MANIFEST = "clean", CleanOptions, CorpusManifest
    HARMLESS = (*BuildStep.HARMLESS, "input", "validation", "test", "exclude", "block_urls", "removed")

    @functools.cached_property
    def options(self) -> CleanOptions:
        return CleanOptions(**self._arguments)

    @functools.cached_property
    def _arguments(self) -> dict[str, Any]:
        return as_arguments(self.given, self.base)

    @functools.cached_property
    def listing(self) -> _Listing:
        """The files that it would read now. None of their bytes is read."""
        options = self.options
        try:
            corpus = open_corpus(options.corpus, options, options.split, Reporter())
            lists = [*self._arguments.get("exclude", ()), *self._arguments.get("block_urls", ())]
            side = find_sources(Paths(lists), Search())
        except TokError as error:
            return _Listing(None, None, error.cause)
        by_split = {
            split: [(file.name, file.size) for file in files_of(own)] for split, own in corpus.splits.items()
        }
        sizes = [file.size for file in side]
        return _Listing(digest(by_split, sizes), hints_of([*corpus.files, *side]))

    def check(self) -> None:
        """Refuse to read a folder of this build, since nothing would make it run again when that changes."""
        for keyword in ("corpus", "validation", "test", "exclude", "after"):
            for path in self._arguments.get(keyword, ()):
                require(
                    not lies_in(path, self.out / SOURCES),
                    f"the source {self.source} reads {path}, which this build writes",
                    "Give it raw files. To pack the same documents twice, run `tok pack` on their shards by hand.",
                )

    def identifying(self, manifest: Any) -> Sequence[object]:
        return manifest.as_step(), fields_of(manifest)

    def _outside_earlier(self) -> list[Any]:
        """Return the folders that its own `after` names."""
        return list(self._arguments.get("after", ()))

    def bases(self) -> dict[str, Basis]:
        outside = [manifest_of(as_place(folder), CorpusManifest) for folder in self._outside_earlier()]
        earlier = [*(one and one.content() for one in outside), *(step.identity for step in self.above)]
        return {
            "input": Basis(self.listing.digest, "it has other files, or files of other sizes"),
            "earlier": Basis(digest(earlier) if all(earlier) else None, "the sources before it have changed"),
        }

    def has_only_lost_idle_sources(self) -> bool:
        """Return whether all that has changed before it is that sources are gone to which it lost no document."""
        if (
            self.manifest is None
            or self._outside_earlier()
            or any(step.manifest is None for step in self.above)
        ):
            return False
        now, then = [step.manifest.content() for step in self.above], self.manifest.after
        is_rest = [one.content for one in then if one.content in now] == now
        gone = [one for one in then if one.content not in now]
        return is_rest and bool(gone) and not any(one.documents for one in gone)

    def doubts(self, reporter: Reporter, may_write: bool) -> Doubts:
        return doubts_of_files(self, self.listing.hints, reporter, may_write)

    def run(self, keywords: dict[str, Any]) -> None:
        from tok.stages.clean.command import clean

        vars(self).pop("listing", None)  # hours may have passed
        hints = self.listing.hints
        arguments = self._arguments | keywords
        arguments["after"] = [*self._outside_earlier(), *(step.folder for step in self.above)]
        clean(out=self.folder, **arguments)
        note_hints(self, hints or {})
