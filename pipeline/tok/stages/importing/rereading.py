"""Reading an imported file again, to learn whether it still holds the ids that were imported.

Nothing is written. The file's extents give the same blocks as they did to the jobs, and so the same fingerprints.
"""

import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.run.jobs import Runtime
from tok.stages.importing.id_blocks import rules_of
from tok.stages.importing.inputs import find_inputs
from tok.stages.importing.job import checksums_of
from tok.stages.importing.kinds.extents import IdExtent, ImportRequest
from tok.stages.importing.kinds.registry import KINDS
from tok.stages.importing.options import ImportOptions
from tok.storage.places import Place
from tok.tokens.shards.reader import ShardReader

# The options that the fingerprints depend on, besides the size of a shard.
DECIDING = ("from_", "dtype", "field", "loss_mask")


@dataclass(frozen=True)
class Rereader:
    """A folder of imported shards, with the paths of its inputs and the options that they were read with."""

    folder: Place
    paths: list[str]
    keywords: Mapping[str, Any]
    runtime: Runtime

    @functools.cached_property
    def _divided(self) -> tuple[ImportRequest, list[IdExtent]]:
        vocab, quiet = ShardReader(self.folder).vocab_of(0), Reporter()
        options = ImportOptions(list(filter(os.path.isfile, self.paths)), vocab, split="all", **self.keywords)
        request = ImportRequest(options, vocab, rules_of(vocab), self.keywords["shard_size"])
        sources = find_inputs(options, quiet).sources
        return request, KINDS[options.from_].divide(sources, request, quiet).extents

    def fingerprints(self, together: list[str]) -> Iterator[str]:
        """Yield the fingerprint of each stretch of the first of these files."""
        request, extents = self._divided
        for extent in extents:
            if extent.source.path != together[0]:
                continue
            digests: list[str] = []
            written = 0
            for block in extent.blocks(request.rules):
                ids = block.ids.astype(request.vocab.dtype, copy=False)
                digests += checksums_of(block, ids)
                written += ids.nbytes
                if extent.is_stream and written >= request.shard_bytes:
                    yield digest(digests)
                    digests, written = [], 0
            yield digest(digests)
            self.runtime.advance(extent.size)
