"""Noting what it takes to compare each record with the others, and the work files in which a job leaves that.

It is a hash of the record's text, for near duplicates a MinHash signature, and its overlaps with what is excluded. So the
grouping never reads the corpus.
"""

from contextlib import ExitStack
from typing import NamedTuple, Self

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s
from tok.base.hashing import key_of
from tok.corpus.reading.intake import Intake
from tok.stages.clean.excluding.index import ExclusionIndex
from tok.stages.clean.excluding.own_inputs import Fate
from tok.stages.clean.preparing import Cleaning
from tok.stages.clean.sifting.sieve import NO_LINES
from tok.stages.clean.sifting.sightings import Sightings
from tok.stages.clean.subjects import Subjects
from tok.stages.clean.work_files import OVERLAPS, Cause, WorkWriter
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder

NO_OVERLAPS = np.empty(0, OVERLAPS)
NO_SIGNATURES = np.empty(0, np.uint16)


class BadRecordAt(msgspec.Struct, array_like=True):
    """A bad record that was skipped, and where it lies."""

    extent: int
    line: int  # from the extent's start
    file: int  # which of the paired files
    cause: str


class Signed(msgspec.Struct):
    """What one job found, before the records of all jobs are compared."""

    facts: File
    signatures: File
    overlaps: File
    draft: File | None  # with steps, or in a format that is slow to parse
    line_hashes: File | None
    sightings: list[File]  # of each round so far
    candidates: int  # the records that only a duplicate or an overlap could remove
    blocks: list[int]  # the records in each
    lines: list[int] = []  # by extent
    fingerprints: list[str] = []  # likewise
    intakes: list[Intake] = []  # as they stand after the steps that need no other record
    bad: list[BadRecordAt] = []
    found_fields: list[str] = []  # that the readers chose for its texts; "" where they had no choice to make

    def files(self) -> list[File]:
        optional = filter(None, (self.draft, self.line_hashes))
        return [self.facts, self.signatures, self.overlaps, *optional, *self.sightings]


class SignedBlock(NamedTuple):
    """A block's share of its job's work files."""

    facts: Array
    seen: Sightings
    draft: bytes = b""
    signatures: Array = NO_SIGNATURES
    overlaps: Array = NO_OVERLAPS
    line_hashes: Array = NO_LINES


class SignedFiles(ExitStack):
    """The work files that one job is writing."""

    def __init__(self, folder: Folder, has_draft: bool, has_lines: bool) -> None:
        super().__init__()
        self.seen = Sightings()
        self._folder, self._has_draft, self._has_lines = folder, has_draft, has_lines
        self._blocks, self._records, self._candidates = list[int](), 0, 0

    def __enter__(self) -> Self:
        self._facts, self._signatures, self._overlaps = (self._open() for _ in range(3))
        self._draft = self._open() if self._has_draft else None
        self._lines = self._open() if self._has_lines else None
        return self

    def _open(self) -> WorkWriter:
        return self.enter_context(WorkWriter(self._folder))

    def add(self, block: SignedBlock, lines_before: int = 0) -> None:
        """Add the next block, whose lines count from so far into its extent."""
        block.facts["line"] += lines_before
        self._facts.append(block.facts)
        self._signatures.append(block.signatures)
        if len(block.overlaps):
            block.overlaps["record"] += self._records
            block.overlaps["candidate"] += self._candidates
            self._overlaps.append(block.overlaps)
        if self._draft:
            self._draft.write(block.draft)
        if self._lines:
            self._lines.append(block.line_hashes)
        for sample in block.seen.samples.values():
            for sighting in sample:
                sighting.line += lines_before
        self.seen.add(block.seen)
        self._blocks.append(len(block.facts))
        self._records += len(block.facts)
        self._candidates += int(np.count_nonzero(block.facts["cause"] == Cause.KEPT))

    def finish(self) -> Signed:
        sightings = []
        if self.seen != Sightings():
            writer = self._open()
            writer.write(msgspec.msgpack.encode(self.seen, order="sorted"))
            sightings.append(writer.finish())
        facts, signatures, overlaps = self._facts.finish(), self._signatures.finish(), self._overlaps.finish()
        draft, lines = (writer.finish() if writer else None for writer in (self._draft, self._lines))
        return Signed(facts, signatures, overlaps, draft, lines, sightings, self._candidates, self._blocks)


def sign(settings: Cleaning, subjects: Subjects, facts: Array, fate: Fate | None) -> tuple[Array, Array]:
    """Fill in the facts of these records, and return the signatures and the overlaps of those that are kept so far."""
    indices, is_judged = subjects.indices, fate is not Fate.STAYS_WHOLE
    excluded = settings.excluded if is_judged else None
    causes = np.full(len(indices), Cause.EXCLUDED if fate is Fate.ALL_GOES else Cause.KEPT, np.uint8)
    if is_judged and (settings.min_chars or settings.max_chars is not None):
        characters = subjects.characters()
        longest = np.inf if settings.max_chars is None else settings.max_chars
        causes[(characters < settings.min_chars) | (characters > longest)] = Cause.LENGTH
    facts["cause"][indices], facts["bytes"][indices] = causes, subjects.sizes()
    if settings.dedup != "none":
        identities = subjects.identities()
        for half in range(2):
            facts["hash"][indices, half] = identities.hashes(key_of("exact duplicates", half))
    signatures, overlaps = NO_SIGNATURES, NO_OVERLAPS
    if settings.dedup == "near" or excluded is not None:
        kept = subjects.take(np.flatnonzero(causes == Cause.KEPT)) if causes.any() else subjects
        if settings.dedup == "near":
            signatures = kept.signatures()
        if excluded is not None:
            overlaps = _overlaps(excluded, kept.searched(), kept.indices)
    return signatures, overlaps


def _overlaps(index: ExclusionIndex, texts: _native.Texts, records: Int64s) -> Array:
    documents, firsts, stops = index.find(texts)
    rows = np.zeros(len(documents), OVERLAPS)
    rows["record"], rows["candidate"] = records[documents], documents
    rows["first"], rows["stop"] = firsts, stops
    overlapping, of_row = np.unique(documents, return_inverse=True)
    rows["hash"] = texts.take(overlapping).quick_hashes()[of_row]
    return rows
