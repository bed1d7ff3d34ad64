"""The files that `transformers` keeps beside a vocabulary.

Their bytes come in by name, and one dict of settings goes out, merged as `AutoTokenizer` merges them.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from tok.base.errors import TokError

CONFIG = "tokenizer_config.json"
SPECIAL_TOKENS = "special_tokens_map.json"
ADDED_TOKENS = "added_tokens.json"
CHAT_TEMPLATE = "chat_template.jinja"
MERGES = "merges.txt"
MODEL_CONFIG = "config.json"
MAIN_FILES = ("tokenizer.json", "vocab.txt", "vocab.json")  # in order of preference
SIDE_FILES = (CONFIG, SPECIAL_TOKENS, ADDED_TOKENS, CHAT_TEMPLATE)
LISTED_TOKENS = "added_tokens_decoder"  # a config that has this key supersedes the two files of tokens


def object_in(files: Mapping[str, bytes], name: str, place: str) -> dict[str, Any]:
    """Return the JSON object in one of the files, or an empty one if it is absent. Errors name `place`."""
    try:
        return msgspec.json.decode(files.get(name, b"{}"), type=dict[str, Any])
    except ValueError as error:
        raise TokError(f"{name} of {place}: {error}", "Mend or remove the file.") from error


def settings_of(files: Mapping[str, bytes], place: str) -> dict[str, Any]:
    """Return the config's settings, overruled by special_tokens_map.json where that file still counts."""
    config = object_in(files, CONFIG, place)
    return config if LISTED_TOKENS in config else config | object_in(files, SPECIAL_TOKENS, place)
