"""What the kinds of file share: the request that they are given, and the extents that they give back.

Each extent becomes one job, and carries the function that reads it, so a job need not know the kind of its file.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from tok.corpus.sources.source import Source
from tok.stages.importing.id_blocks import IdBlock, Rules
from tok.stages.importing.options import ImportOptions
from tok.vocab.vocabulary import Vocab

BLOCK_TOKENS = 1 << 20


@dataclass(frozen=True)
class ImportRequest:
    """The user's options, with the vocabulary that they name and what follows from it."""

    options: ImportOptions
    vocab: Vocab
    rules: Rules
    shard_bytes: int


class IdExtent(NamedTuple):
    """The range of a file of ids that one job reads. It must pickle, so `blocks` is no closure."""

    source: Source
    start: int  # in a unit that suits the kind of file; 0 for a file's first extent
    size: int  # its bytes as stored
    blocks: Callable[[Rules], Iterator[IdBlock]]
    is_stream: bool = False  # it could not be cut to the size of a shard, and so may give several


class Division(NamedTuple):
    """A split's files as extents, with what was learned about the files while they were divided."""

    extents: list[IdExtent]
    recipe: dict[str, Any]  # the part of what was learned that decides the documents
    has_mask: bool = False
