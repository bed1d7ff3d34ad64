"""Naming the columns of a CoNLL file that has no header.

The first values of each column go in, and the names that the hub's data sets use come out. A name such as `ner_tags`
is given only where one column can be meant. Every other column is named by its number.
"""

import collections
import enum
import re
from collections.abc import Sequence

WORDS = "tokens"
CONLL_U = ("id", WORDS, "lemmas", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
CONLL_2003 = (WORDS, "pos_tags", "chunk_tags", "ner_tags")
SPAN_TAG = re.compile(r"[OBIESLUM]|[BIESLUM][-_].+|.+[-_][BI]")
PHRASE_TAG = re.compile(r"[BIESLU]-(?:[NVP][PC]|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP)")
USUAL_PARTS_OF_SPEECH = frozenset({"NOUN", "VERB", "PUNCT", "NN", "NNP", "NNS", "DT", "NC"})
FILLERS = frozenset({"", "_", "-", "-X-"})
NEARLY_ALL = 0.9


class _Kind(enum.Enum):
    """What a column holds."""

    ENTITIES = enum.auto()
    OUTSIDE = enum.auto()  # nothing but O
    PHRASES = enum.auto()
    LEMMAS = enum.auto()
    FILLER = enum.auto()
    OTHER = enum.auto()


def nearly_all(pattern: re.Pattern[str], values: Sequence[str]) -> bool:
    """Tell whether the values match, but for a few that may lie on bad lines."""
    counts = collections.Counter(values)
    matching = sum(count for value, count in counts.items() if pattern.fullmatch(value))
    return matching >= NEARLY_ALL * len(values)


def numbered(index: int) -> str:
    return f"column_{index + 1}"


def column_names(columns: Sequence[Sequence[str]], is_numbered: bool) -> tuple[str, ...]:
    """Return a name for each column. With `is_numbered`, the first numbers the words and the second has them."""
    if [nearly_all(SPAN_TAG, values) for values in columns] == [True, False]:
        return "ner_tags", WORDS  # MIT's corpora of queries
    names = ["id", WORDS] if is_numbered else [WORDS]
    words, rest = columns[len(names) - 1], columns[len(names) :]
    kinds = [_kind_of(values, words) for values in rest]
    if is_numbered and len(columns) == len(CONLL_U) and kinds[0] not in (_Kind.ENTITIES, _Kind.OUTSIDE):
        return CONLL_U
    if not is_numbered and _is_conll_2003(kinds):
        return CONLL_2003
    known = _tag_columns(kinds, is_numbered)
    others = [index for index, kind in enumerate(kinds) if kind is _Kind.OTHER]
    comes_before_tags = len(others) == 1 and others[0] + 1 in known
    parts_of_speech = [
        index for index in others if comes_before_tags or USUAL_PARTS_OF_SPEECH & set(rest[index])
    ]
    if len(parts_of_speech) == 1:
        known[parts_of_speech[0]] = "pos_tags"
    if kinds.count(_Kind.LEMMAS) == 1:
        known[kinds.index(_Kind.LEMMAS)] = "lemmas"
    if len(rest) == 1:
        known.setdefault(0, "tags")
    return (*names, *(known.get(index, numbered(len(names) + index)) for index in range(len(rest))))


def _is_conll_2003(kinds: list[_Kind]) -> bool:
    """Tell whether these are its three columns of tags. Tools that write the format fill the first two with anything."""
    return (
        len(kinds) == 3
        and kinds[0] in (_Kind.OTHER, _Kind.FILLER, _Kind.OUTSIDE)
        and kinds[1] in (_Kind.PHRASES, _Kind.FILLER, _Kind.OUTSIDE)
        and kinds[2] in (_Kind.ENTITIES, _Kind.OUTSIDE)
    )


def _tag_columns(kinds: list[_Kind], is_numbered: bool) -> dict[int, str]:
    """Return the names of the columns that mark phrases and entities, by their indices in `kinds`."""
    if is_numbered and kinds in ([_Kind.ENTITIES, _Kind.ENTITIES], [_Kind.ENTITIES, _Kind.OUTSIDE]):
        return {0: "ner_tags", 1: "nested_ner_tags"}  # GermEval
    entities = _Kind.ENTITIES if _Kind.ENTITIES in kinds else _Kind.OUTSIDE
    names = {entities: "ner_tags", _Kind.PHRASES: "chunk_tags"}
    return {kinds.index(kind): name for kind, name in names.items() if kinds.count(kind) == 1}


def _kind_of(values: Sequence[str], words: Sequence[str]) -> _Kind:
    inside = [value for value in values if value != "O"]
    if not inside:
        return _Kind.OUTSIDE
    if FILLERS.issuperset(values):
        return _Kind.FILLER
    if 2 * sum(bool(PHRASE_TAG.fullmatch(value)) for value in inside) > len(inside):
        return _Kind.PHRASES
    # Some files write PER with no B- or I-.
    if nearly_all(SPAN_TAG, values) or 2 * len(inside) <= len(values):
        return _Kind.ENTITIES
    alike = sum(
        word.isalpha() and word.lower() == value.lower() for word, value in zip(words, values, strict=True)
    )
    return _Kind.LEMMAS if 4 * alike > len(values) else _Kind.OTHER
