"""Records with a list of ids: which of their columns count, and from those columns to documents.

A record with a loss mask is a conversation, and is kept whole. Any other is stripped of its frame.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.errors import TokError
from tok.corpus.fields import listed
from tok.stages.importing.pieces import IdBlock, Rules

IDS, LABELS, PADDING, PACKED = "input_ids", "labels", "attention_mask", "seq_lengths"
MASKS = (LABELS, "completion_mask", "assistant_masks", "assistant_mask", "loss_mask")
NO_MASK = "none"
IGNORED = -100  # among labels


class Lists(NamedTuple):
    """A column of a block of records."""

    values: Array
    lengths: Int64s


@dataclass(frozen=True)
class IdColumns:
    ids: str
    masks: tuple[str, ...]  # a token is trained on where all of them say so
    layout: tuple[str, ...]  # PADDING and PACKED, if they are there

    @property
    def names(self) -> tuple[str, ...]:
        return (self.ids, *self.masks, *self.layout)


@dataclass(frozen=True)
class Wanted:
    """--field and --loss-mask."""

    field: str | None
    loss_mask: str | None

    def among(self, lists: Collection[str], where: Callable[[], str]) -> IdColumns:
        """`lists` names the columns that hold lists."""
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
        return IdColumns(ids, masks, tuple(name for name in (PADDING, PACKED) if name in lists))

    def require_same(self, columns: IdColumns, lists: Collection[str], where: Callable[[], str]) -> None:
        if (found := self.among(lists, where)) != columns:
            raise TokError(
                f"{where()} has {listed(list(found.names))}, where the first record has {listed(list(columns.names))}",
                "Import them into folders of their own; `tok pack` mixes those.",
            )


def documents_of(
    lists: Mapping[str, Lists], columns: IdColumns, rules: Rules, place: Callable[[int], str]
) -> IdBlock:
    """`place` names a record by its index in the block. The block's lines are such indices."""
    counts = [name for name in (columns.ids, PACKED) if name in lists]
    lists = {**lists, **{name: _whole_numbers(name, lists[name], place) for name in counts}}
    ids, lengths = lists[columns.ids]
    rows = np.arange(len(lengths))
    owners = np.repeat(rows, lengths)
    for name in columns.names:
        if name != PACKED and len(differing := np.flatnonzero(lists[name].lengths != lengths)):
            row = int(differing[0])
            raise TokError(
                f"{place(row)}: {name!r} has {lists[name].lengths[row]:,} values, for {lengths[row]:,} ids",
                f"Mend the record. If {name!r} is no loss mask, pass --loss-mask {NO_MASK}.",
            )
    mask = None
    for name in columns.masks:
        trained = _trained(name, lists[name].values, ids, lambda token: place(int(owners[token])))
        mask = trained if mask is None else mask & trained
    if PADDING in columns.layout:
        real = lists[PADDING].values != 0
        ids, owners, mask = ids[real], owners[real], None if mask is None else mask[real]
        lengths = np.bincount(owners, minlength=len(rows))
    rules.check(ids, lambda token: place(int(owners[token])))
    lines = rows
    if PACKED in columns.layout:
        _check_packed(lists[PACKED], lengths, place)
        lines, lengths = np.repeat(rows, lists[PACKED].lengths), lists[PACKED].values
    block = IdBlock(ids, offsets_of(lengths), lines, len(rows), mask)
    return block if columns.masks else rules.stripped(block)


def _whole_numbers(name: str, column: Lists, place: Callable[[int], str]) -> Lists:
    """pandas and others write 464 as 464.0."""
    values = column.values
    if values.dtype.kind != "f":
        return column
    if len(wrong := np.flatnonzero((values != np.floor(values)) | ~(np.abs(values) < np.float64(2**53)))):
        row = int(offsets_of(column.lengths).searchsorted(wrong[0], "right")) - 1
        raise TokError(
            f"{place(row)}: {name!r} holds {values[wrong[0]]}, which is no whole number", "Mend the record."
        )
    return Lists(values.astype(np.int64), column.lengths)


def _trained(name: str, values: Array, ids: Array, place: Callable[[int], str]) -> Array:
    """From labels, which repeat the ids where they are not IGNORED, or from 0s and 1s."""
    is_labels = LABELS.removesuffix("s") in name.lower()
    trained: Array = values != (IGNORED if is_labels else 0)
    if len(wrong := np.flatnonzero(trained & (values != (ids if is_labels else 1)))):
        token = int(wrong[0])
        expected = (
            f"neither {IGNORED} nor the id in its place, {ids[token]}" if is_labels else "neither 0 nor 1"
        )
        raise TokError(
            f"{place(token)}: {name!r} holds {values[token]}, which is {expected}",
            f"tok takes labels that are not shifted. If {name!r} is no loss mask, pass --loss-mask {NO_MASK}.",
        )
    return trained


def _check_packed(packed: Lists, lengths: Int64s, place: Callable[[int], str]) -> None:
    edges = offsets_of(packed.lengths)
    totals = np.diff(offsets_of(packed.values)[edges])
    negatives = np.diff(offsets_of(packed.values < 0)[edges])
    if len(wrong := np.flatnonzero((totals != lengths) | (negatives > 0))):
        row = int(wrong[0])
        raise TokError(
            f"{place(row)}: {PACKED!r} does not add up to the record's {lengths[row]:,} ids",
            "Mend the record.",
        )
