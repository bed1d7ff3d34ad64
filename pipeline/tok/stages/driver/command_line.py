"""The words of the command that would make a folder again, for the advice that a stale folder gives.

Paths are made absolute, and the output is left out. So the advice can be spelled for wherever the user and the folders
are by then.
"""

import glob
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from tok.base.options import Options, flags_for
from tok.base.secrets import public
from tok.corpus.sources.cleaned import is_cleaned_name
from tok.corpus.sources.discovery import as_paths
from tok.storage.places import absolute_path, is_url, local_path
from tok.vocab.vocabulary import Vocab, definition_of

NOT_REPEATED = ("out", "progress", "force", "part", "ray", "workers")
CORPORA = ("corpus", "validation", "test")  # options in which a list of strings is texts
# These may be paths.
PATHS = (*CORPORA, "inputs", "shards", "after", "exclude", "block_urls", "vocab", "chat_template", "removed")
PATHS_BEFORE_A_COLON = ("classify", "apply")  # as in NAME=MODEL:LABEL and FILE.py:FUNCTION
DEFAULT_PATHS = ("shards", "vocab")  # their defaults depend on the working folder
MOST_WORDS = 40


def command_line(options: Options) -> list[str] | None:
    """Return the words that give a command these options, or None if they hold what a command line cannot."""
    words, flagged = [], {}
    for keyword in options.declared:
        given = getattr(options, keyword)
        is_wanted = keyword in options.given or keyword in DEFAULT_PATHS
        if not is_wanted or keyword in NOT_REPEATED or given is None:
            continue
        value = _plain(as_paths(given) if keyword in CORPORA else given, keyword)
        if value is None:
            return None
        if keyword in (*PATHS, *PATHS_BEFORE_A_COLON, "field"):
            value = (
                [_absolute(one, keyword) for one in value]
                if isinstance(value, list)
                else _absolute(value, keyword)
            )
        if options.declared[keyword].flags:
            flagged[keyword] = value
        else:
            words += value if isinstance(value, list) else [value]
    templates = flagged.pop("compose", [])
    words = [*words, *flags_for(type(options), flagged)]
    for template in templates:
        # As a word of its own, `text=/{a}` would be taken for a path when the advice is spelled.
        words += [f"--compose={template}"] if "=/" in template else ["--compose", template]
    # A cleaned file's name changes with its content, so a command that names one would not work again.
    if len(words) > MOST_WORDS or any(is_cleaned_name(os.path.basename(word)) for word in words):
        return None
    if any(public(template) != template for template in templates):
        return None  # a URL in it would lose its query, and the command would make other text
    return list(map(public, words))


def _plain(value: Any, keyword: str) -> Any:
    """Return an option's value as a string, a number or a list of strings, or None if it is some other object."""
    if isinstance(value, Vocab):
        return definition_of(value).origin or None
    if isinstance(value, str | int | float | os.PathLike):
        return os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, Mapping):
        spelled = {
            key: _plain(one, keyword) if keyword in ("vocab", "classify") else json.dumps(one, default=str)
            for key, one in value.items()
        }
        return None if None in spelled.values() else [f"{key}={one}" for key, one in spelled.items()]
    if not isinstance(value, list | tuple):
        return None
    items = [_plain(item, keyword) for item in value]
    return None if None in items else list(map(str, items))


def _absolute(value: Any, keyword: str) -> Any:
    """Return a value with its path made absolute, also after `NAME=`. A model's name or a URL stays as it is."""
    if not isinstance(value, str) or is_url(value):
        return value
    if keyword in PATHS_BEFORE_A_COLON and (colon := re.search(":(?!//)", value)):
        return _absolute(value[: colon.start()], keyword) + value[colon.start() :]
    name, equals, paired = value.partition("=")
    whole = [] if keyword == "field" else [("", value)]
    for prefix, path in [*whole, *([(f"{name}=", paired)] if equals and not is_url(paired) else [])]:
        path = local_path(path)
        if keyword == "removed" or os.path.lexists(path):
            return prefix + absolute_path(path)
        if next(glob.iglob(path, recursive=True), None):
            return prefix + os.path.normpath(os.path.join(glob.escape(os.getcwd()), path))
    return value
