"""Parsing a block of JSON Lines that has kept columns or words, without a Python object for each value.

The core checks the records and picks the members at their top. Only a kept column's distinct values are parsed here.
"""

import msgspec

from tok import _native
from tok._native import Texts
from tok.base.arrays import Int64s
from tok.corpus.formats.lines import Lines
from tok.corpus.kept import KeptValues
from tok.corpus.options import Reading
from tok.corpus.parsing import parsed_at_once
from tok.corpus.records import Parsed, WordLists


def parse_members(lines: Lines, indices: Int64s, keys: list[str], reading: Reading) -> Parsed | None:
    """Return those lines' values under the keys, which are those of the fields and then of the kept columns.

    All other keys are given as unread. The result is None unless each line is a good record.
    """
    found = _native.pick_members(
        lines.data, lines.starts[indices], lines.ends[indices], Texts.from_strings(keys)
    )
    if found is None:
        return None
    members, other_keys = found
    fields, kept = members[: len(reading.names)], []
    wanted_lists = len(indices) if reading.words else 0
    if any(strings < len(items) or lists != wanted_lists for items, _, strings, lists in fields):
        return None
    for name, (items, lengths, strings, lists) in zip(reading.keep, members[len(fields) :], strict=True):
        if 0 < strings < len(items) or (name == reading.tags and lists < len(indices)):
            return None
        distinct, codes = items.distinct()
        try:
            values = (
                distinct.strings() if strings else msgspec.json.decode(f"[{','.join(distinct.strings())}]")
            )
        except msgspec.DecodeError:  # a number that is out of range
            return None
        kept.append(KeptValues(values, codes, lengths if lists else None))
    texts = WordLists(*fields[0][:2]) if reading.words else [items for items, *_ in fields]
    parsed = parsed_at_once(indices, texts, kept, reading)
    return parsed and parsed._replace(unread=other_keys.strings())
