"""From records with lists of ids to documents, whatever the format of their file.

The columns of ids, loss masks, padding and packing go in, and a block of documents comes out. A record with a loss
mask is a conversation, and is kept whole, or left out if it trains on nothing. Any other is stripped of its frame.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.base.labels import NO_LABEL
from tok.chat.messages.flags import LABEL, truth_of
from tok.corpus.fields import folded, listed
from tok.stages.importing.id_blocks import IdBlock, Rules

IDS, LABELS, PADDING, PACKED = "input_ids", "labels", "attention_mask", "seq_lengths"
MASKS = (LABELS, "completion_mask", "assistant_masks", "assistant_mask", "loss_mask")
NO_MASK = "none"
UNTRAINED = "untrained"  # the cause of a conversation that is left out for its mask


class Lists(NamedTuple):
    """One column of a block of records: all its lists back to back, and the length of each."""

    values: Array
    lengths: Int64s

    def record_of(self, index: int) -> int:
        """Return the record whose list holds the value with that index."""
        return int(offsets_of(self.lengths).searchsorted(index, "right")) - 1


@dataclass(frozen=True)
class IdColumns:
    """The names of the columns that are read from each record."""

    ids: str
    masks: tuple[str, ...]  # a token is trained on where all of them say so
    structure: tuple[str, ...]  # PADDING and PACKED, if they are there

    @property
    def names(self) -> tuple[str, ...]:
        return (self.ids, *self.masks, *self.structure)

    def answer_labels(self, names: Iterable[str]) -> list[str]:
        """Return those of a record's fields that may say whether its answer is a good one, as KTO's `label` does."""
        return [name for name in names if self.masks and folded(name) == LABEL and name not in self.names]

    def accepts(self, name: str, values: Array) -> bool:
        """Tell whether that column may have values of this type. Only a mask may hold booleans."""
        kind = values.dtype.kind
        return kind in "iuf" or (kind == "b" and name not in (self.ids, PACKED))


@dataclass(frozen=True)
class ColumnChoice:
    """What --field and --loss-mask ask for."""

    field: str | None
    loss_mask: str | None
    expected: IdColumns | None = None  # the columns of the split's first record, once that has been read

    def among(self, lists: Collection[str], where: Callable[[], str]) -> IdColumns:
        """Return the columns to read, given the names of those that hold lists. `where` names the record."""
        ids = self.field or IDS
        if self.loss_mask is None:
            masks = tuple(name for name in MASKS if name in lists and name != ids)
        else:
            masks = () if self.loss_mask == NO_MASK else (self.loss_mask,)
        for name in (ids, *masks):
            if name not in lists:
                found = f"its lists are {listed(list(lists))}" if lists else "it has no lists"
                flag = "--field" if name == ids else "--loss-mask"
                raise TokError(
                    f"{where()} has no list {name!r}: {found}",
                    f"Name the column with {flag}. For text, use `tok shard`.",
                )
        columns = IdColumns(ids, masks, tuple(name for name in (PADDING, PACKED) if name in lists))
        if self.expected and columns != self.expected:
            raise TokError(
                f"{where()} has {listed(columns.names)}, where the first record has {listed(self.expected.names)}",
                "Import them into folders of their own; `tok pack` mixes those.",
            )
        return columns


def documents_of(
    lists: Mapping[str, Lists], columns: IdColumns, rules: Rules, place: Callable[[int], str]
) -> IdBlock:
    """Return the documents of a block of records, with each record's index for its line.

    `place` names a record by that index.
    """
    counts = [name for name in (columns.ids, PACKED) if name in lists]
    lists = {**lists, **{name: _whole_numbers(name, lists[name], place) for name in counts}}
    ids, lengths = lists[columns.ids]
    rows = np.arange(len(lengths))

    def place_of_token(token: int) -> str:
        return place(Lists(ids, lengths).record_of(token))

    for name in columns.names:
        if name != PACKED and len(differing := np.flatnonzero(lists[name].lengths != lengths)):
            row = int(differing[0])
            raise TokError(
                f"{place(row)}: {name!r} has {lists[name].lengths[row]:,} values, for {lengths[row]:,} ids",
                f"Mend the record. If {name!r} is no loss mask, pass --loss-mask {NO_MASK}.",
            )
    mask = None
    for name in columns.masks:
        trained = _trained(name, lists[name].values, ids, place_of_token)
        mask = trained if mask is None else mask & trained
    is_unpadded = np.zeros(len(rows), bool)
    if PADDING in columns.structure:
        kept = np.flatnonzero(lists[PADDING].values != 0)
        ids, lengths = ids[kept], np.diff(kept.searchsorted(offsets_of(lengths)))
        mask = None if mask is None else mask[kept]
        is_unpadded = lengths != lists[columns.ids].lengths
    rules.check(ids, place_of_token)
    lines = rows
    if PACKED in columns.structure:
        _check_packed(lists[PACKED], lengths, place)
        lines, lengths = np.repeat(rows, lists[PACKED].lengths), lists[PACKED].values
    block = IdBlock(ids, offsets_of(lengths), lines, len(rows), mask)
    if mask is not None:
        block = _without_untrained(block, mask)
        is_unpadded = is_unpadded[np.unique(block.lines)]
    block = block._replace(changed={"unpadded": int(np.count_nonzero(is_unpadded))})
    return block if columns.masks else rules.stripped(block)


def refuse_bad_answer(name: str, label: Any, place: Callable[[], str]) -> None:
    """Raise if a conversation's label is false. Imported shards have no place for it, so it would be lost."""
    if truth_of(label) is False:
        raise TokError(
            f"{place()}: {name!r} is {label!r}, so this answer is a bad one, and would be taught as a good one",
            "Leave those records out of the file, or drop the column if it means something else. For KTO, "
            f"shard the conversations themselves, with `tok shard --chat --keep {LABEL}`.",
        )


