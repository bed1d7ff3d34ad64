"""Rendering a block of records.

JSON goes in, and the conversations' text comes out, with its spans in a few flat arrays. This step holds the GIL and
runs a stranger's code, so it runs in another process. It needs the template, but not the vocabulary.
"""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import digest
from tok.chat.records.layouts import PAIR, ChatSelection, Conversation
from tok.chat.rendering.habits import Habits
from tok.chat.rendering.printer import Span
from tok.chat.rendering.renderer import Renderer
from tok.chat.rendering.spans import Rendered
from tok.chat.templates.limits import Runaway
from tok.chat.templates.template import DEFAULT, ChatTemplate
from tok.corpus.fields import folded, unread_names
from tok.corpus.records import MEND, BadRecord, Fault
from tok.corpus.selection.holdout import divide_for_holdout


@dataclasses.dataclass(frozen=True)
class Chat:
    """All that decides how a record becomes text."""

    template: ChatTemplate = dataclasses.field(hash=False)  # it holds dicts, which have no hash
    selection: ChatSelection

    @property
    def fields(self) -> tuple[str, ...]:
        return PAIR if self.selection.pairs else ("messages",)

    def recipe(self) -> dict[str, Any]:
        """Return what a manifest stores of this. Variables that the template never reads decide nothing."""
        template, selection = self.template, self.selection
        return {
            "template": digest(template.sources),
            "options": {
                name: value for name, value in sorted(template.variables.items()) if template.reads(name)
            },
            "date": template.date,
            "train_on": selection.train_on,
            "field": list(PAIR) if selection.pairs else selection.column,
        }


class RenderedBlock(NamedTuple):
    """Conversations back to back. Every position counts bytes from the start of `data`."""

    data: bytes
    offsets: Int64s  # of each conversation, with their total last
    special: Int64s  # [n, 2]: the start and the end of each special token that is to be a token
    trained: Int64s  # [n, 2]: likewise of each trained span


class RenderedRecords(NamedTuple):
    """Those records of a block that go to one folder, rendered."""

    indices: Int64s  # among the block's records
    fields: list[RenderedBlock]


@functools.lru_cache(maxsize=4)
def renderer_of(chat: Chat) -> Renderer:
    """Return the renderer. A process gets the template with every block, but compiles and studies it only once."""
    return Renderer(chat.template, chat.selection.train_on == "all")


def usual_habits(chat: Chat) -> Habits:
    """Return the habits of the default template, for a record that has no variables of its own."""
    return renderer_of(chat).habits(DEFAULT, "null")


def parse_record(record: str) -> Any:
    try:
        return msgspec.json.decode(record)
    except msgspec.DecodeError as error:
        raise BadRecord(f"the record is not valid JSON ({error})") from None


def render_records(
    chat: Chat, records: Sequence[str], holdout: float = 0.0, also_read: Collection[str] = ()
) -> tuple[list[RenderedRecords], list[Fault], set[str]]:
    """Return the rendered records for each folder, the faults of the bad ones, and the fields that were not read.

    A `holdout` makes two folders. `also_read` has the folded names of the fields that are kept or tested.
    """
    renderer = renderer_of(chat)
    good: dict[int, list[Rendered]] = {}  # by record, then by field
    faults, prompts = [], []
    by_keys: dict[tuple[str, ...], dict[str, Any]] = {}  # a record for each set of keys that have values
    for index, record in enumerate(records):
        try:
            value = parse_record(record)
            conversations = chat.selection.conversations(value, len(record))
            if isinstance(value, dict):
                by_keys[tuple([key for key in value if value[key] is not None])] = value
            good[index] = [renderer.render(conversation) for conversation in conversations]
            if holdout:
                prompts.append(_prompt(conversations[0]))
        except BadRecord as bad:
            faults.append(Fault(index, bad.cause, bad.advice))
        except Runaway as error:
            raise Runaway(error.reason, index) from None
        except RecursionError:
            faults.append(Fault(index, "the record is nested too deeply", MEND))
    indices = np.fromiter(good, np.int64)
    by_folder = [indices]
    if holdout:
        by_folder = [indices[chosen] for chosen in divide_for_holdout(Texts.from_strings(prompts), holdout)]

    def blocks(chosen: list[int]) -> list[RenderedBlock]:
        return [_block([good[index][field] for index in chosen]) for field in range(len(chat.fields))]

    unread: set[str] = set()
    for keys, value in by_keys.items():
        wanted = {*also_read, *map(folded, chat.selection.names_read(keys))}
        unread |= unread_names([{key: value[key] for key in keys}], wanted)
    return [RenderedRecords(chosen, blocks(chosen.tolist())) for chosen in by_folder], faults, unread


def _prompt(conversation: Conversation) -> str:
    """Return the first user message, which decides what is held out. So a conversation stays with its continuations."""
    messages = conversation.messages
    first = next((message for message in messages if message["role"] == "user"), messages[0])
    return str(first.get("content", ""))


def _block(conversations: list[Rendered]) -> RenderedBlock:
    data = "".join([conversation.text for conversation in conversations]).encode(errors="replace")
    offsets = offsets_of([len(conversation.text) for conversation in conversations])
    special = _in_block([conversation.special for conversation in conversations], offsets)
    trained = _in_block([conversation.trained for conversation in conversations], offsets)
    # A position in characters moves on by each byte before it that continues a character.
    continuing = np.flatnonzero(np.frombuffer(data, np.int8) < -64)
    characters_before = continuing - np.arange(len(continuing))
    return RenderedBlock(
        data, *(at + np.searchsorted(characters_before, at, "right") for at in (offsets, special, trained))
    )


def _in_block(spans: list[list[Span]], offsets: Int64s) -> Int64s:
    """Return each conversation's spans as one array, counted from the start of the block."""
    flat = itertools.chain.from_iterable(itertools.chain.from_iterable(spans))
    shifts = np.repeat(offsets[:-1], list(map(len, spans)))
    return np.fromiter(flat, np.int64).reshape(-1, 2) + shifts[:, None]
