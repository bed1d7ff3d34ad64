"""What a data card says, which is also what `tok report --json` prints.

It is made to be published. So no value here holds a secret or an absolute path, and only `examples` hold a user's text.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class LengthCounts:
    """The lengths of a source's documents, in tokens."""

    mean: float
    median: int
    histogram: list[dict[str, int]]  # "from", "to" and "documents"
    is_estimate: bool  # from a sample, since there are too many to read at once


@dataclass(frozen=True)
class MadeFolder:
    """One folder, as it can be made again and recognized."""

    stage: str
    command: str  # the flags of its recipe
    content: str
    fingerprint: str


@dataclass(frozen=True)
class Quotation:
    what: str
    text: str


@dataclass(frozen=True, kw_only=True)
class SourceCard:
    """One source. What its folders do not tell is None, or empty."""

    name: str
    files: list[str]  # the names of its first input files
    file_count: int
    input_bytes: int
    funnel: list[dict[str, Any]]  # as `tok inspect` gives it
    documents: int
    tokens: int | None
    rows: int | None
    seq_len: int | None
    splits: dict[str, int]  # the documents of the others
    languages: dict[str, int]  # the documents that cleaning kept
    lengths: LengthCounts | None
    bytes_per_token: float | None
    is_bytes_per_token_estimate: bool
    lost_to_sources: dict[str, int]
    lost_to_benchmarks: dict[str, int]
    passes: float | None = None  # of the plan
    tokens_drawn: int | None = None
    share: float | None = None
    folders: list[MadeFolder]
    examples: list[Quotation]


@dataclass(frozen=True)
class PhaseCard:
    tokens: int
    rows: int
    seq_len: int | None
    batch_size: int | None
    ramp: bool
    start: dict[str, float]  # each source's share of the rows as it begins
    end: dict[str, float]


@dataclass(frozen=True)
class VocabCard:
    size: int
    checksum: str  # of its tokenizer.json
    hub_models: list[str]
    folder: MadeFolder | None  # if `tok vocab` made it, and it is to be found


@dataclass(frozen=True, kw_only=True)
class CardFacts:
    sources: list[SourceCard]
    phases: list[PhaseCard]
    vocabs: list[VocabCard]
    recipe: str | None  # the file of a build
    versions: dict[str, list[str]]  # by package
    doubts: list[str] = field(default_factory=list)  # of whether the folders are as the recipe says
