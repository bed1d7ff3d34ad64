"""Finding what nothing reads in a block of records: fields of a record, and keys of a message.

They are named in the account. A field that holds much prose gets a warning too, and a key that speaks of training
makes a bad record. Whether the template reads a key is seen by rendering, once in each block.
"""

from collections.abc import Collection
from typing import Any

from tok.chat.messages.conversation import PAYLOAD_KEYS, REASONING_KEYS, RESULT_ROLES, Conversation
from tok.chat.messages.flags import FLAGS, speaks_of_training
from tok.chat.messages.omissions import Omissions
from tok.chat.messages.values import LEAST_PROSE, is_blank, strings_in, word_count
from tok.chat.records.layouts import record_of
from tok.chat.records.selection import ANY_LAYOUT, VARIABLES, ReadRecord
from tok.chat.templates.template import ChatTemplate
from tok.chat.writing.printer import Printer
from tok.corpus.fields import LONGEST_NAME, folded, unread_names

READ_BY_TOK = frozenset(
    ["role", "content", "tool_calls", "tool_call_id", *FLAGS, *REASONING_KEYS, *PAYLOAD_KEYS]
)
MOST_SAMPLED = 32  # records with the same fields, in which prose is looked for


class UnreadKeys:
    """The keys of messages that neither tok nor the template reads."""

    def __init__(self, template: ChatTemplate) -> None:
        self._template = template
        self._is_read: dict[tuple[str, str], bool] = {}  # by role and key
        self.names: set[str] = set()

    def check(self, conversation: Conversation, printer: Printer, omissions: Omissions) -> None:
        """Note the conversation's unread keys, and account for those that speak of training."""
        for name in conversation.variables or ():
            if not self._template.reads(name):
                self.names.add(f"{VARIABLES}.{name[:LONGEST_NAME]}")
        for number, message in enumerate(conversation.messages, 1):
            if READ_BY_TOK.issuperset(message):
                continue
            role = message["role"]
            for key in (key for key in message if key not in READ_BY_TOK):
                if (role, key) not in self._is_read:
                    self._is_read[role, key] = key in printer.keys_read(conversation)[number - 1]
                if self._is_read[role, key] or (key == "name" and role in RESULT_ROLES):
                    continue
                if speaks_of_training(key):
                    cause = (
                        f"message {number} has the key {key!r:.80}, which neither tok nor the template reads"
                    )
                    omissions.omit(
                        key, message[key], f"{cause}; the flags that tok honours are {', '.join(FLAGS)}"
                    )
                self.names.add(f"messages.{key[:LONGEST_NAME]}")


class UnreadFields:
    """The fields of records that their layouts do not read."""

    def __init__(self, also_read: Collection[str]) -> None:
        """`also_read` has the folded names of the fields that are kept or tested."""
        self._also_read = also_read
        self._samples: dict[tuple[str, ...], list[tuple[dict[str, Any], ReadRecord]]] = {}

    def add(self, value: Any, read: ReadRecord) -> None:
        if not isinstance(value, dict):
            value = record_of(value)
        keys = (read.layout.name, *[key for key in value if value[key] is not None])
        sample = self._samples.setdefault(keys, [])
        if len(sample) < MOST_SAMPLED:
            sample.append((value, read))

    def layouts(self) -> set[str]:
        """Return the layouts of the records, as they are announced."""
        firsts = (sample[0] for sample in self._samples.values())
        return {read.layout.described(record_of(value)) for value, read in firsts}

    def found(self) -> tuple[set[str], set[str]]:
        """Return the names of the unread fields, and of those among them that hold as much prose as the prompt."""
        unread: set[str] = set()
        prose: set[str] = set()
        for (_, *keys), sample in self._samples.items():
            value, read = sample[0]
            wanted = {*self._also_read, *ANY_LAYOUT, *map(folded, read.layout.names_read(record_of(value)))}
            names = unread_names([{key: value[key] for key in keys}], wanted)
            unread |= names
            prose |= {name for name in names if _holds_prose(name, sample)}
        return unread, prose


def _holds_prose(name: str, sample: list[tuple[dict[str, Any], ReadRecord]]) -> bool:
    """Tell whether a field has as many words as the prompts. One that only repeats the conversation has none."""
    own_words = prompt_words = 0
    for value, read in sample:
        messages = [message for conversation in read.conversations for message in conversation.messages]
        said = [message["content"].strip() for message in messages if isinstance(message.get("content"), str)]
        asked = [m.get("content", "") for m in read.conversations[0].messages if m["role"] == "user"]
        prompt_words += max(LEAST_PROSE, sum(word_count(text) for text in asked))
        whole = "\n".join(said)
        texts = [text for text in strings_in(_value_at(value, name)) if not is_blank(text)]
        new = [text for text in texts if text.strip() not in whole and word_count(text) > 1]
        # Alpaca's `text`, for one, is the same record once more, in a template of its own.
        if not all(any(line in text for text in texts) for line in whole.splitlines()):
            own_words += sum(word_count(text) for text in new)
    return own_words >= prompt_words


def _value_at(value: Any, name: str) -> Any:
    """Return the value of a field, which may be a nested one such as `meta.lang`."""
    if not isinstance(value, dict):
        return None
    head, _, rest = name.partition(".")
    return value[name] if name in value else _value_at(value.get(head), rest)
