"""Copies whole documents out of shards, a batch at a time, for the tasks that do not read packed rows.

Documents are grouped by shard and located there, so that one native call copies all of a field.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from tok import _native
from tok.base.account import Account
from tok.base.arrays import Array, Int64s
from tok.base.errors import TokError
from tok.base.labels import NO_LABEL
from tok.base.progress import warn
from tok.loader.order.shuffle import groups_of
from tok.loader.rows.rows import Compact, Gather, Rows
from tok.storage.folders.files import REPAIR
from tok.tokens.shards.answer_labels import label_columns, spelled_truths
from tok.tokens.shards.reader import ShardReader
from tok.vocab.vocabulary import Vocab

KEPT = "kept "  # before a column's name in a Compact
# The models of `transformers` take the first name, and datasets have the second.
KEPT_ALIASES = {"labels": "label"}
FLOAT32_WHOLE_NUMBERS = 1 << 24  # it holds every one up to here

# Each shard that has some of a batch's documents, their lines in the batch, and their numbers in that shard.
ByShard = list[tuple[int, Int64s, Int64s]]


class LocatedDocuments(NamedTuple):
    """Where some documents lie: for each, the index of an array, and its start and length there."""

    arrays: list[Array]
    array_of: Int64s
    starts: Int64s
    lengths: Int64s


class Lost(NamedTuple):
    """How many documents a task leaves out or truncates for one cause, and the number of the first."""

    documents: int
    first: int


class DocumentRows(Rows):
    """The rows of one folder of shards. Each task over shards extends it."""

    def __init__(self, shards: ShardReader, fields: Sequence[int], with_columns: bool = True) -> None:
        super().__init__(shards)
        self.shards, self.fields = shards, fields
        self.stored = [shards.vocabs[field] for field in fields]
        stored = enumerate(shards.manifest.kept if with_columns else ())
        # The place in the folder of each column that comes with a row. Tags come with its tokens instead.
        self.column_of = {name: column for column, name in stored if column != shards.tags}
        self.kept = list(self.column_of)
        self._dtypes = {name: shards.labelled.dtype(column) for name, column in self.column_of.items()}
        self._wanted = self.kept  # the columns that some key asks for
        self.gives_tags = False
        self._warned: set[str] = set()
        self.facts = {"kept columns": list(self._dtypes.items())}
        self.lost: dict[str, Lost] = {}  # by cause
        self.filler = {KEPT + name: NO_LABEL for name, dtype in self._dtypes.items() if dtype == "<i8"}
        self.truth_columns: list[int] = []  # those whose texts spell true and false, and arrive as 1 and 0
        for column in label_columns(shards) if with_columns else ():
            self.answer_labels = (*self.answer_labels, shards.manifest.kept[column])
            if numbers := spelled_truths(shards, column):
                spellings = {number: text for text, number in numbers.items()}
                shards.renumber(column, [spellings.get(0, "false"), spellings.get(1, "true")], numbers)
                self.truth_columns.append(column)

    def vocabs(self) -> dict[str, Vocab]:
        return {self.shards.fields[field]: self.shards.vocab_of(field) for field in self.fields}

    def labels(self) -> dict[str, list[str]]:
        return self.shards.labels if self.kept or self.shards.has_words else {}

    def gatherer(self, sources: Sequence[Rows], keys: Sequence[str]) -> Gather:
        """Return the function that copies rows. Only the columns in `keys` are read, and must agree in their labels."""
        names = {*keys, *(KEPT_ALIASES.get(key, key) for key in keys if key not in self.own_keys)}
        wanted = [name for name in self.kept if name in names]
        for rows in cast(Sequence[DocumentRows], sources):
            rows._wanted = wanted
            for name in wanted if rows is not self else ():
                self.require_same_numbers(rows, self.column_of[name], rows.column_of[name])
        return super().gatherer(sources, keys)

    def require_same_numbers(self, other: "DocumentRows", own: int, theirs: int) -> None:
        """Raise unless a number means the same in a column of this source as in one of the other."""
        both = (self, own), (other, theirs)
        labels = [rows.shards.labels_of(column) for rows, column in both]
        are_numbers = (
            column in rows.truth_columns or names is None or rows.shards.labelled.class_names(column) == names
            for (rows, column), names in zip(both, labels, strict=True)
        )
        # Names that a corpus gave to its numbers must agree only where both have them.
        are_declared = all(rows.shards.labelled.class_names(column) for rows, column in both)
        is_alike = labels[0] == labels[1] or (all(are_numbers) and not are_declared)
        if not is_alike or self.shards.row_width(own) != other.shards.row_width(theirs):
            raise TokError(
                f"{other.shards.path} and {self.shards.path} differ in their kept columns: "
                f"{self.shards.manifest.kept[own]!r} has other labels",
                "Shard both in one run, or give both their labels' names and `model=` a config that names them all.",
            )

    def note_lost(self, cause: str, documents: Int64s) -> None:
        """Count documents that the task leaves out or truncates. Their numbers rise, also from call to call."""
        if len(documents):
            count, first = self.lost.get(cause, Lost(0, int(documents[0])))
            self.lost[cause] = Lost(count + len(documents), first)

    def account(self) -> Account:
        return self.account_keeping(self.count)

    def account_keeping(self, kept: int, cut: int = 0) -> Account:
        left_out = {cause: lost.documents for cause, lost in self.lost.items()}
        changed = {"truncated": left_out.pop("truncated", 0), "cut": cut}
        unread = [name for index, name in enumerate(self.shards.fields) if index not in self.fields]
        read = [
            *(self.column_of[name] for name in self._wanted),
            *([self.shards.tags] if self.gives_tags else []),
        ]
        unread += [name for column, name in enumerate(self.shards.manifest.kept) if column not in read]
        return Account.of(len(self.shards), kept, left_out, changed, unread)

    def example(self, cause: str) -> str | None:
        return "{}:{}".format(*self.shards.locate(self.lost[cause].first)) if cause in self.lost else None

    def drop(self, dropped: Int64s) -> None:
        """Give each document a row but these, whose numbers rise."""
        self.count = len(self.shards) - len(dropped)
        self._rows_before = dropped - np.arange(len(dropped))

    def require_rows(self) -> None:
        """Raise if every document was dropped as too long."""
        if not self.count and "too_long" in self.lost:
            noun, whole = ("conversation", "the answer too") if self.has_mask else ("document", "more")
            raise TokError(
                f"no row is left of {self.shards.path}: every {noun} is too long for max_length "
                f"{max(self.widths):,}, such as {self.example('too_long')}",
                f"Give the task a larger max_length, so that a row holds {whole}.",
            )

    def documents(self, rows: Int64s) -> Int64s:
        """Return the document of each row, after `drop`."""
        return rows + self._rows_before.searchsorted(rows, "right")

    def by_shard(self, documents: Int64s) -> ByShard:
        starts = self.shards.starts
        shards = starts.searchsorted(documents, "right") - 1
        return [(shard, at, documents[at] - starts[shard]) for shard, at in groups_of(shards)]

    def locate(self, groups: ByShard, side: int, role: str = "tokens") -> LocatedDocuments:
        array_of, starts, ends = np.empty((3, sum(len(at) for _, at, _ in groups)), np.int64)
        for index, (shard, at, local) in enumerate(groups):
            offsets = self.shards.offsets(shard, self.fields[side])
            array_of[at], starts[at], ends[at] = index, offsets[local], offsets[local + 1]
        arrays = [self.shards.by_token(shard, self.fields[side], role) for shard, _, _ in groups]
        return LocatedDocuments(arrays, array_of, starts, ends - starts)

    def copy(self, out: Array, located: LocatedDocuments, counts: Int64s, targets: Int64s) -> None:
        """Copy the first `counts` values of each document to its offset in `out`."""
        try:
            _native.copy_spans(out, located.arrays, located.array_of, located.starts, counts, targets)
        except IndexError as error:
            raise TokError(f"{self.shards.path} is damaged: {error}", REPAIR) from None

    def columns(self, groups: ByShard) -> Compact:
        """Return the documents' values in each kept column that is wanted."""
        count, columns = sum(len(at) for _, at, _ in groups), {}
        for name in self._wanted:
            index, dtype = self.column_of[name], self._dtypes[name]
            width = self.shards.row_width(index)
            values = columns[KEPT + name] = np.empty(count if width is None else (count, width), dtype)
            for shard, at, local in groups:
                values[at] = self.shards.column(shard, index, local)
            if dtype == "<f8" and self.float_dtype == "float32":
                columns[KEPT + name] = self._narrowed(name, values)
        return columns

    def _narrowed(self, name: str, values: Array) -> Array:
        """Return the values as float32. Rounding a fraction is expected, but to lose whole units gets a warning."""
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32)
        changed = np.flatnonzero((np.abs(values) > FLOAT32_WHOLE_NUMBERS) & (narrow != values))
        if len(changed) and name not in self._warned:
            self._warned.add(name)
            warn(
                f"the kept column {name!r} holds {float(values.flat[changed[0]])}, which arrives as "
                f"{float(narrow.flat[changed[0]])} in float32; dtype='float64' keeps it"
            )
        return narrow
