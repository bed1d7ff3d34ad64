"""Text to ids: the native core for BERT-style WordPiece, and `tokenizers` 0.23 or 1.0 for all else."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np

from tok import _native
from tok._native import Texts
from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.vocab.tokenizer_json import PREFIX, TokenizerJson, bert_normalizer

T = TypeVar("T")


class Pool(Generic[T]):
    """Lends each thread an object of its own, such as one with a warm cache."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle: list[T] = []

    @contextmanager
    def borrowed(self) -> Iterator[T]:
        try:
            item = self._idle.pop()
        except IndexError:
            item = self._make()
        yield item
        self._idle.append(item)


def core_covers(spec: TokenizerJson, parse_special: bool) -> bool:
    return (
        spec.model.is_wordpiece
        and spec.model.unk_token in spec.model.vocab
        and bert_normalizer(spec) is not None
        and all(token.special and not parse_special for token in spec.added_tokens)
    )


class NativeEngine:
    def __init__(self, spec: TokenizerJson, dtype: np.dtype[Any]) -> None:
        model, normalizer = spec.model, bert_normalizer(spec)
        assert isinstance(model.vocab, dict) and model.unk_token is not None and normalizer is not None
        matcher = _native.WordPiece(
            Texts.from_strings(model.vocab),
            np.fromiter(model.vocab.values(), np.int64),
            PREFIX if model.continuing_subword_prefix is None else model.continuing_subword_prefix,
            model.vocab[model.unk_token],
            100 if model.max_input_chars_per_word is None else model.max_input_chars_per_word,
        )
        encoder = _native.Encoder16 if dtype == np.uint16 else _native.Encoder32
        self._encoders: Pool[Any] = Pool(functools.partial(encoder, matcher, normalizer.native()))

    def encode(self, texts: Texts) -> tuple[Array, Int64s]:
        with self._encoders.borrowed() as encoder:
            return encoder.encode(texts)  # type: ignore[no-any-return]


def tokenizers_major() -> int:
    import tokenizers

    return int(tokenizers.__version__.partition(".")[0])


class TokenizersEngine:
    def __init__(self, source: bytes, dtype: np.dtype[Any], parse_special: bool, shown: str) -> None:
        import tokenizers

        self._dtype, self._shown = dtype, shown
        self._options = {"add_special_tokens": False}
        with self._naming_errors():
            tokenizer: Any = tokenizers.Tokenizer.from_str(source.decode())
            if getattr(tokenizer.model, "dropout", None):
                tokenizer.model.dropout = None
            if tokenizers_major() == 0:
                tokenizer.no_truncation()
                tokenizer.no_padding()
                tokenizer.encode_special_tokens = not parse_special
                self._tokenizer, self._encode = tokenizer, tokenizer.encode_batch_fast
            else:
                tokenizer.truncation = tokenizer.padding = None
                self._options["encode_special_tokens"] = not parse_special
                self._tokenizer = tokenizer.compile()
                self._encode = self._tokenizer.encode_batch

    def encode(self, texts: Texts) -> tuple[Array, Int64s]:
        with self._naming_errors():
            encodings = self._encode(texts.strings(), **self._options)
        offsets = offsets_of(list(map(len, encodings)))
        ids = itertools.chain.from_iterable(encoding.ids for encoding in encodings)
        return np.fromiter(ids, self._dtype, offsets[-1]), offsets

    def decode(self, ids: Sequence[int], skip_special: bool) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=skip_special))

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the class that `tokenizers` raises
            raise TokError(
                f"`tokenizers` cannot use {self._shown}: {error}", "Check the vocabulary."
            ) from error
