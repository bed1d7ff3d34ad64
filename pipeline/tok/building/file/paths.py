"""The paths in a build's settings: as a stage must get them, and as others may see them.

The file gives them from its own folder. A path may stand within a value, as in `NAME=FILE` or `FILE.py:FUNCTION`, and
some values are a path or else a name on the model hub.
"""

import glob
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from tok.base.secrets import public
from tok.storage.places import is_url, local_path, publishable_path, shown
from tok.vocab.hub_names import is_model_name

CORPORA = ("input", "validation", "test", "exclude", "block_urls", "field")  # these may be patterns
PLAIN_PATHS = ("after", "removed", "out", "apply")
PATHS_OR_NAMES = ("vocab", "extend", "prune", "chat_template", "classify")
NAMED = ("field", "validation", "test", "classify", "vocab")  # as in NAME=PATH


def resolved(settings: Mapping[str, Any], base: str) -> dict[str, Any]:
    """Return the settings with their paths as they are found from the working folder."""

    def resolve(keyword: str, path: str) -> str:
        if not base or is_url(path) or os.path.isabs(local_path(path)):
            return path
        joined = os.path.join(base, path)
        if keyword in PATHS_OR_NAMES:
            model = path.partition(":")[0]
            is_name = is_model_name(model) and not model.endswith((".bin", ".ftz"))
            return path if is_name and not os.path.lexists(os.path.join(base, model)) else joined
        if keyword in CORPORA and glob.has_magic(path) and not os.path.lexists(joined):
            return os.path.join(glob.escape(base), path)
        return joined

    return _with_paths(settings, resolve)


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    return _with_paths(settings, lambda keyword, path: public(shown(path)))


def publishable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings without any secret, and with only the last name of each absolute path."""
    return _with_paths(settings, lambda keyword, path: publishable_path(path))


def _with_paths(settings: Mapping[str, Any], change: Callable[[str, str], str]) -> dict[str, Any]:
    """Return settings, by key or by keyword, in which each path has been through `change(keyword, path)`."""

    def changed(keyword: str, value: Any, may_have_name: bool) -> Any:
        if isinstance(value, Mapping):
            return {name: changed(keyword, one, False) for name, one in value.items()}
        if isinstance(value, list | tuple):
            return [changed(keyword, one, may_have_name) for one in value]
        if not isinstance(value, str):
            return value
        name = re.match(r"[^=/]+=\s*", value) if may_have_name else None
        if name is None and keyword == "field":
            return value
        prefix = name[0] if name else ""
        return prefix + change(keyword, value[len(prefix) :])

    result = dict(settings)
    for key, value in settings.items():
        keyword = key.lower().replace("-", "_")
        if keyword in (*CORPORA, *PLAIN_PATHS, *PATHS_OR_NAMES):
            is_paired = keyword not in ("validation", "test") or _has_pairs(settings)
            result[key] = changed(keyword, value, keyword in NAMED and is_paired)
    return result


def _has_pairs(settings: Mapping[str, Any]) -> bool:
    return any("=" in str(value) for key, value in settings.items() if key.lower() == "field")
