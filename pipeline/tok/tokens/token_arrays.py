"""The arrays that hold a value for each token, beside the ids: the loss mask, and the number of each token's word.

A manifest lists those that its folder has, by role. They have the shape of the ids. Packed rows keep only the mask.
"""

from typing import Final, Literal, NamedTuple


class TokenArray(NamedTuple):
    """One kind of such array: its type, and what packing fills in where no document gives a value."""

    dtype: str
    elsewhere: int  # for the tokens of a document that has no such array, and for any frame that packing adds
    padding: int


TokenRole = Literal["mask", "words"]
MASK: Final = "mask"  # 1 where the token is trained on
WORDS: Final = "words"  # counted from 0 in each document; a word that has no pieces leaves a gap
TOKEN_ARRAYS: dict[str, TokenArray] = {
    MASK: TokenArray("|u1", elsewhere=1, padding=0),
    WORDS: TokenArray("<u4", elsewhere=0, padding=0),
}
