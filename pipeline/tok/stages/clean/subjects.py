"""What `tok clean` measures of a record and compares with others, which is called its subject.

Parsed records go in, and their subjects come out. `ComparedText` is the one interface, with a record's fields and
conversations behind it, so the rest of the stage sees only texts and signatures.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from tok import _native
from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.corpus.records import Fault, Parsed

BETWEEN_PARTS = "\x1f"  # joins the fields or the messages of a record
QUOTE_CHARACTERS = 80


class Quote(NamedTuple):
    """The start of a text, and the length of all of it."""

    start: str
    characters: int


@dataclass(frozen=True)
class Subjects:
    """The subjects of a block of records. Of plain text, one text serves every purpose."""

    indices: Int64s  # of the records that have one
    texts: Texts  # which are measured and quoted
    faults: Sequence[Fault]  # of the records that could not be parsed, or make no sense
    joints: Int64s | int = 0  # the characters in each text that only stand between its parts
    unread: Collection[str] = ()  # the fields that are not compared, where the user did not choose the fields

    def sizes(self) -> Int64s:
        return self.texts.sizes() - self.joints

    def characters(self) -> Int64s:
        return self.texts.characters() - self.joints

    def text_at(self, place: int) -> str:
        """Return one text as a person would read it."""
        return self.texts.take(np.array([place])).strings()[0].replace(BETWEEN_PARTS, "\n")

    def quote(self, place: int) -> Quote:
        return Quote(self.text_at(place)[: 10 * QUOTE_CHARACTERS], int(self.characters()[place]))

    def take(self, chosen: Int64s) -> Self:
        """Return the subjects at those places."""
        joints = self.joints if isinstance(self.joints, int) else self.joints[chosen]
        return replace(self, indices=self.indices[chosen], texts=self.texts.take(chosen), joints=joints)

    def identities(self) -> Texts:
        """Return the texts that are equal if two records are exact duplicates."""
        return self.texts

    def signatures(self) -> Array:
        """Return the MinHash values, most of which are equal if two records are near duplicates."""
        return _native.min_hashes(self.texts)

    def searched(self) -> Texts:
        """Return the texts in which the excluded items are looked for."""
        return self.texts


class ComparedText(Protocol):
    """A way to find the subject of one kind of record. It pickles, so that jobs can carry it."""

    def of(self, parsed: Parsed) -> Subjects:
        """Return the subjects of those records."""

    def recipe(self) -> dict[str, Any]:
        """Return the entries that it adds to the folder's recipe."""


class FieldsText:
    """Records are compared by the text of their fields."""

    def of(self, parsed: Parsed) -> Subjects:
        if len(parsed.texts) == 1:
            return Subjects(parsed.indices, parsed.texts[0], parsed.faults)
        by_field = [texts.strings() for texts in parsed.texts]
        texts, joints = joined_parts(list(zip(*by_field, strict=True)))
        return Subjects(parsed.indices, texts, parsed.faults, joints)

    def recipe(self) -> dict[str, Any]:
        return {"conversations": None}


def quoted(text: str) -> str:
    """Return the start of a text, on one line."""
    return " ".join(text[: 10 * QUOTE_CHARACTERS].split())[:QUOTE_CHARACTERS]


def joined_parts(parts: Sequence[Sequence[str]]) -> tuple[Texts, Int64s]:
    """Return one text for each record's parts, and how many of its characters only stand between them."""
    joints = np.array([len(own) - 1 for own in parts], np.int64)
    return Texts.from_strings(map(BETWEEN_PARTS.join, parts)), joints
