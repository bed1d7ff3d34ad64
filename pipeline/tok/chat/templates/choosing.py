"""Choosing the chat template: the vocabulary's own, a file, or ChatML. And the variables that it is given."""

import datetime
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from tok.base.errors import TokError, UsageError
from tok.chat.templates.limits import Runaway, within_limits
from tok.chat.templates.sandbox import Program
from tok.vocab.side_files import CHAT_TEMPLATE, CONFIG, object_in, settings_of
from tok.vocab.vocabulary import Vocab, definition_of, side_files

DEFAULT, WITH_TOOLS = "default", "tool_use"  # the names that `transformers` gives a model's templates
CHATML_MARKERS = ("<|im_start|>", "<|im_end|>")
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
OWN_VARIABLES = ("messages", "add_generation_prompt")
GIVE_ONE = "Give one with --chat-template FILE, or --chat-template chatml."


@dataclass(frozen=True)
class ChatTemplate:
    """All that rendering needs, and small enough to send to another process."""

    sources: dict[str, str]  # by name
    shown: str = field(compare=False)  # what messages call it
    names_read: frozenset[str]  # the variables and functions that it uses
    special: tuple[str, ...]  # the spellings of the vocabulary's special tokens
    variables: dict[str, Any] = field(default_factory=dict)
    date: str | None = None  # today's, to a template that asks
    parse_special: bool = False

    def reads(self, name: str) -> bool:
        return name in self.names_read

    @property
    def prints_date(self) -> bool:
        return self.reads("strftime_now")


@functools.lru_cache(maxsize=16)
def compiled(source: str, date: str | None = None) -> Program:
    return Program(source, date)


def find_template(
    vocab: Vocab, given: str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> ChatTemplate:
    definition = definition_of(vocab)
    special = tuple(token.content for token in definition.file.specials)
    if given == "chatml":
        _require_chatml_markers(special, definition.shown)
        sources, shown = {DEFAULT: CHATML}, "chatml"
    elif given is not None:
        sources, shown = _from_file(Path(given)), os.fspath(given)
    else:
        sources, shown = _own_templates(vocab), _own_file(vocab)
        if DEFAULT not in sources:
            raise UsageError(f"{definition.shown} has no chat template", GIVE_ONE)
    try:
        names_read = within_limits(0, _names_read, sources, shown)
    except Runaway as error:
        raise runaway_error(shown, error) from None
    for name in OWN_VARIABLES:
        if name in options:
            raise UsageError(f"--chat-option cannot set {name}", "tok sets it for each conversation.")
    variables = _token_variables(vocab) | dict(options)
    date = None
    if "date" in options:
        date = variables["date"] = _checked_date(options["date"])
    return ChatTemplate(sources, shown, names_read, special, variables, date, vocab.parse_special)


def _names_read(sources: dict[str, str], shown: str) -> frozenset[str]:
    try:
        return frozenset(name for source in sources.values() for name in compiled(source).reads)
    except jinja2.TemplateSyntaxError as error:
        raise TokError(f"{shown}:{error.lineno}: {error.message}", "Mend the template.") from None
    except (RecursionError, SyntaxError):  # Python's own, for blocks within too many others
        raise TokError(f"{shown} is nested too deeply", "Mend the template.") from None


def runaway_error(shown: str, error: Runaway) -> TokError:
    return TokError(f"{shown} {error.reason}", "Mend the template, or give --chat-template another.")


def _require_chatml_markers(special: tuple[str, ...], shown: str) -> None:
    if missing := [marker for marker in CHATML_MARKERS if marker not in special]:
        flags = " ".join(f"--reserved '{marker}'" for marker in CHATML_MARKERS)
        raise UsageError(
            f"--chat-template chatml needs the special token {missing[0]}, which {shown} lacks",
            f"Learn a vocabulary with `tok vocab {flags}`, or give a template that uses this one's tokens.",
        )


def _from_file(path: Path) -> dict[str, str]:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"--chat-template: cannot read {str(path)[:200]}: {reason}", GIVE_ONE) from None
    if path.suffix != ".json":
        return {DEFAULT: text}
    sources = _from_config(object_in({path.name: text.encode()}, path.name, str(path.parent)))
    if DEFAULT not in sources:
        raise UsageError(f"{path} has no chat template", GIVE_ONE)
    return sources


def _own_file(vocab: Vocab) -> str:
    file = CHAT_TEMPLATE if CHAT_TEMPLATE in side_files(vocab) else CONFIG
    return f"the chat template in the {file} of {definition_of(vocab).shown}"


def _own_templates(vocab: Vocab) -> dict[str, str]:
    files = side_files(vocab)
    if CHAT_TEMPLATE in files:
        return {DEFAULT: files[CHAT_TEMPLATE].decode("utf-8-sig", "replace")}
    return _from_config(settings_of(files, definition_of(vocab).shown))


def _from_config(config: Mapping[str, Any]) -> dict[str, str]:
    found = config.get("chat_template")
    if isinstance(found, list):
        named = {entry.get("name"): entry.get("template") for entry in found if isinstance(entry, dict)}
    else:
        named = found if isinstance(found, dict) else {DEFAULT: found}
    return {name: str(named[name]) for name in (DEFAULT, WITH_TOOLS) if named.get(name)}


def _token_variables(vocab: Vocab) -> dict[str, Any]:
    """`bos_token` and its like. The settings name some that have no role, since no document gets them."""
    variables = {}
    for key, value in settings_of(side_files(vocab), definition_of(vocab).shown).items():
        piece = value.get("content") if isinstance(value, dict) else value
        if key.endswith("_token") and isinstance(piece, str):
            variables[key] = piece
    return variables | {f"{role}_token": piece for role, piece in vocab.roles.items()}


def _checked_date(value: object) -> str:
    try:
        return datetime.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise UsageError(f"--chat-option date cannot be {value!r}", "Give it as YYYY-MM-DD.") from None


def parse_option(text: str) -> tuple[str, Any]:
    """KEY=VALUE, whose value is JSON if it can be, and otherwise text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip().isidentifier():
        raise UsageError(
            f"--chat-option cannot be {text!r}", "Give KEY=VALUE, such as enable_thinking=false."
        )
    word = value.strip().lower()
    try:  # as text, "False" would be true to a template
        return key.strip(), msgspec.json.decode(word if word in ("true", "false") else value)
    except msgspec.DecodeError:
        return key.strip(), value
