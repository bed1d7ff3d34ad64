"""What a step of cleaning is given, and what it gives back.

A step sees a lot, which is the records of one block that no earlier step has dropped. It changes nothing itself. It
returns an `Effect`, in which a record is known by its place in the lot, and the caller does the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.corpus.records import Fault

JsonObject = dict[str, Any]


class Lot(Protocol):
    """Some records, as the earlier steps have left them."""

    @property
    def texts(self) -> Texts:
        """The text of each."""

    @property
    def added(self) -> Mapping[str, list[Any]]:
        """The fields that earlier steps have added."""

    def records(self) -> list[JsonObject]:
        """Return a new copy of each whole record."""

    def values(self, field: str) -> list[Any]:
        """Return what each record has in a field that is named as for --field; None if it lacks it."""


class Dropped(NamedTuple):
    """The records that go for one cause."""

    places: Int64s
    values: Sequence[float | str | None]  # for each, the value that failed


class Edited(NamedTuple):
    """The records whose text was changed for one cause."""

    places: Int64s
    bytes_cut: int  # from all of them together; below 0 if they grew
    lines: Texts | None = None  # those that were removed


class Effect(NamedTuple):
    """What a step does to a lot. A record that it drops is not among those that it edits."""

    dropped: Mapping[str, Dropped] = {}  # by a cause of the account
    edited: Mapping[str, Edited] = {}  # likewise
    texts: Texts | None = None  # of every record, if any was edited
    fields: Mapping[str, list[Any]] = {}  # a value for every record
    records: Mapping[int, JsonObject] = {}  # whole records, which replace those at these places
    faults: Sequence[Fault] = ()  # of bad records, which stop the run unless they are to be skipped
    line_hashes: Array | None = None  # to be counted through the whole corpus; no later step drops a record


class CleaningStep:
    """A step with its settings. It pickles, and any number of threads may run it at once."""

    fields: tuple[str, ...] = ()  # that it adds
    edits_text = False  # through `Effect.texts`
    files: tuple[str, ...] = ()  # that it was made from, so that a change to one makes the folder stale
    held_bytes = 0  # of memory, which the workers share

    def recipe(self) -> dict[str, Any]:
        """Return the values of its options in one spelling, by their keywords. A file is named without its folder."""
        raise NotImplementedError

    def contents(self) -> dict[str, str]:
        """Return, by an option's keyword, a digest of what its file, model or function holds."""
        return {}

    def revision(self) -> object:
        """Return whatever else decides its effects, such as a library's version. Jobs are reused while it stays."""
        return None

    def values_of(self, field: str) -> Sequence[str]:
        """Return all the labels that one of its fields can hold, or none if it holds a number."""
        return ()

    def run(self, lot: Lot) -> Effect:
        raise NotImplementedError
