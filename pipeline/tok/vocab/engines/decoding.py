"""Ids to text, as the decoders of `tokenizers` do it.

There is one difference. A byte-level vocabulary gives back the exact text, so an added token decodes to itself, and
not to what its letters would mean in the alphabet of bytes.
"""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from tok import _native
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import Component, flattened, prepend_scheme

# It takes the ids, and whether to skip special tokens. It gives None for anything but a list of ints that are all ids.
Decode = Callable[[Any, bool], str | None]
DecoderStep = Callable[[list[str]], list[str]]

VISIBLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
OTHER_BYTES = sorted(set(range(256)) - set(VISIBLE_BYTES))
# GPT-2's alphabet: a visible byte of Latin-1 stands for itself, and the others take the code points from 256 on.
BYTE_OF = {chr(byte): byte for byte in VISIBLE_BYTES}
BYTE_OF |= {chr(code): byte for code, byte in enumerate(OTHER_BYTES, 256)}
LETTERS = sorted(BYTE_OF, key=BYTE_OF.__getitem__)  # by byte
BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# What the WordPiece decoder replaces, in the order in which it does.
CLEANUPS = {
    **{f" {ending}": ending for ending in (".", "?", "!", ",")},
    " ' ": "'",
    **{f" {ending}": ending for ending in ("n't", "'m")},
    " do not": " don't",
    **{f" {ending}": ending for ending in ("'s", "'ve", "'re")},
}


def decoder_of(file: TokenizerFile) -> Decode | None:
    """Return the function that decodes ids, or None if the file has a decoder that only `tokenizers` knows."""
    components = flattened(file.spec.decoder)
    if [component.get("type") for component in components] == ["ByteLevel"]:
        added = [(t.id, _byte_level_bytes(file, t.content), t.special) for t in file.added.values()]
        return _native.PieceBytes(file.model_pieces, added, file.size).decode

    steps = [step for component in components if (step := _step_of(component))]
    # `tokenizers` decodes such an added token to its normal form, which only it can tell for every normalizer.
    shows_normal_forms = file.spec.normalizer and any(token.normalized for token in file.added.values())
    if len(steps) < len(components) or shows_normal_forms:
        return None

    special = frozenset(token.id for token in file.specials)

    def decode(ids: Sequence[int], skip_special: bool) -> str:
        kept = [index for index in ids if index not in special] if skip_special else ids
        pieces = list(filter(None, map(file.pieces.__getitem__, kept)))
        for step in steps:
            pieces = step(pieces)
        return "".join(pieces) if file.spec.decoder else " ".join(pieces)

    return for_plain_ids(decode, file.size)


def for_plain_ids(decode: Callable[[Sequence[int], bool], str], size: int) -> Decode:
    """Return that function as a `Decode`, which first looks at what it is given."""

    def checked(ids: Any, skip_special: bool) -> str | None:
        is_plain = type(ids) is list and set(map(type, ids)) <= {int}
        if not is_plain or (ids and not 0 <= min(ids) <= max(ids) < size):
            return None
        return decode(ids, skip_special)

    return checked


def piece_bytes_of(file: TokenizerFile) -> list[bytes]:
    """Return, by id, the text that each piece stands for."""
    if is_byte_level(file):
        return [_byte_level_bytes(file, piece) for piece in file.pieces]
    if file.spec.model.kind not in ("BPE", "Unigram"):
        return [piece.encode() for piece in file.pieces]
    pieces = []
    for piece in file.pieces:
        byte = BYTE_PIECE.fullmatch(piece) if file.spec.model.byte_fallback else None
        pieces.append(bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode())
    return pieces


def is_byte_level(file: TokenizerFile) -> bool:
    return any(component.get("type") == "ByteLevel" for component in flattened(file.spec.pre_tokenizer))


def _byte_level_bytes(file: TokenizerFile, piece: str) -> bytes:
    added, spelled = file.added.get(piece), bytes_spelled_by(piece)
    if added and (added.special or file.model_pieces.find(piece) is None):
        return piece.encode()
    # Extending lists every added token among the model's pieces. One such as "café" is still not made of bytes.
    if added and len(piece) > 1 and "\ufffd" in spelled.decode(errors="replace"):
        return piece.encode()
    return spelled or piece.encode()


def bytes_spelled_by(piece: str) -> bytes:
    """Return the bytes that a piece spells in GPT-2's alphabet, or none at all if it has any other letter."""
    return bytes(map(BYTE_OF.__getitem__, piece)) if BYTE_OF.keys() >= set(piece) else b""


def spelled_in_bytes(text: bytes) -> str:
    """Return the piece that spells these bytes in GPT-2's alphabet."""
    return text.decode("latin-1").translate(LETTERS)


def _step_of(component: Component) -> DecoderStep | None:
    """Return the step that does what one decoder of `tokenizers` does, or None if tok has no such step."""
    kind = component.get("type")
    if kind == "WordPiece":
        return _wordpiece(component["prefix"], component["cleanup"])
    if kind == "Metaspace":
        in_first = " " if prepend_scheme(component) == "never" else ""
        return functools.partial(_metaspace, component["replacement"], in_first)
    if kind == "Replace" and (old := component["pattern"].get("String")):
        return lambda pieces: [piece.replace(old, component["content"]) for piece in pieces]
    if kind == "ByteFallback":
        return _byte_fallback
    if kind == "Fuse":
        return lambda pieces: ["".join(pieces)]
    if kind == "Strip" and not component["stop"]:
        leading = re.compile(f"^{re.escape(component['content'])}{{0,{component['start']}}}")
        return lambda pieces: [leading.sub("", piece) for piece in pieces]
    return None


def _wordpiece(prefix: str, cleanup: bool) -> DecoderStep:
    def cleaned(text: str) -> str:
        for old, new in CLEANUPS.items() if cleanup else ():
            text = text.replace(old, new)
        return text

    @functools.cache
    def following(piece: str) -> str:
        return cleaned(piece.removeprefix(prefix) if piece.startswith(prefix) else f" {piece}")

    return lambda pieces: [*map(cleaned, pieces[:1]), *map(following, pieces[1:])]


def _metaspace(mark: str, in_first: str, pieces: list[str]) -> list[str]:
    """Return the pieces with a space for each mark, but with `in_first` for those of the first piece."""
    first = [piece.replace(mark, in_first) for piece in pieces[:1]]
    return first + [piece.replace(mark, " ") for piece in pieces[1:]]


def _byte_fallback(pieces: list[str]) -> list[str]:
    """Return the pieces with each run of byte pieces, such as <0xC3>, decoded.

    A run that is not UTF-8 as a whole gives a replacement character for each byte.
    """
    decoded: list[str] = []
    for are_bytes, run in itertools.groupby(pieces, lambda piece: BYTE_PIECE.fullmatch(piece) is not None):
        if not are_bytes:
            decoded += run
            continue
        data = bytes.fromhex("".join(piece[3:5] for piece in run))
        try:
            decoded.append(data.decode())
        except UnicodeDecodeError:
            decoded += ["\ufffd"] * len(data)
    return decoded
