"""The regular expressions that the core can split text by, and telling which of them a file has.

The core runs no regular expression: it has code for each family, with a few settings. So a file's expression is
recognised by spelling out every variant and comparing the texts.
"""

import re
from enum import IntEnum

import msgspec

from tok import _native


class Family(IntEnum):
    """A group of patterns that differ only in their settings."""

    GPT2, LLAMA3, O200K, DEEPSEEK = range(4)


class Contractions(IntEnum):
    """How a pattern matches English endings such as 's and 'll."""

    NONE, LOWER, ASCII, FOLDED = range(4)


CONTRACTIONS = {
    Contractions.NONE: "",
    Contractions.LOWER: "'s|'t|'re|'ve|'m|'ll|'d",
    Contractions.ASCII: "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])",
    Contractions.FOLDED: "(?i:'s|'t|'re|'ve|'m|'ll|'d)",
}
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s+(?!\S)|\s+"
LINES = rf"\s*[\r\n]+|{SPACES}"
DEEPSEEK = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    rf"| ?[\p{{P}}\p{{S}}]+[\r\n]*|{LINES}"
)
DEEPSEEK_CJK = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+"
NUMBERS = re.compile(r"\\p\{N\}(?:\{1,([1-9]\d?)\}|(\+)|(?=\||$))")
# Other spellings that match the same: tiktoken's, and line ends that are written as themselves.
RESPELLINGS = {
    "\r": r"\r",
    "\n": r"\n",
    "'(?i:[sdmt]|ll|ve|re)": CONTRACTIONS[Contractions.FOLDED],
    "'(?:[sdmt]|ll|ve|re)": CONTRACTIONS[Contractions.LOWER],
    r"\p{N}]?+\p{L}+": r"\p{N}]?\p{L}+",
    r"\p{N}]++[": r"\p{N}]+[",
    r"|\s*[\r\n]|": r"|\s*[\r\n]+|",
}


class SplitPattern(msgspec.Struct, frozen=True):
    """One way to split text into words that the core has."""

    family: Family
    contractions: Contractions = Contractions.FOLDED
    digits: int = 3  # the most in one word; 0 for any number
    marks: bool = False  # combining marks count as letters

    @property
    def regex(self) -> str:
        """Return the regular expression that splits text in the same way."""
        contractions = CONTRACTIONS[self.contractions]
        repeats = {0: "+", 1: ""}.get(self.digits, f"{{1,{self.digits}}}")
        numbers = r"\p{N}" + repeats
        if self.family == Family.DEEPSEEK:
            return DEEPSEEK
        if self.family == Family.GPT2:
            words = [contractions, r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+", SPACES]
        elif self.family == Family.O200K:
            suffix = f"{contractions}?" if contractions else ""
            cased = f"{LEAD}{UPPER}*{LOWER}+{suffix}|{LEAD}{UPPER}+{LOWER}*{suffix}"
            words = [cased, numbers, r" ?[^\s\p{L}\p{N}]+[\r\n/]*", LINES]
        elif self.marks:
            words = [contractions, LEAD + r"[\p{L}\p{M}]+", numbers, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", LINES]
        else:
            words = [contractions, LEAD + r"\p{L}+", numbers, r" ?[^\s\p{L}\p{N}]+[\r\n]*", LINES]
        return "|".join(filter(None, words))

    def native(self) -> _native.Pattern:
        return _native.Pattern(self.family, self.contractions, self.digits, self.marks)


PATTERNS = {
    "llama3": SplitPattern(Family.LLAMA3),
    "gpt2": SplitPattern(Family.GPT2, Contractions.LOWER, digits=0),
    "qwen": SplitPattern(Family.LLAMA3, digits=1),
    "o200k": SplitPattern(Family.O200K),
}


def variants(digits: int) -> list[SplitPattern]:
    """Return every pattern that the core has, with groups of that many digits."""
    patterns = [SplitPattern(Family.DEEPSEEK, Contractions.NONE)]
    for contractions in Contractions:
        patterns.append(SplitPattern(Family.GPT2, contractions, digits=0))
        patterns += [SplitPattern(Family.LLAMA3, contractions, digits, marks) for marks in (False, True)]
        if contractions != Contractions.LOWER:  # that spelling has no brackets, so it cannot be a suffix
            patterns.append(SplitPattern(Family.O200K, contractions, digits))
    return patterns


def digits_of(numbers: re.Match[str]) -> int:
    """Return the most digits that a match of NUMBERS lets into one word, or 0 for any number."""
    return 0 if numbers[2] else int(numbers[1] or 1)


def recognise(regex: str) -> SplitPattern | None:
    """Return the core's pattern for a regular expression, or None if it has none."""
    for spelling, usual in RESPELLINGS.items():
        regex = regex.replace(spelling, usual)
    numbers = NUMBERS.search(regex)
    candidates = variants(digits_of(numbers) if numbers else 3)
    return next((pattern for pattern in candidates if pattern.regex == regex), None)
