"""Choosing the chat template: the vocabulary's own, one from a file or a folder, or a built-in one.

A vocabulary and the user's options go in, and a `ChatTemplate` comes out. It carries the variables and the
special tokens as plain values, so the code that renders it needs no vocabulary. A template that was given replaces
the vocabulary's own in the copy that the folder keeps.
"""

import datetime
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import UsageError
from tok.base.hashing import digest
from tok.chat.templates.limits import probe_within_limits
from tok.chat.templates.template import DEFAULT, WITH_TOOLS, ChatTemplate, names_read_by
from tok.stages.driver.recipes import NOT_STORED
from tok.vocab.files.chat_templates import (
    named_files_in,
    templates_in_config,
    templates_of,
    with_templates,
)
from tok.vocab.files.side_files import CHAT_TEMPLATE, CONFIG, object_in, settings_of
from tok.vocab.roles import content_of
from tok.vocab.vocabulary import Vocab, definition_of, vocab_of

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
PLAIN = (
    "{% for message in messages if message.role in ('user', 'assistant') %}"
    "{% if loop.index > 2 or (message.role == 'user') != loop.first %}"
    "{{ raise_exception('the plain template takes one prompt and one completion') }}"
    "{% elif loop.first %}{{ message.content }}"
    "{% else %}{% generation %}{{ message.content + eos_token }}{% endgeneration %}{% endif %}"
    "{% endfor %}"
)
PLAIN_WITH_START = "{{ bos_token }}" + PLAIN  # for a vocabulary that puts a start token before any text
OWN_VARIABLES = ("messages", "add_generation_prompt")


class BuiltIn(NamedTuple):
    """A template that --chat-template knows by its name."""

    source: str
    markers: tuple[str, ...] = ()  # the special tokens that the vocabulary must have


BUILT_IN = {"chatml": BuiltIn(CHATML, ("<|im_start|>", "<|im_end|>")), "plain": BuiltIn(PLAIN)}
GIVE_ONE = (
    "Give one with --chat-template FILE, or --chat-template chatml. "
    "To train a base model on prompts and completions, pass --chat-template plain."
)

Given = str | os.PathLike[str] | None  # the value of --chat-template


def find_template(vocab: Vocab, given: Given, options: Mapping[str, Any]) -> ChatTemplate:
    """Return the template that --chat-template names, or else the vocabulary's own, with its variables."""
    definition = definition_of(vocab)
    special = tuple(token.content for token in definition.file.specials)
    if isinstance(given, str) and given in BUILT_IN:
        _require_markers(given, special, definition.shown)
        source = _plain_for(vocab) if given == "plain" else BUILT_IN[given].source
        sources, shown = {DEFAULT: source}, given
    elif given is not None:
        shown = os.fspath(given)
        sources = _with_default(_given_templates(Path(given)), shown)
    else:
        file = CHAT_TEMPLATE if CHAT_TEMPLATE in definition.side_files else CONFIG
        shown = f"the chat template in the {file} of {definition.shown}"
        sources = _with_default(_own_templates(vocab), definition.shown)
    names_read = probe_within_limits(shown, names_read_by, sources, shown)
    for name in OWN_VARIABLES:
        if name in options:
            raise UsageError(f"--chat-option cannot set {name}", "tok sets it for each conversation.")
    variables = _token_variables(vocab) | dict(options)
    date = None
    if "date" in options:
        date = variables["date"] = _checked_date(options["date"])
    return ChatTemplate(sources, shown, names_read, special, variables, date, vocab.parse_special)


def keeping_template(vocab: Vocab, template: ChatTemplate) -> Vocab:
    """Return the vocabulary with this template as its own, and with no other."""
    definition = definition_of(vocab)
    side_files = with_templates(definition.side_files, template.sources, definition.shown)
    return vocab_of(replace(definition, side_files=side_files))


def template_flag(vocab: Vocab, template_hash: str, was_given: bool) -> str | None:
    """Return the --chat-template that a recipe's hash stands for, or None if the vocabulary came with it."""
    if not was_given and template_hash == digest(_own_templates(vocab)):
        return None
    names = {digest({DEFAULT: template.source}): name for name, template in BUILT_IN.items()}
    names[digest({DEFAULT: PLAIN_WITH_START})] = "plain"
    return names.get(template_hash, NOT_STORED)


