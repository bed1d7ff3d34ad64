"""Arrays that hold a value for each token, beside the ids. Shards and packed rows keep them under these roles."""

from typing import Final, Literal, NamedTuple, Protocol


class TokenArray(NamedTuple):
    dtype: str
    elsewhere: int  # for the tokens of a document that has no such array, and of its frame
    padding: int


TokenRole = Literal["mask"]
MASK: Final = "mask"  # 1 where the token is trained on. Conversations have it.
TOKEN_ARRAYS: dict[str, TokenArray] = {MASK: TokenArray("|u1", elsewhere=1, padding=0)}


class _Counts(Protocol):
    @property
    def tokens(self) -> int: ...
    @property
    def trained(self) -> int | None: ...


def trained_share(manifest: _Counts) -> float | None:
    """Of the tokens; None where there is no mask."""
    return None if manifest.trained is None else manifest.trained / max(1, manifest.tokens)
