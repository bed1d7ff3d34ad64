"""The native engine: an assembly's parts, built once, with added tokens looked for around its normalizers."""

import functools
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tok import _native
from tok._native import AddedTokens, Step, Texts
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.run.pool import Pool
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly
from tok.vocab.engines.decoding import Decode, decoder_of
from tok.vocab.engines.library import TokenizersEngine
from tok.vocab.files.tokenizer_json import AddedToken


def added_tokens(tokens: Iterable[AddedToken], parse_special: bool) -> AddedTokens:
    return AddedTokens(
        [
            (t.content, t.id, t.special and not parse_special, t.single_word, t.lstrip, t.rstrip)
            for t in tokens
        ]
    )


class _Built(msgspec.Struct, frozen=True):
    encoders: Pool[Any]
    steps: list[Step]
    raw_tokens: AddedTokens  # with every special token, for text in which some places are trusted
    later_steps: list[Step]  # those that follow them


class CoreEngine:
    def __init__(self, vocab: Definition, assembly: Assembly) -> None:
        self._vocab, self._assembly = vocab, assembly
        self._built: _Built | None = None
        self._lock = threading.Lock()

    def encode(self, texts: Texts, special_at: Int64s | None = None) -> tuple[Array, Int64s]:
        built = self._build_once()
        steps = built.steps
        if special_at is not None and not self._vocab.parse_special:
            steps = [built.raw_tokens.trusting(special_at), *built.later_steps]
        with built.encoders.borrowed() as encoder:
            return encoder.encode(steps, texts)  # type: ignore[no-any-return]

    def decode(self, ids: Sequence[int], skip_special: bool) -> str:
        return self._decode(ids, skip_special)

    @functools.cached_property
    def _decode(self) -> Decode:
        return decoder_of(self._vocab.file) or TokenizersEngine(self._vocab).decode

    def _build_once(self) -> _Built:
        with self._lock:
            if self._built is None:
                try:
                    self._built = self._build()
                except (ValueError, TypeError) as error:
                    raise TokError(
                        f"{self._vocab.shown} cannot be used: {error}", "Check the vocabulary."
                    ) from error
            return self._built

    def _build(self) -> _Built:
        vocab = self._vocab
        tokens = sorted(vocab.file.added.values(), key=lambda token: not token.special)
        normalizing = [make() for make in self._assembly.normalizing]
        later_steps = [
            *normalizing,
            *self._finding(_normalized([token for token in tokens if token.normalized], normalizing)),
            *(make() for make in self._assembly.pre_splitting),
        ]
        steps = [*self._finding([token for token in tokens if not token.normalized]), *later_steps]
        raw_tokens = added_tokens((t for t in tokens if t.special or not t.normalized), vocab.parse_special)
        encoder = _native.Encoder16 if vocab.file.size <= 1 << 16 else _native.Encoder32
        return _Built(
            Pool(functools.partial(encoder, *self._assembly.build())), steps, raw_tokens, later_steps
        )

    def _finding(self, tokens: list[AddedToken]) -> list[Step]:
        """No step, if all of them stay text."""
        parse_special = self._vocab.parse_special
        if any(parse_special or not token.special for token in tokens):
            return [added_tokens(tokens, parse_special)]
        return []


def _normalized(tokens: list[AddedToken], steps: list[Step]) -> list[AddedToken]:
    prepared = _native.prepare(steps, Texts.from_strings(token.content for token in tokens))
    pairs = zip(tokens, prepared.split(b"\xff"), strict=False)
    return [msgspec.structs.replace(token, content=content.decode()) for token, content in pairs if content]
