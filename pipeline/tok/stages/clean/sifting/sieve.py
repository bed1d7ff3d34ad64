"""The one place where the steps' effects are carried out, and counted.

A `Sieve` holds the records of a block that are still in. It fetches them whole only when a step asks, or at the end, and
writes new texts and fields into them only then. So a record that an early step drops costs little.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.base.sizes import in_short
from tok.corpus.records import Fault
from tok.stages.clean.sifting.drafts import DraftBlock
from tok.stages.clean.sifting.notes import BlockNotes
from tok.stages.clean.sifting.rereading import Rereading
from tok.stages.clean.sifting.rows import BadRow, JsonRows, WholeRows
from tok.stages.clean.sifting.sightings import Sightings, commonest, excerpt, tally_of
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Edited, Effect, JsonObject
from tok.stages.clean.steps.planning import PlannedStep
from tok.stages.clean.subjects import BETWEEN_PARTS, Subjects
from tok.stages.clean.work_files import LINE_HASH

NO_LINES = np.empty(0, LINE_HASH)


class Sieve:
    """The lot that the steps see. Its `subjects` know each record by its index in the block."""

    def __init__(
        self,
        subjects: Subjects,
        fetch_rows: Callable[[Int64s], WholeRows],
        rereading: Rereading,
        notes: BlockNotes,
        skip: Callable[[Sequence[Fault]], None],
    ) -> None:
        """`skip` is given the faults of bad records. It raises, unless they are to be left out."""
        self.subjects, self.added = subjects, dict[str, list[Any]]()
        self.changed: dict[str, list[int]] = {}  # the indices of records, by cause
        self.line_hashes: Array = NO_LINES
        self._fetch_rows, self._rereading, self._notes, self._skip = fetch_rows, rereading, notes, skip
        self._rows: WholeRows | None = None
        self._unwritten_fields: list[str] = []
        self._unwritten_texts: set[int] = set()

    @property
    def texts(self) -> Texts:
        texts = self.subjects.texts
        if isinstance(self.subjects.joints, int):
            return texts
        return Texts.from_strings(text.replace(BETWEEN_PARTS, "\n") for text in texts.strings())

    def records(self) -> list[JsonObject]:
        return self._written_rows(as_objects=True).objects()

    def values(self, field: str) -> list[Any]:
        if field in self.added:
            return self.added[field]
        return self._rereading.values(self._written_rows(), field)

    def run_all(self, steps: Iterable[PlannedStep], is_held_out: bool) -> None:
        for row, step in steps:
            if not (is_held_out and row.spares_held_out):
                self.run(step, row.flag)
            elif step.fields and len(self.subjects.indices):
                self._carry_out(Effect(fields=step.run(self).fields), row.flag)

    def run(self, step: CleaningStep, flag: str) -> None:
        if len(self.subjects.indices):
            self._carry_out(step.run(self), flag)

    def as_draft(self, extent: int, shard: int) -> DraftBlock:
        indices, rows = self.subjects.indices, self._written_rows()
        return DraftBlock(
            extent,
            shard,
            self._rereading.inferred_field,
            indices.tolist(),
            self.subjects.sizes().tolist(),
            self._languages(),
            self.changed,
            len(self.line_hashes),
            not isinstance(rows, JsonRows),
            memoryview(rows.stored()),
        )

    def _languages(self) -> list[str]:
        return [language for language in self.added.get("language", ()) if isinstance(language, str)]

    def _carry_out(self, effect: Effect, flag: str) -> None:
        self.added |= effect.fields
        self._unwritten_fields += effect.fields
        if effect.line_hashes is not None:
            self.line_hashes = effect.line_hashes
        goes = np.zeros(len(self.subjects.indices), bool)
        goes[self._skipped(effect.faults)] = True
        for cause, dropped in effect.dropped.items():
            self._note_dropped(cause, dropped)
            goes[dropped.places] = True
        for cause, edited in effect.edited.items():
            self._note_edited(cause, edited)
        if effect.texts is not None:
            for edited in effect.edited.values():
                self._unwritten_texts.update(self.subjects.indices[edited.places].tolist())
            self.subjects = replace(self.subjects, texts=effect.texts)
        if effect.records:
            self._replace_records(effect, goes, flag)
        elif goes.any():
            self._keep(np.flatnonzero(~goes))

    def _skipped(self, faults: Sequence[Fault]) -> list[int]:
        """Leave out bad records, whose faults know them by their places here, and return those places."""
        if faults:
            self._skip([fault._replace(record=int(self.subjects.indices[fault.record])) for fault in faults])
        return [fault.record for fault in faults]

    def _note_dropped(self, cause: str, dropped: Dropped) -> None:
        (places, values), notes = dropped, self._notes
        if not len(places):
            return
        indices, sizes = self.subjects.indices[places], self.subjects.sizes()[places]
        notes.facts["bytes"][indices] = sizes
        notes.went(cause, indices, lambda at: (values[at], self.subjects.text_at(int(places[at]))))
        notes.left_out[cause] += len(places)
        line = int(notes.facts["line"][indices[0]])
        notes.examples.setdefault(cause, (line, self._why(cause, int(places[0]), values[0])))
        if languages := self._languages():
            theirs = [languages[place] for place in places.tolist()]
            notes.seen.add(Sightings(languages=tally_of(theirs, [cause] * len(places), sizes.tolist())))

    def _why(self, cause: str, place: int, value: float | str | None) -> str:
        """Return the words with which a warning gives a record that went as an example."""
        if value is None:
            return f"its text opens with {excerpt(self.subjects.text_at(place), self._notes.hide, 60)!r}"
        return self._notes.hide(
            str(value) if cause == "where" else f"its value for {cause} is {in_short(value)}"
        )

    def _note_edited(self, cause: str, edited: Edited) -> None:
        if len(edited.places):
            self.changed.setdefault(cause, []).extend(self.subjects.indices[edited.places].tolist())
            self._notes.seen.add(Sightings(bytes_cut={cause: int(edited.bytes_cut)}))
        if edited.lines is not None and len(edited.lines):
            self._notes.seen.add(Sightings(lines={cause: commonest(edited.lines, self._notes.hide)}))

    def _keep(self, places: Int64s) -> None:
        self.subjects = self.subjects.take(places)
        self.added = {name: [values[at] for at in places.tolist()] for name, values in self.added.items()}
        self._rows = self._rows and self._rows.take(places)

    def _replace_records(self, effect: Effect, goes: Array, flag: str) -> None:
        """Put other records in some places, leave out those that go, and find the texts of the rest again."""
        self._rows = self._written_rows(as_objects=True).with_objects(effect.records)
        is_replaced = np.isin(np.arange(len(goes)), list(effect.records))[~goes]
        self._keep(np.flatnonzero(~goes))
        new = self._rereading.subjects(self._rows)
        self._skipped([one._replace(cause=f"after {flag}, {one.cause}") for one in sorted(new.faults)])
        self._keep(new.indices)
        if not effect.edited:
            bytes_cut = int((self.subjects.sizes() - new.sizes()).sum())
            self._note_edited("applied", Edited(np.flatnonzero(is_replaced[new.indices]), bytes_cut))
        self.subjects = replace(new, indices=self.subjects.indices)

    def _written_rows(self, as_objects: bool = False) -> WholeRows:
        """Return the records whole, with all that the steps have done so far."""
        indices = self.subjects.indices
        if not len(indices):
            return JsonRows(b"")
        rows = self._rows = self._rows or self._fetch_rows(indices)
        added, texts = {name: self.added[name] for name in self._unwritten_fields}, self._edited_texts()
        if isinstance(rows, JsonRows) and (as_objects or added or texts):
            rows.require_objects()
        if added or texts:
            self._rows, places = rows.with_values(self._rereading.fields[0], texts, added)
            if overwritten := {*self.changed.get("overwritten", ()), *indices[places].tolist()}:
                self.changed["overwritten"] = sorted(overwritten)
            self._unwritten_fields, self._unwritten_texts = [], set()
        return self._rows

    def _edited_texts(self) -> dict[int, str]:
        """Return the texts that the rows do not have yet, by their places."""
        indices = self.subjects.indices.tolist() if self._unwritten_texts else []
        places = [place for place, index in enumerate(indices) if index in self._unwritten_texts]
        texts = self.subjects.texts.take(np.array(places, np.int64)).strings()
        return dict(zip(places, texts, strict=True))

    def fault_of(self, bad: BadRow) -> Fault:
        return Fault(int(self.subjects.indices[bad.place]), self._notes.hide(bad.cause), bad.advice)
