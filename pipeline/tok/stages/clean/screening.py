"""A job of the first round of `tok clean`, which judges each record by itself.

It parses the records, runs the steps, and signs what is left. With --repeated-lines the texts are not final yet, so the
signing waits for a round of its own.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from tok.base.account import Account
from tok.base.arrays import Int64s
from tok.base.hashing import digest
from tok.corpus.conditions import YES
from tok.corpus.reading.intake import CountedBlock, Intake, add_block, count_block
from tok.corpus.reading.reader import (
    BadLine,
    PlacedChunk,
    chosen_indices,
    placed_faults,
    read_job,
    release_input,
)
from tok.corpus.records import Fault, NoDocument, Parsed, Records
from tok.run.jobs import Runtime
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.preparing import Cleaning, CleanJob
from tok.stages.clean.sifting.notes import BlockNotes
from tok.stages.clean.sifting.rereading import Rereading, rows_of
from tok.stages.clean.sifting.rows import BadRow
from tok.stages.clean.sifting.sieve import Sieve
from tok.stages.clean.sifting.sightings import Sightings
from tok.stages.clean.signing import BadRecordAt, Signed, SignedBlock, SignedFiles, sign
from tok.stages.clean.subjects import Subjects
from tok.stages.clean.work_files import FACTS, Cause, holds_work_file
from tok.stages.driver.jobs import JobRecord, Round


class _Screened(NamedTuple):
    signed: SignedBlock
    digest: str
    faults: list[Fault]
    counts: CountedBlock
    found_field: str


def _read_fingerprints(settings: Cleaning, job: CleanJob, runtime: Runtime) -> list[list[str]]:
    """Return the fingerprint of each extent, for the job's one output. The input is read but not parsed."""
    digests: list[list[str]] = [[] for _ in job.read.extents]
    for block in read_job(job.read, settings.reading, runtime, lambda records, placed: records.digest()):
        digests[block.extent].append(block.value)
    return [list(map(digest, digests))]


def _screen_job(settings: Cleaning, job: CleanJob, runtime: Runtime) -> Iterator[JobRecord[Signed]]:
    digests: list[list[str]] = [[] for _ in job.read.extents]
    lines, intakes, bad = [0] * len(digests), list[Intake](), []
    found_fields = set[str]()
    with SignedFiles(settings.folder, job.has_draft, settings.counts_lines) as files:

        def screen(records: Records, placed: PlacedChunk) -> _Screened:
            return _Screening(settings, job, records, placed, files.seen).result()

        for block in read_job(job.read, settings.reading, runtime, screen):
            screened = block.value
            files.add(screened.signed, block.line)
            if screened.counts.account.kept:
                found_fields.add(screened.found_field)
            digests[block.extent].append(screened.digest)
            lines[block.extent] += block.line_count
            for fault in screened.faults:
                bad.append(BadRecordAt(block.extent, block.line + fault.line, fault.file, fault.cause))
            add_block(intakes, job.read.extents[block.extent], block, screened.counts)
        signed = files.finish()
    fingerprints = list(map(digest, digests))
    signed = msgspec.structs.replace(
        signed,
        lines=lines,
        fingerprints=fingerprints,
        intakes=intakes,
        bad=bad,
        found_fields=sorted(found_fields),
    )
    yield JobRecord(signed, [signed.files()], fingerprints, has_skips=bool(bad))


SCREENING = Round("comparing", Signed, _screen_job, _read_fingerprints, holds=holds_work_file)


