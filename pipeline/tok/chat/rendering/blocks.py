"""Rendering a block of records.

JSON goes in, and the conversations' text comes out, with its spans in a few flat arrays. This step holds the GIL and
runs a stranger's code, so it runs in another process. It needs the template, but not the vocabulary.
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import digest
from tok.chat.locating.habits import Habits
from tok.chat.locating.spans import Located
from tok.chat.messages.conversation import Conversation
from tok.chat.messages.omissions import Omissions
from tok.chat.records.fields import PAIR
from tok.chat.records.selection import ChatSelection, ReadRecord
from tok.chat.rendering.left_out import IGNORED
from tok.chat.rendering.renderer import Renderer
from tok.chat.rendering.unread import UnreadFields, UnreadKeys
from tok.chat.templates.limits import Runaway
from tok.chat.templates.template import DEFAULT, ChatTemplate
from tok.chat.writing.printer import Span
from tok.corpus.records import MEND, BadRecord, Fault
from tok.corpus.selection.holdout import divide_for_holdout

T = TypeVar("T")
R = TypeVar("R")

# Raise it with any change to the text or the mask of a record, so that no job from before is reused.
RULES = 2
NO_CHANGES: frozenset[str] = frozenset()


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
            **({"ignore": sorted(selection.ignore)} if selection.ignore else {}),
            "rules": RULES,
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
    changed: dict[str, int]  # for the account


class Rendering(NamedTuple):
    """All that came of a block of records."""

    by_folder: list[RenderedRecords]
    faults: list[Fault]
    layouts: set[str]  # as they are announced
    unread: set[str]
    prose: set[str]  # the unread fields that hold as much prose as the prompt


class _Record(NamedTuple):
    """One good record, rendered."""

    by_field: list[Located]
    changes: frozenset[str]


@functools.lru_cache(maxsize=4)
def renderer_of(chat: Chat) -> Renderer:
    """Return the renderer. A process gets the template with every block, but compiles and studies it only once."""
    return Renderer(chat.template, chat.selection.train_on == "all", chat.selection.ignore)


def usual_habits(chat: Chat) -> Habits:
    """Return the habits of the default template, for a record that has nothing but messages."""
    return renderer_of(chat).habits(DEFAULT, "null", False, False)


def parse_record(record: str) -> Any:
    try:
        return msgspec.json.decode(record)
    except msgspec.DecodeError as error:
        raise BadRecord(f"the record is not valid JSON ({error})") from None


def render_records(
    chat: Chat, records: Sequence[str], holdout: float = 0.0, also_read: Collection[str] = ()
) -> Rendering:
    """Return the rendered records for each folder, with all that was found on the way.

    A `holdout` makes two folders. `also_read` has the folded names of the fields that are kept or tested.
    """
    renderer, keys, fields = renderer_of(chat), UnreadKeys(chat.template), UnreadFields(also_read)
    faults: list[Fault] = []
    # Each step runs over the whole block before the next begins, which is a tenth faster than record by record.
    values = _each(dict(enumerate(records)), faults, lambda _, record: parse_record(record))
    reads = _each(values, faults, lambda at, value: chat.selection.for_training(value, len(records[at])))
    good = _each(reads, faults, lambda _, read: _render(read, renderer, keys, chat.selection.ignore))
    for index in good:
        fields.add(values[index], reads[index])
    indices = np.fromiter(good, np.int64)
    by_folder = [indices]
    if holdout:
        prompts = [_prompt(reads[index].conversations[0]) for index in good]
        by_folder = [indices[chosen] for chosen in divide_for_holdout(Texts.from_strings(prompts), holdout)]

    def together(chosen: Int64s) -> RenderedRecords:
        own = [good[index] for index in chosen.tolist()]
        blocks = [_block([one.by_field[field] for one in own]) for field in range(len(chat.fields))]
        return RenderedRecords(
            chosen, blocks, collections.Counter(cause for one in own for cause in one.changes)
        )

    unread, prose = fields.found()
    return Rendering(list(map(together, by_folder)), faults, fields.layouts(), unread | keys.names, prose)


def _each(items: dict[int, T], faults: list[Fault], step: Callable[[int, T], R]) -> dict[int, R]:
    """Return what a step makes of each record, by its index. A bad record goes to the faults instead."""
    results = {}
    for index, item in items.items():
        try:
            results[index] = step(index, item)
        except BadRecord as bad:
            faults.append(Fault(index, bad.cause, bad.advice))
        except Runaway as error:
            raise Runaway(error.reason, index) from None
        except RecursionError:
            faults.append(Fault(index, "the record is nested too deeply", MEND))
    return results


def _render(read: ReadRecord, renderer: Renderer, keys: UnreadKeys, ignored: Collection[str]) -> _Record:
    by_field, changes, omissions = [], NO_CHANGES, Omissions(ignored)
    for conversation in read.conversations:
        rendered = renderer.render(conversation)
        keys.check(rendered.conversation, rendered.printer, omissions)
        by_field.append(rendered.located)
        changes |= rendered.changes
    return _Record(by_field, changes | {IGNORED} if read.omitted or omissions.gone else changes)


def _prompt(conversation: Conversation) -> str:
    """Return the first user message, which decides what is held out. So a conversation stays with its continuations."""
    messages = conversation.messages
    first = next((message for message in messages if message["role"] == "user"), messages[0])
    return str(first.get("content", ""))


def _block(conversations: list[Located]) -> RenderedBlock:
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
