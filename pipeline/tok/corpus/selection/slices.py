"""Slices such as `train[:1%]+test`, in the syntax of TensorFlow Datasets and Hugging Face, and samples of them.

The text of --split goes in, and ranges of records' numbers come out. A sample is a hash of those numbers, so it does
not depend on the format, or on how the corpus is divided.
"""

import re
from fractions import Fraction

import msgspec
import numpy as np

from tok.base.arrays import Int64s
from tok.base.errors import TokError, UsageError, require
from tok.base.hashing import below, hashes, key_of

BOUND = r"\s*(-?(?:\d[\d_]*(?:\.\d*)?|\.\d+))?\s*(%?)\s*"
TERM = re.compile(rf"\s*([\w.-]+)\s*(?:\[{BOUND}:{BOUND}\]\s*(?:\((closest|pct1_dropremainder)\))?)?\s*")
EXAMPLES = "Write it like train, 'train[:1%]', 'train[1000:2000]', 'train[-5%:]+validation' or all."
ENDLESS = 2**62  # more records, or bytes, than any corpus has


class Term(msgspec.Struct, frozen=True):
    """One split with its bounds, such as `train[:1%]`. --split joins terms with `+`."""

    text: str
    split: str
    start: Fraction | None = None
    stop: Fraction | None = None
    percent: bool = False
    drop_remainder: bool = False

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.stop is None

    @property
    def needs_total(self) -> bool:
        return self.percent or (self.start or 0) < 0 or (self.stop or 0) < 0

    def resolve(self, total: int) -> tuple[int, int]:
        """Return the start and the stop as records' numbers, in a split of `total` records."""
        if self.drop_remainder and total < 100:
            raise TokError(
                f"{self.text} needs 100 documents or more, and {self.split} has {total}",
                "Leave out (pct1_dropremainder).",
            )
        start = 0 if self.start is None else self._boundary(self.start, total)
        stop = total if self.stop is None else self._boundary(self.stop, total)
        if start > stop:
            raise UsageError(
                f"{self.text} starts after it stops ({start:,} and {stop:,} of {total:,} documents)", EXAMPLES
            )
        return start, stop

    def _boundary(self, bound: Fraction, total: int) -> int:
        if self.percent:
            bound *= total // 100 if self.drop_remainder else Fraction(total, 100)
        index = round(bound)  # half to even
        return max(0, min(total, index + total if index < 0 else index))


def parse_terms(spec: str, splits: list[str]) -> list[Term]:
    terms = []
    for text in spec.split("+"):
        term = _parse_term(text.strip())
        if term.split == "all":
            require(
                term.is_whole, f"--split {term.text}: `all` cannot be sliced", "Slice each split by name."
            )
            terms += [Term(name, name) for name in splits]
        elif term.split in splits:
            terms.append(term)
        else:
            raise TokError(
                f"the corpus has no split named {term.split!r}, only {', '.join(splits)}",
                "Pass one of those to --split, or --split all. A lone file or a pipe is `train`.",
            )
    return terms


def _parse_term(text: str) -> Term:
    match = TERM.fullmatch(text)
    if not match:
        raise UsageError(f"cannot read --split {text!r}", EXAMPLES)
    name, first, first_unit, last, last_unit, rounding = match.groups()
    start, stop = (Fraction(bound.replace("_", "")) if bound else None for bound in (first, last))
    percent = bool(first_unit or last_unit)
    bounds = [bound for bound in (start, stop) if bound is not None]
    if percent:
        require(all(abs(b) <= 100 for b in bounds), f"--split {text} goes beyond 100%", EXAMPLES)
    else:
        require(
            all(b.denominator == 1 for b in bounds), f"--split {text}: an index is a whole number", EXAMPLES
        )
        require(not rounding, f"--split {text}: only percentages are rounded", EXAMPLES)
    if start is not None and stop is not None and (start < 0) == (stop < 0):
        require(start <= stop, f"--split {text} starts after it stops", EXAMPLES)
    return Term(text, name.lower(), start, stop, percent, rounding == "pct1_dropremainder")


class RecordChoice(msgspec.Struct, frozen=True):
    """Which records of a split are wanted, by their numbers."""

    ranges: tuple[tuple[int, int], ...] = ((0, ENDLESS),)
    fraction: float = 1.0
    seed: int = 0

    @property
    def is_everything(self) -> bool:
        return self.ranges == ((0, ENDLESS),) and self.fraction == 1

    def among(self, first: int, count: int) -> Int64s:
        """Return the indices of the wanted ones among `count` records, numbered from `first`."""
        parts = [np.arange(max(start, first), min(stop, first + count)) for start, stop in self.ranges]
        numbers: Int64s = np.concatenate([np.empty(0, np.int64), *parts])
        if self.fraction < 1:
            numbers = numbers[below(hashes(key_of("fraction", self.seed), numbers), self.fraction)]
        return numbers - first
