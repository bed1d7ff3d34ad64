"""The table of rules: each one's name, threshold and sets, and what it presumes of a text.

A rule's name is also its cause in the account. The core measures the rules, and knows each by its place here.
"""

from enum import Enum, IntEnum
from typing import NamedTuple


class Presumes(IntEnum):
    """What must be true of a text for a rule to judge it. Each includes those before it."""

    NOTHING = 0
    SPACES = 1  # between words
    ENGLISH = 2


class Unit(Enum):
    """What a threshold is. The value is the advice for a wrong one."""

    SHARE = "a share from 0 to 1, such as 0.3 or 30%, or off"
    COUNT = "a whole number, 0 or more, or off"
    RATIO = "a number, 0 or more, or off"
    SWITCH = "on or off"


class QualityRule(NamedTuple):
    name: str
    threshold: float
    unit: Unit
    presumes: Presumes
    sets: tuple[str, ...]  # the choices of --quality that have it


NOTHING, SPACES, ENGLISH = Presumes
SHARE, COUNT, RATIO, SWITCH = Unit
GOPHER, C4, ONLY_C4, FINEWEB = ("gopher", "fineweb"), ("c4", "fineweb"), ("c4",), ("fineweb",)

# In the order in which they apply, which is also that of `Rule` in native/quality/rules.h.
RULES = (
    QualityRule("max_duplicate_paragraphs", 0.3, SHARE, NOTHING, GOPHER),
    QualityRule("max_duplicate_paragraph_chars", 0.2, SHARE, NOTHING, GOPHER),
    QualityRule("max_duplicate_lines", 0.3, SHARE, NOTHING, GOPHER),
    QualityRule("max_duplicate_line_chars", 0.2, SHARE, NOTHING, GOPHER),
    QualityRule("max_top_2gram", 0.2, SHARE, SPACES, GOPHER),
    QualityRule("max_top_3gram", 0.18, SHARE, SPACES, GOPHER),
    QualityRule("max_top_4gram", 0.16, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_5grams", 0.15, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_6grams", 0.14, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_7grams", 0.13, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_8grams", 0.12, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_9grams", 0.11, SHARE, SPACES, GOPHER),
    QualityRule("max_duplicate_10grams", 0.1, SHARE, SPACES, GOPHER),
    QualityRule("min_words", 50, COUNT, SPACES, GOPHER),
    QualityRule("max_words", 100_000, COUNT, SPACES, GOPHER),
    QualityRule("min_mean_word_length", 3, RATIO, ENGLISH, GOPHER),
    QualityRule("max_mean_word_length", 10, RATIO, ENGLISH, GOPHER),
    QualityRule("max_hashes", 0.1, RATIO, SPACES, GOPHER),
    QualityRule("max_ellipses", 0.1, RATIO, SPACES, GOPHER),
    QualityRule("max_bullet_lines", 0.9, SHARE, NOTHING, GOPHER),
    QualityRule("max_ellipsis_lines", 0.3, SHARE, NOTHING, GOPHER),
    QualityRule("min_letter_words", 0.8, SHARE, ENGLISH, GOPHER),
    QualityRule("min_stop_words", 2, COUNT, ENGLISH, GOPHER),
    QualityRule("white_space", 0, SWITCH, NOTHING, C4),
    QualityRule("max_word_length", 1000, COUNT, SPACES, C4),
    QualityRule("citations", 0, SWITCH, NOTHING, C4),
    QualityRule("end_punctuation", 0, SWITCH, ENGLISH, ONLY_C4),
    QualityRule("min_line_words", 3, COUNT, SPACES, C4),
    QualityRule("javascript", 0, SWITCH, NOTHING, C4),
    QualityRule("policy", 0, SWITCH, ENGLISH, C4),
    QualityRule("lorem_ipsum", 0, SWITCH, NOTHING, C4),
    QualityRule("curly_bracket", 0, SWITCH, NOTHING, C4),
    QualityRule("min_sentences", 5, COUNT, ENGLISH, C4),
    QualityRule("min_lines", 1, COUNT, NOTHING, C4),
    QualityRule("min_punctuated_lines", 0.12, SHARE, ENGLISH, FINEWEB),
    QualityRule("max_short_lines", 0.67, SHARE, ENGLISH, FINEWEB),
    QualityRule("max_duplicate_chars", 0.01, SHARE, NOTHING, FINEWEB),
    QualityRule("max_line_breaks", 0.3, RATIO, SPACES, FINEWEB),
)
# These change a document, and the others drop it.
EDITS = (
    "white_space",
    "max_word_length",
    "citations",
    "end_punctuation",
    "min_line_words",
    "javascript",
    "policy",
)
