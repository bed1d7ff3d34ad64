"""The chat templates among a vocabulary's side files.

The files' bytes come in by name, and the templates' Jinja sources go out by name. A model keeps them either in
files of their own or in its config, and the files overrule the config, as they do in `transformers`.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tok.storage.store import TEMPLATES
from tok.vocab.files.side_files import CHAT_TEMPLATE, CONFIG, object_in

DEFAULT = "default"
CONFIG_KEY = "chat_template"
# It takes only names that are safe to store.
NAMED_FILE = re.compile(rf"{TEMPLATES}/([\w-][\w.-]{{0,99}})\.jinja", re.ASCII)


def template_file(name: str) -> str:
    """Return the file in which `transformers` keeps the template of that name."""
    return CHAT_TEMPLATE if name == DEFAULT else f"{TEMPLATES}/{name}.jinja"


def is_template_file(file: str) -> bool:
    return file == CHAT_TEMPLATE or NAMED_FILE.fullmatch(file) is not None


def named_files_in(folder: Path) -> list[str]:
    """Return the files of a model's folder that hold named templates, as paths from that folder."""
    files = (f"{TEMPLATES}/{path.name}" for path in (folder / TEMPLATES).glob("*.jinja") if path.is_file())
    return sorted(filter(NAMED_FILE.fullmatch, files))


def templates_of(files: Mapping[str, bytes], place: str) -> dict[str, str]:
    """Return the templates by name. Errors name `place`.

    If the files have only named ones, the default is the config's, though `transformers` then has none.
    """
    templates = {DEFAULT: _text(files[CHAT_TEMPLATE])} if CHAT_TEMPLATE in files else {}
    for file, data in files.items():
        if named := NAMED_FILE.fullmatch(file):
            templates[named[1]] = _text(data)
    if DEFAULT in templates:
        return templates
    in_config = templates_in_config(object_in(files, CONFIG, place))
    if not templates:
        return in_config
    return {DEFAULT: in_config[DEFAULT], **templates} if DEFAULT in in_config else templates


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def templates_in_config(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the templates of a tokenizer_config.json by name. It holds one, or a list or object of named ones."""
    found = config.get(CONFIG_KEY)
    if isinstance(found, list):
        named = {str(entry.get("name")): entry.get("template") for entry in found if isinstance(entry, dict)}
    else:
        named = found if isinstance(found, dict) else {DEFAULT: found}
    return {name: str(source) for name, source in named.items() if source}


def with_templates(files: Mapping[str, bytes], templates: Mapping[str, str], place: str) -> dict[str, bytes]:
    """Return the side files with these templates, each in a file of its own, and with no others anywhere."""
    kept = {file: data for file, data in files.items() if not is_template_file(file)}
    config = object_in(files, CONFIG, place)
    if CONFIG_KEY in config:
        del config[CONFIG_KEY]
        kept[CONFIG] = msgspec.json.format(msgspec.json.encode(config)) + b"\n"
    return kept | {template_file(name): source.encode() for name, source in templates.items()}
