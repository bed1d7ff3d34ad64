"""The table of the layouts that conversations are saved in.

A record has the first layout whose fields it has, in any letter case. A row names those fields, and the function
that makes plain messages of them.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tok.chat.messages.transcripts import transcript_in
from tok.chat.messages.values import without_nulls
from tok.chat.records import pairs, turns
from tok.chat.records.fields import BESIDE_QUESTION, PAIR, ChatRecord, RecordFields, Turns
from tok.chat.records.turns import ANSWERS, QUESTIONS
from tok.corpus.fields import folded
from tok.corpus.records import BadRecord, kind_of


@dataclass(frozen=True)
class ChatLayout:
    """One way to save a conversation in a record."""

    name: str
    keys: tuple[str | tuple[str, ...], ...]  # a record has all of these; of a tuple, any one
    read: Callable[[RecordFields], list[Turns]]
    optional: tuple[str, ...] = ()  # the other keys that it reads
    # What its values must be like, if its keys do not tell.
    when: Callable[[ChatRecord], object] | None = None
    is_pair: bool = False
    nests_tools: bool = True  # a bare tool is put in OpenAI's form; if not, it is the template's to read

    @property
    def choices(self) -> list[tuple[str, ...]]:
        return [(key,) if isinstance(key, str) else key for key in self.keys]

    def described(self, record: ChatRecord) -> str:
        """Return its name, with the record's fields if it takes any of several."""
        if all(isinstance(key, str) for key in self.keys):
            return self.name
        return f"{self.name}, in {' and '.join(map(repr, self._keys_in(record)))}"

    def names_read(self, record: ChatRecord) -> list[str]:
        """Return the fields that it reads from the record."""
        names = [*self._keys_in(record), *self.optional]
        return names + pairs.prompt_fields(names[0], record) if names[0] in PAIR else names

    def _keys_in(self, record: ChatRecord) -> list[str]:
        """Return its keys, with the one that the record has wherever any of several will do."""
        return [key if isinstance(key, str) else next(filter(record.__contains__, key)) for key in self.keys]


def _has_blocks(record: ChatRecord) -> bool:
    messages = record["messages"]
    for message in messages if type(messages) is list else ():
        parts = message.get("content") if type(message) is dict else None
        if type(parts) is list and any(type(p) is dict and p.get("type") == "tool_use" for p in parts):
            return True
    return False


def _awaits_answer(record: ChatRecord) -> bool:
    messages = record["messages"]
    last = messages[-1] if isinstance(messages, list) and messages else None
    return isinstance(last, dict) and last.get("role") == "user"


def _is_transcript(name: str) -> Callable[[ChatRecord], object]:
    return lambda record: transcript_in(record[name])


def _lists_contents(record: ChatRecord) -> bool:
    contents = record["contents"]
    return isinstance(contents, list) or (isinstance(contents, str) and contents.startswith("["))


def _is_tree(record: ChatRecord) -> bool:
    return isinstance(record["prompt"], dict) and "replies" in record["prompt"]


def _listed(name: str, key: str, *more: str, **rest: Any) -> ChatLayout:
    """Return the layout in which one field holds the whole conversation."""
    return ChatLayout(name, (key, *more), partial(turns.read_listed, key), **rest)


