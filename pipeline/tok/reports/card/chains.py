"""Finding a source's folders: its last one goes in, and those that it was made from come out, as far as they are there.

A manifest knows an earlier folder only by its content. So each is looked for where it was noted and beside the later
one, and is taken only if it still has that content.
"""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tok.base.errors import TokError
from tok.corpus.sources.cleaned import CorpusManifest
from tok.reports.inspection.tracing import find_shards, places_above
from tok.storage.folders.manifest import Manifest, committed, read_manifest
from tok.storage.places import Place
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader


class CleanedFolder(NamedTuple):
    path: Place
    manifest: CorpusManifest
    fingerprint: str


@dataclass(frozen=True)
class Chain:
    """The folders of one source. Rows may be packed from several shards, and those be made from several corpora."""

    name: str
    packed: Packed | None = None
    shards: list[ShardReader] = field(default_factory=list)
    cleaned: list[CleanedFolder] = field(default_factory=list)
    is_whole: bool = True  # every folder above the last was found

    @property
    def folders(self) -> list[Packed | ShardReader | CleanedFolder]:
        """All of them, in the order of the stages."""
        return [*self.cleaned, *self.shards, *([] if self.packed is None else [self.packed])]

    @property
    def last(self) -> Manifest:
        return self.folders[-1].manifest


def chain_of(name: str, folder: Place) -> Chain:
    kind = committed(folder).kind
    if kind == CorpusManifest.KIND:
        return Chain(name, cleaned=[CleanedFolder(folder.absolute(), *read_manifest(folder, CorpusManifest))])
    packed = Packed(folder) if kind == "packed" else None
    found = (
        [ShardReader(folder)]
        if packed is None
        else [find_shards(packed, one) for one in packed.manifest.sources]
    )
    shards = [one for one in found if one is not None]
    cleaned = {one.path: one for reader in shards for one in _cleaned_above(reader)}
    wanted = {step.content for reader in shards for step in reader.manifest.made_from}
    return Chain(
        name,
        packed,
        shards,
        list(cleaned.values()),
        len(shards) == len(found) and len(cleaned) == len(wanted),
    )


def _cleaned_above(shards: ShardReader) -> Iterator[CleanedFolder]:
    for step in shards.manifest.made_from:
        matching = (one for one in _cleaned_near(shards.path) if one.manifest.content() == step.content)
        yield from itertools.islice(matching, 1)


def _cleaned_near(folder: Place) -> Iterator[CleanedFolder]:
    for place in places_above(folder):
        with contextlib.suppress(TokError):
            yield CleanedFolder(place, *read_manifest(place, CorpusManifest))
