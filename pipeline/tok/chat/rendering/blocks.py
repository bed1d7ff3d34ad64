"""Rendering a block of records. This is the part that holds the GIL, and runs a stranger's code,
so it runs in another process.

JSON goes in, and a few flat arrays come out. It needs the template, but not the vocabulary.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tok._native import Texts
from tok.base.arrays import Int64s, offsets_of
from tok.base.hashing import below, digest, key_of
from tok.chat.records.layouts import PAIR, ChatSelection, Conversation
from tok.chat.rendering.habits import Habits
from tok.chat.rendering.printer import Span
from tok.chat.rendering.renderer import Renderer
from tok.chat.rendering.spans import Rendered
from tok.chat.templates.limits import Runaway
from tok.chat.templates.template import DEFAULT, ChatTemplate
from tok.corpus.records import MEND, BadRecord, Fault


@dataclass(frozen=True)
class Chat:
    """All that decides how a record becomes text."""

    template: ChatTemplate
    selection: ChatSelection

    def __hash__(self) -> int:
        return hash(self.selection)

    @property
    def fields(self) -> tuple[str, ...]:
        return PAIR if self.selection.pairs else ("messages",)

    def recipe(self) -> dict[str, Any]:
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
    special: Int64s  # [n, 2]
    trained: Int64s  # [n, 2]


class RenderedRecords(NamedTuple):
    indices: Int64s  # among the block's records
    fields: list[RenderedBlock]


@functools.lru_cache(maxsize=4)
def renderer_of(chat: Chat) -> Renderer:
    """A process that gets the same template with every block compiles it, and finds its frames, once."""
    return Renderer(chat.template, chat.selection.train_on == "all")


def usual_habits(chat: Chat) -> Habits:
    return renderer_of(chat).habits(DEFAULT, "null")


def parse_record(record: str) -> Any:
    try:
        return msgspec.json.decode(record)
    except msgspec.DecodeError as error:
        raise BadRecord(f"the record is not valid JSON ({error})") from None


def render_records(
    chat: Chat, records: Sequence[str], holdout: float = 0.0
) -> tuple[list[RenderedRecords], list[Fault]]:
    """The good records and, with a `holdout`, those held out apart from them. Then the bad ones."""
    renderer = renderer_of(chat)
    rows: dict[int, list[Rendered]] = {}
    faults, prompts = [], []
    for index, record in enumerate(records):
        try:
            conversations = chat.selection.conversations(parse_record(record))
            rows[index] = [renderer.render(conversation, len(record)) for conversation in conversations]
            if holdout:
                prompts.append(_prompt(conversations[0]))
        except BadRecord as bad:
            faults.append(Fault(index, bad.cause, bad.advice))
        except Runaway as error:
            raise Runaway(error.reason, index) from None
        except RecursionError:
            faults.append(Fault(index, "the record is nested too deeply", MEND))
    parts = [np.fromiter(rows, np.int64)]
    if holdout:
        held = below(Texts.from_strings(prompts).hashes(key_of("holdout")), holdout)
        parts = [parts[0][~held], parts[0][held]]

    def blocks(indices: list[int]) -> list[RenderedBlock]:
        return [_block([rows[index][field] for index in indices]) for field in range(len(chat.fields))]

    return [RenderedRecords(part, blocks(part.tolist())) for part in parts], faults


def _prompt(conversation: Conversation) -> str:
    """It decides what is held out: two answers to one prompt stay together, whatever the template."""
    messages = conversation.messages[:-1] or conversation.messages
    return "\n".join(message.get("content", "") for message in messages)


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
    flat = itertools.chain.from_iterable(itertools.chain.from_iterable(spans))
    shifts = np.repeat(offsets[:-1], list(map(len, spans)))
    return np.fromiter(flat, np.int64).reshape(-1, 2) + shifts[:, None]
