"""Finding the lines that many documents have. Each job's hashes of lines go in, and a flag for each of them comes out.

Equal hashes are brought together in piles, as the keys of duplicates are. So the count is exact, within any memory.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.hashing import digest
from tok.base.progress import Advance, Reporter
from tok.stages.clean.grouping.piles import PAIR, KeyPiles
from tok.stages.clean.grouping.resources import Resources
from tok.stages.clean.work_files import BYTE, LINE_HASH, WorkWriter, holds_work_file, read_rows
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note

IS_FIRST = np.uint64(1)  # the bit of a hash that says that its document did not have the line before


def find_repeats(
    folder: Folder, hashes: Sequence[File], least: int, memory: int, workers: int, reporter: Reporter
) -> list[File]:
    """Return a work file for each of these, with a byte for each line: 1 if `least` documents or more have it."""
    note = f"lines-{digest(hashes, least)}.json"
    known = read_note(folder.path, note, list[File])
    if known is not None and all(holds_work_file(folder, file) for file in known):
        return known
    firsts = offsets_of([file.size // LINE_HASH.itemsize for file in hashes]).tolist()
    advance = reporter.step("counting lines", firsts[-1] * LINE_HASH.itemsize)
    resources = Resources.sharing(memory, workers, advance, firsts[-1] * PAIR.itemsize)
    piles = KeyPiles(firsts[-1], resources.table_room, resources.worker_room)
    goes, block_lines = resources.table(firsts[-1], BYTE), resources.block_rows

    def pairs_of(job: int, advance: Advance) -> Iterator[tuple[Array, Int64s]]:
        """Yield the keys of some lines, and twice each one's number, plus 1 if it counts."""
        first = firsts[job]
        for block in read_rows(folder, hashes[job], LINE_HASH, block_lines):
            yield (
                block | IS_FIRST,
                2 * np.arange(first, first + len(block)) + (block & IS_FIRST).view(np.int64),
            )
            first += len(block)
            advance(block.nbytes)

    runs_by_job = resources.map(
        lambda job, advance: piles.write_runs(firsts[job], pairs_of(job, advance)), len(hashes)
    )
    runs = [edges for of_job in runs_by_job for edges in of_job]

    def flag(pile: int, advance: Advance) -> None:
        common = _common_keys(piles.parts_of(pile, runs), least)
        for pairs in piles.parts_of(pile, runs) if len(common) else ():
            keys = pairs[:, 0]
            lines = pairs[common.take(common.searchsorted(keys), mode="clip") == keys, 1].view(np.int64) // 2
            goes.update(np.put, lines, np.ones_like(lines))

    def write(job: int, advance: Advance) -> File:
        with WorkWriter(folder) as flags:
            for start in range(firsts[job], firsts[job + 1], block_lines):
                flags.append(goes.read(start, min(start + block_lines, firsts[job + 1])))
            return flags.finish()

    resources.map(flag, piles.count)
    files = resources.map(write, len(hashes))
    folder.write_note(note, files)
    return files


def _common_keys(parts: Iterable[Array], least: int) -> Array:
    """Return the keys of a pile that count at least that often, in order."""
    keys, counts = np.empty(0, np.uint64), np.empty(0, np.int64)
    for pairs in parts:
        more, more_counts = np.unique(pairs[(pairs[:, 1] & IS_FIRST) > 0, 0], return_counts=True)
        if len(keys):
            more, places = np.unique(np.concatenate([keys, more]), return_inverse=True)
            more_counts = np.bincount(places, np.concatenate([counts, more_counts])).astype(np.int64)
        keys, counts = more, more_counts
    return keys[counts >= least]