class _Screening:
    """The first round's work on one block."""

    def __init__(
        self, settings: Cleaning, job: CleanJob, records: Records, placed: PlacedChunk, seen: Sightings
    ) -> None:
        self._settings, self._job, self._placed = settings, job, placed
        self._fate = job.fates.get(placed.extent)
        if self._fate is Fate.STAYS_WHOLE:
            records = records._replace(parse=records.parse_any or records.parse, parse_any=None)
        self._records, self._faults = records, list[Fault]()
        self._field = records.finding.field if records.finding else ""
        facts = np.zeros(len(records.lines), FACTS)
        facts["cause"], facts["item"] = Cause.UNCHOSEN, -1
        facts["extent"], facts["line"] = placed.extent, records.lines
        self._notes = BlockNotes(facts, placed.number << 32, job.sample_key, seen, settings.steps.hide)

    def result(self) -> _Screened:
        settings, records, notes = self._settings, self._records, self._notes
        chosen = chosen_indices(records, self._placed.first, self._job.read)
        parsed = records.parse(chosen)
        subjects = settings.subject.of(parsed)
        self._skip(subjects.faults)
        self._note_unparsed(chosen, parsed)
        unread, signed = subjects.unread, SignedBlock(notes.facts, notes.seen)
        if self._job.has_draft:
            subjects, signed = self._sifted(subjects, signed)
        release_input(records, chosen)
        if settings.counts_lines:
            notes.facts["cause"][subjects.indices] = Cause.KEPT
        else:
            signatures, overlaps = sign(settings, subjects, notes.facts, self._fate)
            signed = signed._replace(signatures=signatures, overlaps=overlaps)
        faults = sorted(self._faults)
        counts = count_block(
            records, parsed, read=len(chosen), kept=len(subjects.indices), faults=faults, unread=unread
        )
        if notes.left_out or counts.examples:
            examples = {cause: (line, notes.hide(why)) for cause, (line, why) in counts.examples.items()}
            account = counts.account + Account.of(0, 0, notes.left_out)
            counts = counts._replace(account=account, examples=notes.examples | examples)
        return _Screened(signed, records.digest(), faults, counts, self._field)

    def _skip(self, faults: Sequence[Fault]) -> None:
        """Leave out bad records, or raise for the first of them."""
        if faults:
            hidden = [fault._replace(cause=self._notes.hide(fault.cause)) for fault in sorted(faults)]
            self._faults += placed_faults(self._records, hidden, self._settings.reading)
            self._notes.went(
                "skipped", np.array([fault.record for fault in hidden]), lambda at: (hidden[at].cause, "")
            )

    def _note_unparsed(self, chosen: Int64s, parsed: Parsed) -> None:
        """Note the chosen records that hold no document, and those that do not match --where."""
        records, notes = self._records, self._notes
        for cause in dict.fromkeys(one.cause for one in parsed.no_documents):
            found = [one for one in parsed.no_documents if one.cause == cause]
            notes.went(cause, np.array([one.record for one in found]), functools.partial(_reason_at, found))
        if records.parse_any is None:
            return
        unmatched = np.setdiff1d(chosen[notes.facts["cause"][chosen] == Cause.UNCHOSEN], parsed.indices)
        others = self._settings.subject.of(records.parse_any(unmatched))
        notes.facts["bytes"][others.indices] = others.sizes()
        notes.went("where", unmatched, lambda at: self._why_unmatched(unmatched[at : at + 1], others))

    def _why_unmatched(self, index: Int64s, others: Subjects) -> tuple[str, str]:
        """Return what one record has in the field that fails, and its text."""
        assert self._records.lookup
        tested = zip(self._settings.reading.where, self._records.lookup(index).values, strict=True)
        found = next(one.found(value) for one, (value,) in tested if one.test(value) != YES)
        return found, "".join(map(others.text_at, np.flatnonzero(others.indices == index).tolist()))

    def _sifted(self, subjects: Subjects, signed: SignedBlock) -> tuple[Subjects, SignedBlock]:
        """Run the steps. Return what is left, and the block with its draft."""
        settings, records, placed = self._settings, self._records, self._placed
        source = self._job.read.extents[placed.extent].source
        fetch_rows = functools.partial(rows_of, records, settings.reading)
        rereading = Rereading(source, settings.reading, settings.subject, self._field)
        sieve = Sieve(subjects, fetch_rows, rereading, self._notes, self._skip)
        for cause, lines in records.trimmed.items():
            sieve.changed[cause] = np.flatnonzero(np.isin(records.lines, lines)).tolist()
        try:
            sieve.run_all(settings.steps.planned, is_held_out=self._fate is Fate.STAYS_WHOLE)
            draft = sieve.as_draft(placed.extent, placed.shard)
        except BadRow as bad:
            raise BadLine(records.placed(sieve.fault_of(bad))) from None
        return sieve.subjects, signed._replace(draft=draft.packed(), line_hashes=sieve.line_hashes)


def _reason_at(found: Sequence[NoDocument], place: int) -> tuple[str, str]:
    return found[place].why, ""
