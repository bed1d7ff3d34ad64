"""What `tok compare` reports: the result of `tok.compare`, and the keys of `--json`."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Row = TypeVar("Row")


@dataclass(frozen=True)
class Fit:
    """One vocabulary on one field of one corpus."""

    vocab: str
    corpus: str
    field: str
    size: int
    documents: int  # that were measured, like the next three
    bytes: int
    words: int  # between white space, so that they are the same for every vocabulary
    tokens: int
    bytes_per_token: float
    tokens_per_word: float
    unknown_rate: float  # of the tokens, like the next
    single_byte_rate: float
    pieces_used: float  # as a share of the size
    lossless: float  # the share of the documents that decode to their exact text
    estimated_tokens: int  # in the whole corpus
    in_sample: bool | None  # whether it was learned from some of these documents; None if that cannot be told


@dataclass(frozen=True)
class Splitting:
    """One vocabulary on one text."""

    vocab: str
    size: int
    tokens: int
    ids: list[int]
    pieces: list[str]  # as text, with the bytes of a broken character as escapes
    lossless: bool


@dataclass(frozen=True)
class Comparison(Generic[Row]):
    results: list[Row]
    warnings: list[str]
