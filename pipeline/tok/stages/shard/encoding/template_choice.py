"""Choosing the chat template: the vocabulary's own, one from a file, or ChatML.

A vocabulary and the user's options go in, and a `ChatTemplate` comes out. It carries the variables and the
special tokens as plain values, so the code that renders it needs no vocabulary.
"""

import datetime
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tok.base.errors import UsageError
from tok.base.hashing import digest
from tok.chat.templates.limits import probe_within_limits
from tok.chat.templates.template import DEFAULT, WITH_TOOLS, ChatTemplate, names_read_by
from tok.stages.driver.recipes import NOT_STORED
from tok.vocab.files.side_files import CHAT_TEMPLATE, CONFIG, object_in, settings_of
from tok.vocab.roles import content_of
from tok.vocab.vocabulary import Vocab, definition_of

CHATML_MARKERS = ("<|im_start|>", "<|im_end|>")
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
OWN_VARIABLES = ("messages", "add_generation_prompt")
GIVE_ONE = "Give one with --chat-template FILE, or --chat-template chatml."


def find_template(
    vocab: Vocab, given: str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> ChatTemplate:
    """Return the template that --chat-template names, or else the vocabulary's own, with its variables."""
    definition = definition_of(vocab)
    special = tuple(token.content for token in definition.file.specials)
    if given == "chatml":
        _require_chatml_markers(special, definition.shown)
        sources, shown = {DEFAULT: CHATML}, "chatml"
    elif given is not None:
        sources, shown = _from_file(Path(given)), os.fspath(given)
    else:
        sources, shown = _own_templates(vocab)
        if DEFAULT not in sources:
            raise UsageError(f"{definition.shown} has no chat template", GIVE_ONE)
    names_read = probe_within_limits(shown, names_read_by, sources, shown)
    for name in OWN_VARIABLES:
        if name in options:
            raise UsageError(f"--chat-option cannot set {name}", "tok sets it for each conversation.")
    variables = _token_variables(vocab) | dict(options)
    date = None
    if "date" in options:
        date = variables["date"] = _checked_date(options["date"])
    return ChatTemplate(sources, shown, names_read, special, variables, date, vocab.parse_special)


def template_flag(vocab: Vocab, template_hash: str) -> str | None:
    """Return the --chat-template that a recipe's hash stands for; None if it is the vocabulary's own."""
    if template_hash == digest(_own_templates(vocab)[0]):
        return None
    return "chatml" if template_hash == digest({DEFAULT: CHATML}) else NOT_STORED


def _require_chatml_markers(special: tuple[str, ...], shown: str) -> None:
    missing = [marker for marker in CHATML_MARKERS if marker not in special]
    if missing:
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


def _own_templates(vocab: Vocab) -> tuple[dict[str, str], str]:
    """Return the vocabulary's own templates by name, and what error messages call them."""
    files, owner = definition_of(vocab).side_files, definition_of(vocab).shown
    if CHAT_TEMPLATE in files:
        file, sources = CHAT_TEMPLATE, {DEFAULT: files[CHAT_TEMPLATE].decode("utf-8-sig", "replace")}
    else:
        file, sources = CONFIG, _from_config(settings_of(files, owner))
    return sources, f"the chat template in the {file} of {owner}"


def _from_config(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the templates of a tokenizer_config.json by name. It holds one, or a list or object of named ones."""
    found = config.get("chat_template")
    if isinstance(found, list):
        named = {entry.get("name"): entry.get("template") for entry in found if isinstance(entry, dict)}
    else:
        named = found if isinstance(found, dict) else {DEFAULT: found}
    return {name: str(named[name]) for name in (DEFAULT, WITH_TOOLS) if named.get(name)}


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
