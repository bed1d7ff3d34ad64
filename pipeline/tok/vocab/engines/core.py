"""The native engine: a block of texts goes into the core, and flat arrays of ids and offsets come out.

It builds what an assembly describes, and looks for added tokens before the normalizers and after them.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tok import _native
from tok._native import AddedTokens, Step, Texts
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly, MakeStep
from tok.vocab.files.tokenizer_file import id_dtype
from tok.vocab.files.tokenizer_json import AddedToken


def added_tokens(tokens: Iterable[AddedToken], parse_special: bool) -> AddedTokens:
    """Return the step that finds these tokens in text. Special ones stay text, unless `parse_special` is set."""
    entries = []
    for token in tokens:
        stays_text = token.special and not parse_special
        entries.append((token.content, token.id, stays_text, token.single_word, token.lstrip, token.rstrip))
    return AddedTokens(entries)


class CoreEngine:
    """One vocabulary's encoder in the core. Threads may share it, since each borrows a word cache of its own."""

    def __init__(self, definition: Definition, assembly: Assembly) -> None:
        self._parse_special = definition.parse_special
        # The encoders that no thread is using. After an error one is not put back, since its state is not known.
        self._idle: list[Any] = []
        try:
            self._build_steps(definition, assembly)
            encoder = _native.Encoder16 if id_dtype(definition.file.size) == "<u2" else _native.Encoder32
            self._new_encoder = functools.partial(encoder, *assembly.build())
        except (ValueError, TypeError) as error:
            raise TokError(f"{definition.shown} cannot be used: {error}", "Check the vocabulary.") from error

    def encode(self, texts: Texts, special_at: Int64s | None = None) -> tuple[Array, Int64s]:
        steps = self._steps
        if special_at is not None and not self._parse_special:
            steps = [self._raw_tokens.trusting(special_at), *self._later_steps]
        encoder = self._borrow()
        encoded: tuple[Array, Int64s] = encoder.encode(steps, texts)
        self._idle.append(encoder)
        return encoded

    def encode_text(self, text: str) -> list[int]:
        encoder = self._borrow()
        ids: list[int] = encoder.encode_text(self._steps, text)
        self._idle.append(encoder)
        return ids

    def _borrow(self) -> Any:
        """Return an idle encoder, or a new one. A `Lender`'s `with` would add a quarter to a sentence's time."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._new_encoder()

    def _build_steps(self, definition: Definition, assembly: Assembly) -> None:
        tokens, parse_special = _special_first(definition.file.added.values()), self._parse_special
        self._later_steps = _later_steps(tokens, assembly.normalizing, assembly.pre_splitting, parse_special)
        self._steps = [*_first_step(tokens, parse_special), *self._later_steps]
        # With `special_at`, this is the first step instead. It knows every special token.
        raw = [token for token in tokens if token.special or not token.normalized]
        self._raw_tokens = added_tokens(raw, parse_special)


def steps_of(
    added: Iterable[AddedToken],
    normalizing: Sequence[MakeStep],
    pre_splitting: Sequence[MakeStep],
    parse_special: bool,
) -> list[Step]:
    """Return all that happens to text before it is split, for a vocabulary with these added tokens."""
    tokens = _special_first(added)
    return [
        *_first_step(tokens, parse_special),
        *_later_steps(tokens, normalizing, pre_splitting, parse_special),
    ]


def _special_first(tokens: Iterable[AddedToken]) -> list[AddedToken]:
    return sorted(tokens, key=lambda token: not token.special)


def _first_step(tokens: list[AddedToken], parse_special: bool) -> list[Step]:
    return _finding([token for token in tokens if not token.normalized], parse_special)


def _later_steps(
    tokens: list[AddedToken],
    normalizing: Sequence[MakeStep],
    pre_splitting: Sequence[MakeStep],
    parse_special: bool,
) -> list[Step]:
    normalizers = [make() for make in normalizing]
    sought = _normalized([token for token in tokens if token.normalized], normalizers)
    return [*normalizers, *_finding(sought, parse_special), *(make() for make in pre_splitting)]


def _finding(tokens: list[AddedToken], parse_special: bool) -> list[Step]:
    """Return the step that finds these tokens, or no step if all of them stay text."""
    if any(parse_special or not token.special for token in tokens):
        return [added_tokens(tokens, parse_special)]
    return []


def _normalized(tokens: list[AddedToken], steps: list[Step]) -> list[AddedToken]:
    """Return the tokens as the normalizers spell them, without any that become empty."""
    prepared = _native.prepare(steps, Texts.from_strings(token.content for token in tokens))
    pairs = zip(tokens, prepared.split(b"\xff"), strict=False)
    return [msgspec.structs.replace(token, content=content.decode()) for token, content in pairs if content]
