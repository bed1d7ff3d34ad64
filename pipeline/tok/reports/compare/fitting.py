"""Measuring a vocabulary on blocks of documents. Each block gives counts, which add up in any order."""

from dataclasses import dataclass

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.vocab.vocabulary import Vocab, definition_of, encode_block, piece_bytes
from tok.vocab.windowed_decoding import decodes_to

AT_ONCE = 1 << 20  # ids or characters; a very long document is gone through in parts, to bound its copies


@dataclass(frozen=True)
class Usage:
    """How often one vocabulary used each piece on some documents, and how many of them it decoded exactly."""

    uses: Int64s  # by id
    lossless: int  # documents

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.uses + other.uses, self.lossless + other.lossless)


@dataclass(frozen=True)
class Measured:
    """The counts for some documents of one field."""

    documents: int
    bytes: int
    words: int
    usages: list[Usage]  # by vocabulary

    def __add__(self, other: "Measured") -> "Measured":
        return Measured(
            self.documents + other.documents,
            self.bytes + other.bytes,
            self.words + other.words,
            [one + more for one, more in zip(self.usages, other.usages, strict=True)],
        )


def measure(texts: Texts, vocabs: list[Vocab]) -> Measured:
    documents = texts.strings()
    usages = [_usage(vocab, texts, documents) for vocab in vocabs]
    return Measured(len(documents), texts.nbytes, sum(map(_count_words, documents)), usages)


def _usage(vocab: Vocab, texts: Texts, documents: list[str]) -> Usage:
    ids, offsets = encode_block(vocab, texts)
    with_edges = zip(documents, offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)
    lossless = sum(decodes_to(vocab, ids[start:end], text) for text, start, end in with_edges)
    uses = np.bincount(ids[:AT_ONCE], minlength=len(vocab))
    for start in range(AT_ONCE, len(ids), AT_ONCE):
        uses += np.bincount(ids[start : start + AT_ONCE], minlength=len(vocab))
    return Usage(uses, lossless)


def _count_words(text: str) -> int:
    words = len(text[:AT_ONCE].split())
    for start in range(AT_ONCE, len(text), AT_ONCE):
        cuts_a_word = not text[start - 1].isspace() and not text[start].isspace()
        words += len(text[start : start + AT_ONCE].split())
        if cuts_a_word:
            words -= 1
    return words


def single_bytes(vocab: Vocab) -> Array:
    """Return, for each id, whether it stands for one byte of text."""
    model, pieces = definition_of(vocab).file.spec.model, piece_bytes(vocab)
    if model.is_wordpiece:
        prefix = model.prefix.encode()
        pieces = [piece.removeprefix(prefix) for piece in pieces]
    return np.array([len(piece) == 1 for piece in pieces])