TRANSCRIPTS = 'transcripts with "Human:" and "Assistant:"'
LAYOUTS = (
    ChatLayout(
        "preference pairs of OpenAI's preferred_output and non_preferred_output",
        ("input", "preferred_output", "non_preferred_output"),
        pairs.read_openai_pair,
        is_pair=True,
        nests_tools=False,
    ),
    ChatLayout(
        f"preference pairs of {TRANSCRIPTS}",
        PAIR,
        pairs.read_pair,
        when=_is_transcript("chosen"),
        is_pair=True,
    ),
    ChatLayout(
        "preference pairs of chosen and rejected",
        PAIR,
        pairs.read_pair,
        is_pair=True,
        nests_tools=False,
    ),
    ChatLayout(
        "messages and the answer to them",
        ("messages", ANSWERS),
        turns.read_awaited,
        when=_awaits_answer,
        nests_tools=False,
    ),
    _listed("messages in Bedrock's blocks", "messages", "schemaversion"),
    _listed("messages with OpenAI's older functions", "messages", "functions"),
    _listed("messages in Anthropic's blocks", "messages", when=_has_blocks),
    _listed("messages", "messages", nests_tools=False),
    _listed("ShareGPT's conversations", "conversations"),
    _listed("contents in Gemini's blocks", "contents", when=_lists_contents),
    _listed("the messages in 'conversation'", "conversation"),
    ChatLayout("a tree of replies", ("prompt",), turns.refuse_tree, when=_is_tree),
    ChatLayout("a tree of replies", ("message_tree_id", "message_id"), turns.refuse_tree),
    ChatLayout(
        "prompt and completion",
        ("prompt", "completion"),
        turns.read_completion,
        BESIDE_QUESTION,
        nests_tools=False,
    ),
    ChatLayout(
        "Alpaca's instruction, input and output",
        ("instruction", "output"),
        turns.read_alpaca,
        BESIDE_QUESTION,
    ),
    ChatLayout(
        "xLAM's query and tool calls", ("query", "answers", "tools"), turns.read_calls, BESIDE_QUESTION
    ),
    ChatLayout(
        "a question and its answer", ((*QUESTIONS, "input"), ANSWERS), turns.read_question, BESIDE_QUESTION
    ),
    _listed(TRANSCRIPTS, "text", when=_is_transcript("text")),
    _listed(TRANSCRIPTS, "transcript", when=_is_transcript("transcript")),
)


def record_of(value: Any) -> ChatRecord:
    """Return a parsed record as an object with folded keys and no nulls. A bare list is taken for its messages."""
    if isinstance(value, list):
        return {"messages": value}
    if not isinstance(value, dict):
        raise BadRecord(f"the record is {kind_of(value)}, not a conversation")
    record = without_nulls(value)
    if _are_folded(tuple(record)):
        return record
    # Of two keys that fold alike, the one that is folded already wins.
    return {
        folded(key): item for key, item in record.items() if key == folded(key) or folded(key) not in record
    }


@functools.lru_cache(maxsize=256)
def _are_folded(keys: tuple[str, ...]) -> bool:
    return all(key == folded(key) for key in keys)


def layout_of(
    record: ChatRecord, is_pair: bool | None = None, composed: frozenset[str] = frozenset()
) -> ChatLayout | None:
    """Return the record's layout, if it has one. `is_pair` limits the choice to those of pairs, or to the others.

    A layout that needs one of the `composed` fields comes first, since the user has made them to be read.
    """
    for layout in _layouts_with(tuple(record), is_pair, composed):
        if layout.when is None or layout.when(record):
            return layout
    return None


@functools.lru_cache(maxsize=256)
def _layouts_with(keys: tuple[str, ...], is_pair: bool | None, composed: frozenset[str]) -> list[ChatLayout]:
    def passes_over_composed(layout: ChatLayout) -> bool:
        needed = [key for choice in layout.choices for key in choice]
        if layout.is_pair and "completion" not in composed:
            needed += pairs.PROMPTS
        return composed.isdisjoint(needed)

    fitting = [
        layout
        for layout in LAYOUTS
        if is_pair in (None, layout.is_pair)
        and all(set(choice).intersection(keys) for choice in layout.choices)
    ]
    return sorted(fitting, key=passes_over_composed)


@functools.cache
def layout_of_column(name: str) -> ChatLayout:
    """Return the layout in which the field that the user named holds the messages. It may be one side of a pair."""
    key = folded(name)
    read = partial(pairs.read_side, key) if key in PAIR else partial(turns.read_listed, name)
    return ChatLayout(f"the messages in {name!r}", (key if key in PAIR else name,), read, nests_tools=False)
