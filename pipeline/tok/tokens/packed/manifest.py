"""The manifest of a packed folder. docs/format.md describes it."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import msgspec

from tok.storage.folders.files import File, Name
from tok.storage.folders.manifest import Count, Manifest
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab


class PackedFile(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    rows: Count
    segments: Count
    tokens: Count  # in the seq_len positions that a model reads; not padding
    documents: Count
    cut: Count  # documents that lie in several rows
    files: tuple[File, ...]  # found by role
    conversations: Count = 0  # among the documents; they have no frame
    trained: Count = 0  # tokens, where there is a mask
    truncated: Count = 0  # conversations that lost their end
    dropped: Count = 0  # conversations that were left out, as too long


class PackedSource(msgspec.Struct, frozen=True):
    fingerprint: str
    documents: Count
    tokens: Count


class Frame(NamedTuple):
    """The ids that stand before and after a document or a segment."""

    start: int | None
    end: int | None

    @property
    def size(self) -> int:
        return sum(token is not None for token in self)


class Packing(msgspec.Struct, frozen=True, omit_defaults=True):
    seq_len: Annotated[int, msgspec.Meta(ge=1)]
    strategy: str
    frame: str  # "segment", "document" or "none"
    file_bytes: int
    seed: int
    no_bos: bool = False  # the vocabulary has a start token, and the frame leaves it out
    no_eos: bool = False
    overflow: str = "error"  # for a conversation that is longer than a row; or "drop" or "truncate"

    def frame_of(self, vocab: StoredVocab) -> Frame:
        if self.frame == "none":
            return Frame(None, None)
        return Frame(
            None if self.no_bos else vocab.ids.get("bos"), None if self.no_eos else vocab.ids.get("eos")
        )

    @property
    def width(self) -> int:
        return self.seq_len + (self.strategy == "concat")


class PackedManifest(Manifest):
    KIND = "packed"
    rows: Count
    tokens: Count
    fields: list[str]
    vocabs: Annotated[list[StoredVocab], msgspec.Meta(min_length=1, max_length=1)]
    recipe: Packing
    sources: list[PackedSource]  # documents are numbered through these, in order
    siblings: dict[Name, str]
    files: list[PackedFile]
    token_arrays: list[TokenRole] = []  # noqa: RUF012 - laid out as the tokens are

    @property
    def trained(self) -> int | None:
        """The tokens that the loss falls on; None where there is no mask."""
        return sum(file.trained for file in self.files) if MASK in self.token_arrays else None

    @property
    def vocab(self) -> StoredVocab:
        return self.vocabs[0]

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        self.siblings = fingerprints

    def all_files(self) -> Iterator[File]:
        yield from self.vocab.files
        for file in self.files:
            yield from file.files
