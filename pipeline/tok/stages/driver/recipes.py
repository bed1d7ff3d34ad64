"""A folder's recipe in the user's terms: the options that would make it.

A manifest stores its recipe in the form that the jobs use, nested and in bytes. This turns that back into the
keywords of the command's `Options` class.
"""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from tok.corpus.conditions import Condition

GROUPS = ("reading", "import", "names")  # parts of a recipe whose keys are options in their own right
KEYWORDS = {
    "fields": "field",
    "file_bytes": "file_size",
    "from": "from_",
    "memory_bytes": "memory",
    "reserved": "reserved_tokens",
    "shard_bytes": "shard_size",
}
NOT_STORED = "..."  # stands for a path of which the recipe holds only a hash


def recipe_keywords(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recipe's values by the keywords of their options. Values that no option sets keep their keys."""
    keywords: dict[str, Any] = {}
    for key, value in recipe.items():
        if key in GROUPS:
            keywords |= recipe_keywords(value)
        elif key == "chat":
            keywords |= _chat_keywords(value)
        elif key == "where":
            keywords[key] = [str(condition) for condition in msgspec.convert(value, list[Condition])]
        elif key == "exclude" and value:
            keywords |= {"exclude": NOT_STORED, "ngram": value["ngram"]}
        elif key == "normalizer":
            keywords["cased"] = not value["lowercase"]
            if value["strip_accents"] != value["lowercase"]:
                keywords["strip_accents"] = value["strip_accents"]
        elif key == "columns":
            keywords["field"] = value[0]  # the others were found by their names
        else:
            keywords[KEYWORDS.get(key, key)] = value
    return keywords


def _chat_keywords(chat: Mapping[str, Any]) -> dict[str, Any]:
    variables = chat["options"] | ({"date": chat["date"]} if chat["date"] else {})
    return {
        "chat": True,
        "template": chat["template"],
        "chat_option": [
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in variables.items()
        ],
        "train_on": chat["train_on"],
        "field": chat["field"],
    }
