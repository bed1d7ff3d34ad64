"""Which documents `--holdout` sets aside for validation.

The choice is a hash of each document's folded words. So copies that differ only in letter case, punctuation or white
space fall on the same side, in any order and any job.
"""

import numpy as np

from tok._native import Texts, letter_hashes
from tok.base.arrays import Int64s
from tok.base.hashing import below, key_of


def divide_for_holdout(texts: Texts, share: float) -> tuple[Int64s, Int64s]:
    """Return the indices of the texts that stay, and of those that are held out."""
    held = below(letter_hashes(texts, key_of("held-out words")), share)
    return np.flatnonzero(~held), np.flatnonzero(held)
