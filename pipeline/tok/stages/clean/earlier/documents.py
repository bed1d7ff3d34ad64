"""The documents of all earlier folders, as the grouping reads them. They are numbered before this run's own."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tok.base.arrays import Array
from tok.base.progress import Advance
from tok.stages.clean.earlier.folders import EarlierFolder, KeptJob
from tok.stages.clean.work_files import BYTE, FACTS, SIGNATURE, Cause, read_rows, read_whole
from tok.storage.folders.folder import Folder

ROWS_AT_ONCE = 1 << 15


class EarlierJob(NamedTuple):
    holder: Folder  # of the work files: the earlier folder, or this run's if it had to sign them again
    work: KeptJob

    def hashes(self, block_rows: int, advance: Advance) -> Iterator[Array]:
        for facts, is_kept in self._facts(block_rows):
            advance(facts.nbytes)
            yield facts["hash"][is_kept]

    def signatures(self, block_rows: int, advance: Advance) -> Iterator[Array]:
        """Yield those of the documents that were kept. The file has one for each candidate."""
        by_block = [is_kept[facts["cause"] == Cause.KEPT] for facts, is_kept in self._facts(ROWS_AT_ONCE)]
        is_kept, first = np.concatenate([np.empty(0, bool), *by_block]), 0
        for signatures in read_rows(self.holder, self.work.signatures, SIGNATURE, block_rows):
            advance(signatures.nbytes)
            yield signatures[is_kept[first : first + len(signatures)]]
            first += len(signatures)

    def _facts(self, block_rows: int) -> Iterator[tuple[Array, Array]]:
        """Yield each block of facts, with whether each of its records was kept."""
        causes = None if self.work.causes is None else read_whole(self.holder, self.work.causes, BYTE)
        first = 0
        for facts in read_rows(self.holder, self.work.facts, FACTS, block_rows):
            final = facts["cause"] if causes is None else causes[first : first + len(facts)]
            yield facts, final == Cause.KEPT
            first += len(facts)


class EarlierDocuments:
    """`firsts` has the number of each folder's first document, with their total last."""

    def __init__(self, folders: Sequence[EarlierFolder] = (), jobs: Sequence[EarlierJob] = ()) -> None:
        self.folders, self.jobs = folders, jobs
        self.firsts = [0, *itertools.accumulate(folder.manifest.kept for folder in folders)]

    def __len__(self) -> int:
        return self.firsts[-1]

    def work_bytes(self, is_near: bool) -> int:
        return sum(job.work.facts.size + is_near * job.work.signatures.size for job in self.jobs)

    def locate(self, document: int) -> tuple[str, int]:
        """Return the path of the file that holds a document, and its line there."""
        index = bisect.bisect_right(self.firsts, document) - 1
        return self.folders[index].locate(document - self.firsts[index])
