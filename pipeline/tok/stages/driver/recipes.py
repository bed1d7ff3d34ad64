"""A folder's recipe in the user's terms, and the refusal of a run whose recipe is another.

A manifest stores its recipe in the form that the jobs use, nested and in bytes. This turns that back into the
keywords of the command's `Options` class, so that a difference can be named by its flag.
"""

import json
import shlex
from collections.abc import Mapping
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.options import Options, flags_for
from tok.corpus.compositions import Composition
from tok.corpus.conditions import Condition
from tok.storage.folders.folder import Folder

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
# How a refusal names a difference that no flag's value shows.
UNFLAGGED = {
    "template": "another chat template",
    "exclude": "other texts to exclude",
    "after": "other folders in --after, or one of them has changed since",
    "block_urls_content": "other domains in the list of --block-urls",
    "classify_content": "another model under the same name in --classify",
    "apply_content": "other code for --apply",
    "resiliparse": "another version of Resiliparse, or only one of the two runs reads web pages",
    "holdout_by": "an earlier rule for --holdout",
    "paired": "another number of paired files",
    "sides": "other names for the paired files",
    "rules": "an earlier way of reading conversations",
    "conversations": "another layout of records",
    "start": "another start token",
    "end": "another end token",
}


def as_stored(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Return a recipe as a manifest gives it back, in JSON's own types, so that it can be compared with one."""
    return msgspec.json.decode(msgspec.json.encode(recipe), type=dict[str, Any])


def recipe_refusal(
    folder: Folder, options: type[Options], old: Mapping[str, Any], new: Mapping[str, Any]
) -> TokError | None:
    """Return the error for a run whose recipe is not the folder's, or None if they are the same."""
    if old == new:
        return None
    before, now = recipe_keywords(old), recipe_keywords(new)
    differing = _differing_keys(before, now)
    if flags_for(options, before) == flags_for(options, now):  # no flag would give the old recipe
        key, *_ = differing or _differing_keys(old, new)
        return folder.refusal(f"it was made with {UNFLAGGED.get(key, f'another {key} setting')}")
    flagged = [options.declared[keyword] for keyword in differing if keyword in options.declared]
    old_flags, new_flags = (
        shlex.join(word for option in flagged for word in option.words_for(keywords.get(option.keyword)))
        for keywords in (before, now)
    )
    if not old_flags:
        return folder.refusal(f"it was made without {new_flags}")
    instead = f", not {new_flags}" if new_flags else ""
    return folder.refusal(f"it was made with {old_flags}{instead}", keep=old_flags)


def _differing_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]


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
        elif key == "compose":
            keywords[key] = [str(composition) for composition in msgspec.convert(value, list[Composition])]
        elif key == "exclude" and value:
            keywords |= {"exclude": NOT_STORED, "ngram": value["ngram"]}
        elif key == "after":
            keywords[key] = NOT_STORED
        elif key == "normalizer":
            keywords["cased"] = not value["lowercase"]
            keywords["strip_accents"] = value["strip_accents"] or None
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
        **{key: chat[key] for key in ("ignore", "rules") if key in chat},
    }
