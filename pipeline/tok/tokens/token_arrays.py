"""The arrays that hold a value for each token, beside the ids. The loss mask is the only one so far.

A manifest lists those that its folder has, by role. Shards and packed rows keep them in the shape of their ids.
"""

from typing import Final, Literal, NamedTuple


class TokenArray(NamedTuple):
    """One kind of such array: its type, and what packing fills in where no document gives a value."""

    dtype: str
    elsewhere: int  # for the tokens of a document that has no such array, and for any frame that packing adds
    padding: int


TokenRole = Literal["mask"]
MASK: Final = "mask"  # 1 where the token is trained on
TOKEN_ARRAYS: dict[str, TokenArray] = {MASK: TokenArray("|u1", elsewhere=1, padding=0)}