def template_paths(given: Given) -> list[str]:
    """Return the paths of the files that --chat-template has tok read."""
    if given is None or given in BUILT_IN:
        return []
    return [os.fspath(path) for path in _files_of(Path(given)).values()]


def _plain_for(vocab: Vocab) -> str:
    definition = definition_of(vocab)
    if "eos" not in vocab.roles:
        raise UsageError(
            f"--chat-template plain needs an end token, and {definition.shown} names none",
            "Name one of its pieces with --eos TOKEN.",
        )
    has_start = "bos" in vocab.roles and (definition.own_start or "bos" in definition.file.framing)
    return PLAIN_WITH_START if has_start else PLAIN


def _require_markers(name: str, special: tuple[str, ...], shown: str) -> None:
    markers = BUILT_IN[name].markers
    missing = [marker for marker in markers if marker not in special]
    if missing:
        flags = " ".join(f"--reserved '{marker}'" for marker in markers)
        raise UsageError(
            f"--chat-template {name} needs the special token {missing[0]}, which {shown} lacks",
            f"Learn a vocabulary with `tok vocab {flags}`, or give a template that uses this one's tokens.",
        )


def _files_of(path: Path) -> dict[str, Path]:
    """Return the files that a path stands for, by the names that they would have in a model's folder."""
    if os.path.isdir(path):
        names = [name for name in (CONFIG, CHAT_TEMPLATE) if os.path.isfile(path / name)]
        return {name: path / name for name in (*names, *named_files_in(path))}
    named = named_files_in(path.parent) if path.name == CHAT_TEMPLATE else []
    return {CHAT_TEMPLATE: path} | {name: path.parent / name for name in named}


def _given_templates(path: Path) -> dict[str, str]:
    """Return the templates of a Jinja file, of a config, or of a model's folder."""
    files = {name: _read(file).encode() for name, file in _files_of(path).items()}
    if path.suffix == ".json" and not path.is_dir():
        config = object_in({path.name: files[CHAT_TEMPLATE]}, path.name, str(path.parent))
        return _for_training(templates_in_config(config))
    return _for_training(templates_of(files, str(path)))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"--chat-template: cannot read {str(path)[:200]}: {reason}", GIVE_ONE) from None


def _own_templates(vocab: Vocab) -> dict[str, str]:
    return _for_training(templates_of(definition_of(vocab).side_files, definition_of(vocab).shown))


def _for_training(templates: Mapping[str, str]) -> dict[str, str]:
    """Return those of the named templates that a record can get."""
    return {name: templates[name] for name in (DEFAULT, WITH_TOOLS) if name in templates}


def _with_default(sources: dict[str, str], owner: str) -> dict[str, str]:
    """Return the templates, or raise if there is none for a record without tools."""
    if DEFAULT not in sources:
        other = f" but the one named {WITH_TOOLS}" if sources else ""
        raise UsageError(f"{owner} has no chat template{other}", GIVE_ONE)
    return sources


def _token_variables(vocab: Vocab) -> dict[str, Any]:
    """Return `bos_token` and the other variables that name a token.

    The settings name some that have no role in tok, because no document is framed with them.
    """
    variables = {}
    for key, value in settings_of(definition_of(vocab).side_files, definition_of(vocab).shown).items():
        piece = content_of(value)
        if key.endswith("_token") and piece is not None:
            variables[key] = piece
    return variables | {f"{role}_token": piece for role, piece in vocab.roles.items()}


def _checked_date(value: object) -> str:
    try:
        return datetime.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise UsageError(f"--chat-option date cannot be {value!r}", "Give it as YYYY-MM-DD.") from None


def parse_option(text: str) -> tuple[str, Any]:
    """Return the key and the value of KEY=VALUE. The value is read as JSON if it can be, and else as text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip().isidentifier():
        raise UsageError(
            f"--chat-option cannot be {text!r}", "Give KEY=VALUE, such as enable_thinking=false."
        )
    word = value.strip().lower()
    is_boolean = word in ("true", "false")  # in any letter case: as text, "False" would be true to a template
    try:
        return key.strip(), msgspec.json.decode(word if is_boolean else value)
    except msgspec.DecodeError:
        return key.strip(), value
