"""What the rounds of `tok clean` hand on to each other: flat arrays among the folder's notes.

A work file has rows of one size, and is named by its checksum. It is read back a block at a time, so memory does
not grow with the corpus.
"""

import enum
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import xxhash

from tok import _native
from tok.base.account import CAUSES
from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.stages.driver.ledger import JOB_RECORD_PREFIX, job_record_name
from tok.storage.folders.drafts import HashedDraft
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import note_names, read_note
from tok.storage.store import PRIVATE

KEY_VERSION = 3  # raise it with any change to the work files, the hashes or the folding of words
SUFFIX = ".work"
FINISHED_NOTE = "finished.json"


class Cause(enum.IntEnum):
    """What becomes of a record. The first that applies is its cause. CAUSE_NAMES has those of the steps too."""

    KEPT = 0
    UNCHOSEN = 1  # by a slice or --fraction
    SKIPPED = 2  # as a bad record
    WHERE = 3
    LENGTH = 4
    EXCLUDED = 5
    EXACT = 6
    NEAR = 7
    NO_LINES_LEFT = 8


# Any cause's number is its place here.
CAUSE_NAMES = tuple(dict.fromkeys([*(cause.name.lower() for cause in Cause), *CAUSES]))
CAUSE_NUMBERS = {name: number for number, name in enumerate(CAUSE_NAMES)}
REMOVALS = (Cause.EXACT, Cause.NEAR, Cause.EXCLUDED, Cause.LENGTH, Cause.WHERE)  # a report always lists these
# These take records that were counted as kept when they were read.
LATE_CAUSES = (Cause.NO_LINES_LEFT, Cause.LENGTH, Cause.EXCLUDED, Cause.EXACT, Cause.NEAR)

# For each record. `extent` is an index in its job, and `line` counts from that extent's start.
FACTS = np.dtype(
    [
        ("cause", "u1"),
        ("extent", "<u2"),
        ("line", "<i8"),
        ("bytes", "<i8"),
        ("item", "<i4"),
        ("hash", "<u8", 2),
    ]
)
# For each candidate, which is a record that only a duplicate or an overlap could remove.
SIGNATURE = np.dtype(("<u2", _native.MIN_HASHES))
# For each range of excluded runs that a candidate has. It is numbered in its job, among the records and the candidates.
OVERLAPS = np.dtype(
    [("record", "<i8"), ("candidate", "<i8"), ("hash", "<u8"), ("first", "<i4"), ("stop", "<i4")]
)
BYTE = np.dtype("u1")
LINE_HASH = np.dtype("<u8")  # for each line of each candidate, as the core's `line_hashes` gives it
# For each record that is removed. A place is an extent, numbered through all jobs, and a line of its file.
DROPPED = np.dtype([("cause", "u1"), ("place", "<i8", 2), ("match", "<i8", 2), ("item", "<i4")])
IN_EARLIER = (
    -1
)  # as the extent of a match: it lies in a folder of --after, and its line is its number among theirs


class WorkWriter(HashedDraft):
    """A work file that is being written."""

    def append(self, rows: Array) -> None:
        self.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)

    def finish(self) -> File:
        name = self.checksum + SUFFIX
        return self.publish(name, f"{PRIVATE}/{name}")


def holds_work_file(folder: Folder, file: File) -> bool:
    return folder.has(f"{PRIVATE}/{file.name}", file.size)


def read_rows(folder: Folder, file: File, dtype: np.dtype[Any], most_rows: int) -> Iterator[Array]:
    """Yield the rows of a work file in blocks. A damaged file is deleted, so that the next run makes it again."""
    hasher, step = xxhash.xxh3_64(), most_rows * dtype.itemsize
    for start in range(0, file.size, step):
        data = folder.store.read(f"{PRIVATE}/{file.name}", start, min(start + step, file.size))
        hasher.update(data)
        if start + step >= file.size and hasher.hexdigest() != file.checksum:
            raise damaged(folder, file)
        yield np.frombuffer(data, dtype)


def read_whole(folder: Folder, file: File, dtype: np.dtype[Any]) -> Array:
    return np.concatenate([np.empty(0, dtype), *read_rows(folder, file, dtype, 1 << 24)])


def damaged(folder: Folder, file: File) -> TokError:
    """Delete a damaged work file, and return the error."""
    folder.delete_note(file.name)
    return TokError(f"{folder.shown}/{PRIVATE}/{file.name} was damaged", "Run the same command again.")


def forget_finished_run(folder: Folder) -> None:
    """Delete the work of the last run if `note_finished` was called for it. An unfinished run keeps its own."""
    if read_note(folder.path, FINISHED_NOTE, bool):
        delete_others(folder, (), ())
        folder.delete_note(FINISHED_NOTE)


def note_finished(folder: Folder) -> None:
    folder.write_note(FINISHED_NOTE, True)


def delete_others(folder: Folder, files: Iterable[File], job_keys: Iterable[str]) -> None:
    """Delete every work file and job record but these. Those of another recipe may quote what this one redacts."""
    for name in note_names(folder.path) - {file.name for file in files} - set(map(job_record_name, job_keys)):
        if name.endswith(SUFFIX) or name.startswith(JOB_RECORD_PREFIX):
            folder.delete_note(name)
