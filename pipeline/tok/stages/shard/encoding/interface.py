"""The one way in which a block of records becomes ids.

Parsed records go in, and what the shards store of them comes out. An encoder also states all that the rest of tok
must know of its documents, so the stage stores those facts without asking what kind of record it has.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from tok import _native
from tok.base.account import Account
from tok.base.arrays import Array
from tok.base.progress import Reporter
from tok.corpus.records import Fault, Parsed, Records
from tok.corpus.selection.holdout import divide_for_holdout
from tok.tokens.shards.writer import Encoded
from tok.tokens.token_arrays import TokenRole
from tok.vocab.vocabulary import Vocab, encode_block

Remark = tuple[str, str]  # a kind and a name, of something that the encoder will want to report


class EncodedRecords(NamedTuple):
    """What an encoder makes of one block."""

    outputs: list[Encoded]  # for the main folder and, with a holdout, for the held-out one
    faults: Sequence[Fault]  # in order: the records that could not be parsed, or could not be encoded
    unread: Collection[str]  # the records' fields that nothing looked at
    spelling_special: int = 0  # documents that spell a special token which stays text, to warn of
    # For each output: its documents that were changed, by cause.
    changed: Sequence[Mapping[str, int]] = ({}, {})
    remarks: Collection[Remark] = ()


@dataclass(frozen=True)
class RecordEncoder:
    """A way to turn one kind of record into ids. It pickles, so that jobs can carry it."""

    fields: Sequence[str]  # the names under which its documents are stored
    vocabs: list[Vocab]  # by field

    # The manifest's facts about its documents; ShardsManifest says what each means.
    framed: ClassVar[bool]
    may_cut: ClassVar[bool]
    token_arrays: ClassVar[tuple[TokenRole, ...]] = ()

    holds_gil: ClassVar[bool] = False  # for much of its work, so that even a small corpus needs several jobs

    def recipe(self) -> dict[str, Any]:
        """Return the entries that it adds to the folder's recipe. They are part of each job's key too."""
        return {}

    def load(self) -> None:
        """Build now what all workers need, so that processes which are forked later share it."""
        for vocab in self.vocabs:
            encode_block(vocab, _native.Texts.from_strings([]))

    def encode(self, records: Records, parsed: Parsed, holdout: float) -> EncodedRecords:
        """Return the documents of those records that were parsed, with the share `holdout` set apart."""
        raise NotImplementedError

    def report(self, remarks: Collection[Remark], account: Account, reporter: Reporter) -> None:
        """Tell the user, once for the run, what the blocks have shown."""

    def count_unknown(self, ids: list[Array]) -> list[int]:
        """Return the number of unknown tokens among each field's ids."""
        pairs = zip(self.vocabs, ids, strict=True)
        return [0 if vocab.unk_id is None else _native.count(own, vocab.unk_id) for vocab, own in pairs]


def by_folder(parsed: Parsed, holdout: float) -> list[Parsed]:
    """Return the records that stay and, with a holdout, those that are held out. Their first field's text decides."""
    if not holdout:
        return [parsed]
    # Where all are chosen there is no copy, which matters for a very long document.
    sides = divide_for_holdout(parsed.texts[0], holdout)
    return [parsed if len(chosen) == len(parsed.indices) else parsed.take(chosen) for chosen in sides]
