"""The names of a cleaned corpus's files.

They must sort in the input's order, and should stay as they are when another input is added. So a name is made from
that of its first input, and not from its position. A number stands before that, and goes up only where the inputs'
names do not rise.
"""

import re
from collections.abc import Iterator, Sequence

from tok.corpus.selection.splits import NAMES_SPLIT
from tok.corpus.sources.source import Source

LONGEST_KEY = 80


def stems_of(prefix: str, sources: Sequence[Source]) -> Iterator[str]:
    """Yield the start of the names of each job's files, given the first source of each job of one split."""
    series, last_key, number = 0, None, 0
    for source in sources:
        key = _key_of(source)
        number = number + 1 if key == last_key else 0
        if last_key is not None and key != last_key and not _sorts_after(key, last_key):
            series += 1
        last_key = key
        yield f"{prefix}-{series:06}-{key}-{number:06}"


def _key_of(source: Source) -> str:
    """Return the letters and digits of a file's name, without its suffixes or any word that would name a split."""
    stem = source.name.rpartition("/")[2].lower()
    for _ in range(bool(source.suffix) + source.is_compressed):
        stem = stem.rpartition(".")[0] or stem
    key = re.sub(r"[^a-z0-9]", "", stem)[:LONGEST_KEY]
    while NAMES_SPLIT.search(key):
        key = NAMES_SPLIT.sub("", key)
    return key


def _sorts_after(key: str, last: str) -> bool:
    """Return whether all names with this key come later, also where a shell's locale passes over the hyphens."""
    if key.startswith(last):
        return key[len(last)] != "0"  # the names with the shorter key go on with a number's leading zeros
    return key > last
