"""`Vocab`, the public face of a vocabulary, and the functions through which the rest of tok uses one.

A Vocab is a value: a `Definition`, with an engine that is built when it is first needed.
"""

import functools
import itertools
import os
import pickle
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from tok._native import AddedTokens, Texts
from tok.base.arrays import Array, Int64s
from tok.storage.folders.folder import Folder
from tok.storage.guard import Guard
from tok.vocab.arguments import as_rows, as_texts, plain_ids
from tok.vocab.definition import Definition
from tok.vocab.engines.core import added_tokens
from tok.vocab.engines.decoding import piece_bytes_of
from tok.vocab.engines.engine import Engine
from tok.vocab.files.tokenizer_file import TokenizerFile, id_dtype
from tok.vocab.folder import save_vocab
from tok.vocab.objects.making import as_transformers

SENTINEL = "<extra_id_{}>"


class Vocab:
    """A vocabulary, which turns text into ids and back. `load_vocab` and `learn_vocab` make one.

    It never changes, and is safe to share between threads and to pickle.

        vocab = tok.load_vocab("tok-out/vocab")
        print(len(vocab), vocab.encode("Hello, world"))
    """

    def __init__(
        self, source: bytes, roles: dict[str, str], parse_special: bool = False, shown: str = "the vocabulary"
    ) -> None:
        self._define(Definition(TokenizerFile(source, shown), roles, parse_special), None)

    def _define(self, definition: Definition, report: Any) -> None:
        self._definition = definition
        self._report = report
        self._role_ids = definition.role_ids()
        self._engine = Engine(definition)

    def __len__(self) -> int:
        return self._definition.file.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocab) and self._definition == other._definition

    def __hash__(self) -> int:
        return hash(self._definition.file)

    def __repr__(self) -> str:
        return f"<tok.Vocab of {len(self):,} pieces, engine {self.engine}>"

    def __reduce__(self) -> tuple[Any, ...]:
        definition = self._definition
        settings = definition.roles, definition.parse_special, definition.own_start, definition.side_files
        return _shared, (self.source, definition.shown, pickle.dumps(settings))

    @property
    def source(self) -> bytes:
        """Return its tokenizer.json, byte for byte."""
        return self._definition.file.source

    @property
    def checksum(self) -> str:
        """Return the checksum of its tokenizer.json."""
        return self._definition.file.checksum

    @property
    def roles(self) -> dict[str, str]:
        """Return the special tokens by role, such as {"eos": "</s>"}."""
        return self._definition.roles

    @property
    def parse_special(self) -> bool:
        """Return whether text that spells a special token becomes that token."""
        return self._definition.parse_special

    @property
    def report(self) -> Any:
        """Return what `learn_vocab` reported of it, or None for a vocabulary that was loaded."""
        return self._report

    @property
    def ids(self) -> dict[str, int]:
        """Return a dict from each piece to its id."""
        return self._definition.file.ids

    @property
    def pieces(self) -> list[str]:
        """Return the pieces by id, with an empty string for an id that has none."""
        return self._definition.file.pieces

    @property
    def pad_id(self) -> int | None:
        """Return the id of the pad token, or else of the end token, or else None."""
        return self._role_ids.get("pad")

    @property
    def unk_id(self) -> int | None:
        """Return the id of the unknown token, or None."""
        return self._role_ids.get("unk")

    @property
    def bos_id(self) -> int | None:
        """Return the id of the start token, or None."""
        return self._role_ids.get("bos")

    @property
    def eos_id(self) -> int | None:
        """Return the id of the end token, or None."""
        return self._role_ids.get("eos")

    @property
    def mask_id(self) -> int | None:
        """Return the id of the mask token, or None."""
        return self._role_ids.get("mask")

    @property
    def special_ids(self) -> list[int]:
        """Return the ids of all special tokens and of all pieces that have a role, in rising order."""
        special = [token.id for token in self._definition.file.specials]
        return sorted({*special, *self._role_ids.values()})

    @property
    def sentinel_ids(self) -> list[int]:
        """Return the ids of <extra_id_0>, <extra_id_1> and so on, which span corruption uses."""
        file = self._definition.file
        ids: list[int] = []
        while (piece := SENTINEL.format(len(ids))) in file:
            ids.append(file.id_of(piece))
        return ids

    @property
    def dtype(self) -> np.dtype[Any]:
        """Return the dtype of stored ids: uint16 for up to 65,536 pieces, and uint32 for more."""
        return np.dtype(id_dtype(len(self)))

    @property
    def engine(self) -> str:
        """Return "native" if tok's core runs it, or "tokenizers" if that far slower library must."""
        return "native" if self._engine.lacking is None else "tokenizers"

    @functools.cached_property
    def _specials(self) -> AddedTokens:
        return added_tokens(self._definition.file.specials, parse_special=False)

    @functools.cached_property
    def _piece_bytes(self) -> list[bytes]:
        return piece_bytes_of(self._definition.file)

    @overload
    def encode(self, text: str) -> list[int]: ...  # type: ignore[overload-overlap]
    @overload
    def encode(self, text: Iterable[str]) -> list[list[int]]: ...
    def encode(self, text: str | Iterable[str]) -> list[int] | list[list[int]]:
        """Return the ids of a text, or a list of them for several texts. No start or end token is added.

        ids = vocab.encode("Hello, world")
        first, second = vocab.encode(["One text.", "Another."])
        """
        if isinstance(text, str):
            return self._engine.encode_text(text)
        ids, offsets = encode_block(self, as_texts(text))
        flat, edges = ids.tolist(), offsets.tolist()
        return [flat[start:end] for start, end in itertools.pairwise(edges)]

    @overload
    def decode(self, ids: Sequence[int], *, skip_special: bool = False) -> str: ...
    @overload
    def decode(self, ids: Sequence[Sequence[int]], *, skip_special: bool = False) -> list[str]: ...
    @overload
    def decode(self, ids: ArrayLike, *, skip_special: bool = False) -> Any: ...
    def decode(self, ids: Any, *, skip_special: bool = False) -> Any:
        """Return the text of a sequence of ids, or a list of texts for a batch. A label of -100 is passed over.

        Both may be lists, arrays or tensors.

        batch = loader.next_batch()
        print(vocab.decode(batch["input_ids"][0]), vocab.decode(batch["labels"], skip_special=True))
        """
        values = ids.tolist() if hasattr(ids, "tolist") else ids
        if text := self._engine.decode(values, bool(skip_special)):
            return text
        return self._decode_rows(values, getattr(ids, "ndim", 1), bool(skip_special))

    def _decode_rows(self, values: Any, dimensions: int, skips: bool) -> Any:
        """Return what `decode` does, for a batch or for a sequence that is not a list of plain ids."""
        decode = self._engine.decode
        is_batch, rows = as_rows(values, dimensions)
        texts = [decode(row, skips) or decode(plain_ids(row, len(self)), skips) for row in rows]
        return texts if is_batch else texts[0]

    def to_transformers(self) -> Any:
        """Return a new tokenizer of `transformers` with the same ids, special tokens and chat template.

        Unlike `encode`, it reads text that spells a special token as that token, which chat templates rely on.

        tokenizer = vocab.to_transformers()
        print(tokenizer("Hello, world", return_offsets_mapping=True))
        """
        return as_transformers(self._definition)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a folder that tok, `tokenizers` and `transformers` all load.

        vocab.save("my-vocab")
        tokenizer = transformers.AutoTokenizer.from_pretrained("my-vocab")
        """
        hub_model = self._definition.hub_model
        save_vocab(self._definition, Folder(folder, Guard()), {"hub_model": hub_model} if hub_model else None)


def vocab_of(definition: Definition, report: Any = None) -> Vocab:
    vocab = Vocab.__new__(Vocab)
    vocab._define(definition, report)
    return vocab


def definition_of(vocab: Vocab) -> Definition:
    return vocab._definition


def pieces_checksum(vocab: Vocab) -> str:
    return vocab._definition.file.pieces_checksum


def with_roles(vocab: Vocab, given: Mapping[str, str]) -> Vocab:
    """Return the vocabulary with these pieces in these roles."""
    return vocab_of(vocab._definition.with_roles(given), vocab.report) if given else vocab


def lacking_part(vocab: Vocab) -> str | None:
    """Return the part of the tokenizer.json that the core cannot run, or None."""
    return vocab._engine.lacking


def encode_block(vocab: Vocab, texts: Texts, special_at: Int64s | None = None) -> tuple[Array, Int64s]:
    """Return the ids of all documents, and each document's offset in them, with their total last.

    Special tokens are matched only within `special_at`, unless the vocabulary parses them everywhere. It holds
    sorted [start, end) pairs of places in the block's bytes, in which each document is followed by one byte.
    """
    return vocab._engine.encoder().encode(texts, special_at)


def documents_spelling_special(vocab: Vocab, texts: Texts) -> list[int]:
    """Return the indices of the documents that spell a special token which stays text."""
    return [] if vocab.parse_special else vocab._specials.find_documents(texts)


def piece_bytes(vocab: Vocab) -> list[bytes]:
    """Return, by id, the text that each piece stands for. A piece may hold only part of a character."""
    return vocab._piece_bytes


def piece_text(vocab: Vocab, index: int) -> str:
    """Return a piece as people read it, with the bytes of a broken character as escapes."""
    return vocab._piece_bytes[index].decode(errors="backslashreplace")


def continues_word(vocab: Vocab) -> Array:
    """Return, for each id, whether its piece continues the word before it."""
    model = vocab._definition.file.spec.model
    if model.is_wordpiece:
        prefix = model.prefix
        return np.array([piece.startswith(prefix) and piece != prefix for piece in vocab.pieces])
    if not any(piece.startswith(("Ġ", "▁")) for piece in vocab.pieces):
        return np.zeros(len(vocab), bool)
    return np.array([bool(re.match(r"(?![ĠĊĉč])\w", piece)) for piece in vocab.pieces])


@functools.lru_cache(maxsize=4)
def _shared(source: bytes, shown: str, settings: bytes) -> Vocab:
    """Return an unpickled vocabulary, the same object each time.

    A process that gets it with every job then builds its engine, and warms its caches, only once. The
    settings come as bytes, because the cache's key must be hashable.
    """
    roles, parse_special, own_start, side_files = pickle.loads(settings)
    return vocab_of(Definition(TokenizerFile(source, shown), roles, parse_special, own_start, side_files))
