"""A vocabulary in tiktoken's terms: a rank for each piece, one pattern, and special tokens.

tiktoken has no list of merges. It joins any two neighbours that spell a piece, the lowest rank first, and takes a word
that is a piece whole. Under that rule each piece arises from one pair alone. So the ids stay the same if the file's
merges hold those pairs, in the order of their pieces' ids.
"""

import itertools
from dataclasses import dataclass

import msgspec

from tok import _native
from tok.base.errors import TokError
from tok.vocab.engines.assembly import Lacking
from tok.vocab.engines.byte_level import split_of
from tok.vocab.engines.decoding import BYTE_OF, bytes_spelled_by, is_byte_level
from tok.vocab.engines.patterns import PATTERNS, Family, SplitPattern
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import flattened


@dataclass(frozen=True)
class Ranked:
    """The arguments of a `tiktoken.Encoding`."""

    ranks: dict[bytes, int]  # in order; each is the piece's id
    pattern: str
    special_tokens: dict[str, int]


class _Differs(Exception):
    """An error whose text says why tiktoken would give other ids."""


def ranked(file: TokenizerFile) -> Ranked:
    """Return the vocabulary in tiktoken's terms, or raise a TokError if tiktoken would give other ids."""
    try:
        _check_model(file)
        pattern = _pattern(file)
        special_tokens = _special_tokens(file)
        pieces = [piece for piece in file.pieces if _is_ordinary(piece, file)]
        spelled = list(map(bytes_spelled_by, pieces))
        _check_merges(file, pieces, spelled)
    except _Differs as reason:
        raise TokError(
            f"{file.shown} cannot be written for tiktoken: {reason}",
            "Use its tokenizer.json, or learn one with `tok vocab --model bpe`.",
        ) from None
    return Ranked(dict(zip(spelled, map(file.id_of, pieces), strict=True)), pattern.regex, special_tokens)


def _check_model(file: TokenizerFile) -> None:
    model = file.spec.model
    if model.kind != "BPE":
        raise _Differs(f"it is {model.kind}, and tiktoken runs only byte-level BPE")
    if not is_byte_level(file) or model.continuing_subword_prefix or model.end_of_word_suffix:
        raise _Differs("its pieces are not plain bytes, and tiktoken runs only byte-level BPE")
    if normalizers := flattened(file.spec.normalizer):
        raise _Differs(f"it normalizes text ({normalizers[0].get('type')}), and tiktoken does not")
    if missing := sum(not _is_ordinary(letter, file) for letter in BYTE_OF):
        raise _Differs(f"it has no piece for {missing} of the 256 bytes, and tiktoken needs all")


def _is_ordinary(piece: str, file: TokenizerFile) -> bool:
    """Return whether the model could give this piece for some text."""
    special = piece in file.added and file.added[piece].special
    return not special and file.model_pieces.find(piece) is not None and bool(bytes_spelled_by(piece))


def _pattern(file: TokenizerFile) -> SplitPattern:
    """Return the one pattern by which the file splits text."""
    splits: list[object] = []
    for component in flattened(file.spec.pre_tokenizer):
        if component.get("type") != "ByteLevel":
            try:
                splits.append(split_of(component))
            except Lacking as unknown:
                raise _Differs(f"tok cannot tell that tiktoken splits text like {unknown}") from None
        elif component["add_prefix_space"]:
            raise _Differs("it puts a space before each text, and tiktoken does not")
        elif component.get("use_regex", True):
            splits.append(PATTERNS["gpt2"])
    match splits:
        case [SplitPattern() as pattern] if (
            pattern.family != Family.DEEPSEEK
        ):  # which does not match all text
            return pattern
    raise _Differs("it does not split text by one pattern alone, as tiktoken does")


def _special_tokens(file: TokenizerFile) -> dict[str, int]:
    """Return the ids of all added tokens.

    Those that are not special can only become special ones, which tiktoken matches exactly and in any order.
    """
    plain = [token for token in file.added.values() if not token.special]
    for token in plain:
        if token.lstrip or token.rstrip or token.single_word:
            raise _Differs(f"its added token {token.content!r} depends on what stands beside it")
    for shorter, longer in itertools.pairwise(sorted(token.content for token in plain)):
        if longer.startswith(shorter):
            raise _Differs(f"its added token {longer!r} begins with another, and tiktoken may take either")
    return {content: token.id for content, token in file.added.items()}


def _check_merges(file: TokenizerFile, pieces: list[str], spelled: list[bytes]) -> None:
    """Check that the merges make each piece from the pair that tiktoken would join, in the order of the ids."""
    listed = msgspec.json.decode(file.spec.model.merges, type=list[str | tuple[str, str]])
    pairs = (tuple(merge.split(" ")) if isinstance(merge, str) else merge for merge in listed)
    place_of = {pair: place for place, pair in enumerate(pairs)}
    last_place = -1
    for piece, data, cut in zip(pieces, spelled, _native.first_parts(spelled).tolist(), strict=True):
        shown = data.decode(errors="backslashreplace")
        if cut:
            place = place_of.get((piece[:cut], piece[cut:]), -1)
            if place <= last_place:
                raise _Differs(f"its merges do not follow the order of its ids, as at the piece {shown!r}")
            last_place = place
        elif len(data) > 1 and not file.spec.model.ignore_merges:
            raise _Differs(f"no merge reaches its piece {shown!r}, which tiktoken would use")
