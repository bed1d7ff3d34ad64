"""What `tok compare` reports: the result of `tok.compare`, and the keys of `--json`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Fit:
    """How well one vocabulary fits one field of one corpus, or with `by` the documents there that have one value."""

    vocab: str
    corpus: str
    field: str
    value: str | int | float | bool | None  # None without `by`, and for the documents that have no value
    size: int
    documents: int  # this and the next three count what was measured
    bytes: int
    words: int  # between white space, so that they are the same for every vocabulary
    tokens: int
    bytes_per_token: float | None  # this and the next five are None for a value with no measured document
    tokens_per_word: float | None
    unknown_rate: float | None  # this and the next are shares of the tokens
    single_byte_rate: float | None
    pieces_used: float | None  # as a share of the size
    lossless: float | None  # the share of the documents that decode to their exact text
    estimated_tokens: int | None  # in the whole corpus; None if no text was chosen
    # Either way, with 95% confidence. It is None for a slice, which is not random, and for a tiny sample.
    estimated_tokens_error: int | None
    in_sample: bool | None  # whether it was learned from some of these documents; None if that cannot be told


@dataclass(frozen=True)
class Splitting:
    """How one vocabulary splits one text."""

    vocab: str
    size: int
    tokens: int
    ids: list[int]
    pieces: list[str]  # as text, with the bytes of a broken character as escapes
    lossless: bool


@dataclass(frozen=True)
class Comparison:
    """The result of `tok.compare`."""

    results: list[Any]  # each a Fit or, with `text`, a Splitting
    warnings: list[str]
