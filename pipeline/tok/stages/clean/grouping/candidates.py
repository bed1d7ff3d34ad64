"""Reading the first round's work files, job by job, with the records that go for an overlap taken out.

What is left are the candidates: the records that only a duplicate could remove. They are numbered through all jobs.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.progress import Advance
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.grouping.evidence import Evidence
from tok.stages.clean.grouping.resources import Resources
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import FACTS, SIGNATURE, Cause, read_rows
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder


class Candidates:
    """The work files of all jobs. `firsts` has the number of each job's first candidate, with their total last."""

    def __init__(
        self, folder: Folder, signed: Sequence[Signed], exclusion: Exclusion, resources: Resources
    ) -> None:
        self._folder, self._signed, self._block_rows = folder, signed, resources.block_rows
        self._evidence = Evidence(folder, signed, exclusion)
        self.common_runs = self._evidence.common_runs
        overlapping = [job for job, found in enumerate(signed) if found.overlaps.size]

        def count(number: int, advance: Advance) -> tuple[int, int]:
            contaminated = self._evidence.of_job(signed[overlapping[number]])
            return len(contaminated.records), contaminated.spared

        excluded, spared = np.zeros((2, len(signed)), np.int64)
        for job, counts in zip(overlapping, resources.map(count, len(overlapping)), strict=True):
            excluded[job], spared[job] = counts
        self.firsts = offsets_of([found.candidates for found in signed] - excluded)
        self.spared = int(spared.sum())

    def facts_of(self, job: int, advance: Advance) -> Iterator[Array]:
        """Yield the facts of all of a job's records, with the overlaps among their causes."""
        found = self._signed[job]
        contaminated = self._evidence.of_job(found)
        for facts, within, at in self._blocks(found.facts, FACTS, contaminated.records, advance):
            if len(at):
                facts = facts.copy()
                facts["cause"][at], facts["item"][at] = Cause.EXCLUDED, contaminated.items[within]
            yield facts

    def signatures_of(self, job: int, advance: Advance) -> Iterator[Array]:
        found = self._signed[job]
        excluded = self._evidence.of_job(found).candidates
        for signatures, _, at in self._blocks(found.signatures, SIGNATURE, excluded, advance):
            yield np.delete(signatures, at, axis=0) if len(at) else signatures

    def _blocks(
        self, file: File, dtype: np.dtype[np.generic], numbers: Int64s, advance: Advance
    ) -> Iterator[tuple[Array, slice, Int64s]]:
        """Yield each block of a work file, with which of the rising `numbers` lie in it, and where."""
        first = 0
        for block in read_rows(self._folder, file, dtype, self._block_rows):
            advance(block.nbytes)
            within = slice(*numbers.searchsorted([first, first + len(block)]))
            yield block, within, numbers[within] - first
            first += len(block)