def _without_untrained(block: IdBlock, mask: Array) -> IdBlock:
    """Return the block without the documents that would give no loss. A first token is never predicted."""
    starts, stops = block.offsets[:-1], block.offsets[1:]
    trained = np.flatnonzero(mask)
    has_target = trained.searchsorted(stops) > trained.searchsorted(starts + 1)
    if has_target.all():
        return block
    kept = np.repeat(has_target, stops - starts)
    return block._replace(
        ids=block.ids[kept],
        offsets=offsets_of((stops - starts)[has_target]),
        lines=block.lines[has_target],
        mask=mask[kept],
        left_out={UNTRAINED: int(np.count_nonzero(~has_target))},
    )


def _whole_numbers(name: str, column: Lists, place: Callable[[int], str]) -> Lists:
    """Return the column as integers, since pandas and others write 464 as 464.0."""
    values = column.values
    if values.dtype.kind != "f":
        return column
    is_whole = (values == np.floor(values)) & (np.abs(values) < np.float64(2**53))
    if len(wrong := np.flatnonzero(~is_whole)):
        row = column.record_of(wrong[0])
        raise TokError(
            f"{place(row)}: {name!r} holds {values[wrong[0]]}, which is no whole number", "Mend the record."
        )
    return Lists(values.astype(np.int64), column.lengths)


def _trained(name: str, values: Array, ids: Array, place: Callable[[int], str]) -> Array:
    """Return whether each token is trained on. Labels hold NO_LABEL or the token's id, and a mask holds 0 or 1."""
    is_labels = "label" in name.lower()
    if_ignored, if_trained = (NO_LABEL, ids) if is_labels else (0, 1)
    trained: Array = values != if_ignored
    if len(wrong := np.flatnonzero(trained & (values != if_trained))):
        token = int(wrong[0])
        expected = f"{NO_LABEL} nor the id in its place, {ids[token]}" if is_labels else "0 nor 1"
        raise TokError(
            f"{place(token)}: {name!r} holds {values[token]}, which is neither {expected}",
            f"tok takes labels that are not shifted. If {name!r} is no loss mask, pass --loss-mask {NO_MASK}.",
        )
    return trained


def _check_packed(packed: Lists, lengths: Int64s, place: Callable[[int], str]) -> None:
    """Refuse a record whose documents' lengths are negative, or do not add up to its own."""
    edges = offsets_of(packed.lengths)
    totals = np.diff(offsets_of(packed.values)[edges])
    negatives = np.diff(offsets_of(packed.values < 0)[edges])
    if len(wrong := np.flatnonzero((totals != lengths) | (negatives > 0))):
        row = int(wrong[0])
        raise TokError(
            f"{place(row)}: {PACKED!r} does not add up to the record's {lengths[row]:,} ids",
            "Mend the record.",
        )
