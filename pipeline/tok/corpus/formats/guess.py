"""Choosing the text when no field is named `text` and --field is not given.

The only text field is taken, unless a file's first records show that it is not their text. Every format's reader
comes here, so they all choose alike.
"""

import collections
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tok.base.errors import TokError
from tok.corpus.fields import FieldPath, dotted, listed
from tok.corpus.options import DEFAULT_FIELD, WORDS_FIELDS

SAMPLE_RECORDS = 16
SHARE_ALIKE = 0.8  # of the values, for a field to be judged by their look
MONTHS_AND_DAYS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
DATE_PART = rf"[-\d\s/.,:+]|(?<=\d)(?:T|Z|st|nd|rd|th)|[ap]m|utc|gmt|(?:{MONTHS_AND_DAYS})[a-z]{{0,6}}\b"
NOT_TEXT = {  # compiled only where a field must be guessed, to spare the start
    "URLs": r"(?i)(?:[a-z][a-z\d+]*://|www\.)\S+",
    "dates or numbers": rf"(?i)(?=.*\d)(?:{DATE_PART}){{1,40}}+",
    "ids": r"(?a)(?=.*[\d_/@])<?[\w.:/#@+-]{1,200}>?",
}
NAMES_NO_TEXT = r"(?i)(.*[_ .-])?(id|uuid|guid|url|uri|date|timestamp|version|label|hash)|.*_at"
NAMES_RECORDS = r"(?i)rows|data|records|items|examples|documents|results|texts|sentences"
CONVERSATIONS = (
    {"messages"},
    {"conversations"},
    {"chosen", "rejected"},
    {"prompt", "completion"},
    {"instruction", "output"},
)


def guess_field(
    shown: str,
    candidates: Sequence[FieldPath],
    sample: Sequence[Any],
    names: Sequence[str],
    is_json: bool = False,
) -> FieldPath:
    """Return the only candidate, or refuse if there are several, or if it does not seem to hold the text.

    `sample` has the first records, and `names` all that --field could be given.
    """
    sizes = _text_sizes(sample)
    reason = _objection(candidates[0], sample, sizes) if len(candidates) == 1 else "no single text field"
    if reason is None:
        return candidates[0]
    in_lists = [dotted(path) for path, _ in sizes.most_common() if 0 in path]
    raise TokError(
        f"{shown} has no field named {DEFAULT_FIELD!r}, and {reason}; "
        f"its fields are {listed(list(dict.fromkeys([*names, *in_lists])))}",
        other_way_in(sample, names, is_json) or "Choose one with --field.",
    )


def other_way_in(sample: Sequence[Any], names: Sequence[str], is_json: bool) -> str | None:
    """Return advice if the records are conversations or lists of words, or wrap other records."""
    folded = {str(name).strip().casefold() for name in names}
    if any(fields <= folded for fields in CONVERSATIONS):
        return (
            "If these are conversations, pass --chat to `tok shard`; otherwise choose a field with --field."
        )
    sizes = _text_sizes(sample)
    if any(path[1:] == (0,) and str(path[0]).casefold() in WORDS_FIELDS for path in sizes):
        return "For a list of words, pass --words, or --tags NAME to `tok shard`; otherwise choose a --field."
    largest = _wrapped_texts(sample, sizes) or next((path for path, _ in sizes.most_common(1)), ())
    if is_json and 0 in largest[1:]:
        array = dotted(largest[: largest.index(0)])
        return f"If the records are the elements of {array!r}, pass --records {array}; otherwise choose a --field."
    return None


def _wrapped_texts(sample: Sequence[Any], sizes: collections.Counter[FieldPath]) -> FieldPath | None:
    """Return the path of texts in a list that looks like the file's records, however short they are."""
    for path, _ in sizes.most_common():
        if 0 not in path[1:]:
            continue
        array, in_element = path[path.index(0) - 1], path[path.index(0) + 1 :]
        has_text_field = [str(key).casefold() for key in in_element] == [DEFAULT_FIELD]
        if has_text_field or (in_element and len(sample) == 1) or re.fullmatch(NAMES_RECORDS, str(array)):
            return path
    return None


def _objection(path: FieldPath, sample: Sequence[Any], sizes: collections.Counter[FieldPath]) -> str | None:
    """Return the reason why that field does not seem to hold the text, if there is one."""
    name = dotted(path)
    in_lists = collections.Counter({other: size for other, size in sizes.items() if 0 in other})
    if in_lists.total() > sizes[path]:
        return f"most of its text lies in {dotted(in_lists.most_common(1)[0][0])!r}, not in {name!r}"
    if wrapped := _wrapped_texts(sample, sizes):
        return f"its text may lie in {dotted(wrapped)!r}, not in {name!r}"
    texts = [text for record in sample for at, text in _texts(record) if at == path]
    values = [_start_of(text) for text in texts if text.strip()]
    for kind, pattern in NOT_TEXT.items():
        alike = [value for value in values if re.fullmatch(pattern, value)]
        if alike and len(alike) >= SHARE_ALIKE * len(values):
            return f"{name!r} seems to hold {kind}, such as {alike[0][:60]!r}"
    if re.fullmatch(NAMES_NO_TEXT, name.strip()) and not any(" " in value for value in values):
        return f"{name!r} does not seem to hold its text"
    return None


def _start_of(text: str | bytes) -> str:
    start = text[:1000]
    return (start if isinstance(start, str) else start.decode(errors="replace")).strip()


def _text_sizes(sample: Sequence[Any]) -> collections.Counter[FieldPath]:
    sizes: collections.Counter[FieldPath] = collections.Counter()
    for record in sample:
        for path, text in _texts(record):
            sizes[path] += len(text)
    return sizes


def _texts(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str | bytes]]:
    """Yield every string with its path, in which 0 stands for any element of a list."""
    if isinstance(value, str | bytes):
        yield path, value
    elif len(path) > 8:
        return
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, (*path, str(key)))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner, (*path, 0))
