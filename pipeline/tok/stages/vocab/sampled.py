"""A note in a vocabulary's folder of which documents it was learned from, so that `tok compare` can avoid them.

A sample is a function of each record's number in its split. So the note needs only the number at which each file
starts, and it serves whichever of those files are read later, in any company.
"""

import posixpath
from collections.abc import Iterable

import msgspec

from tok.base.hashing import digest
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import SelectedJobs
from tok.corpus.selection.slices import RecordChoice
from tok.corpus.sources.source import Source
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note
from tok.storage.places import Place

NOTE = "sampled.json"


class SampledFile(msgspec.Struct, frozen=True, array_like=True):
    """One file of the corpus, with the number that its first record has in its split."""

    key: str
    split: str
    first_record: int


class Sampled(msgspec.Struct, frozen=True):
    """The note: how records were chosen in each split, and where each file starts."""

    checksum: str  # of the vocabulary
    numbering: str  # from `numbering_of`
    choices: dict[str, RecordChoice]  # by split
    files: list[SampledFile]


def file_key(name: str, size: int | None) -> str:
    """Return a key for a file that is the same wherever it lies, and whichever folder above it was given."""
    return digest(posixpath.basename(name), size)


def key_of_source(source: Source) -> str:
    return file_key(source.name, source.size)


def numbering_of(reading: Reading) -> str:
    """Return a digest of the reading options that decide how a file is cut into records."""
    return digest(msgspec.structs.replace(reading.recipe(), fields=()))


def sampled_by(selection: SelectedJobs, extent_records: Iterable[int], reading: Reading) -> Sampled:
    """Return the note for a selection. `extent_records` counts the records in each extent of its covering jobs."""
    counts, files = iter(extent_records), []
    for name, split in selection.splits.items():
        number = 0
        for extent in (extent for job in split.jobs for extent in job.extents):
            if extent.start == 0 and extent.source.size is not None:
                files.append(SampledFile(key_of_source(extent.source), name, number))
            number += next(counts)
    choices = {name: selection.choice_in(name) for name in selection.splits}
    return Sampled("", numbering_of(reading), choices, files)


def note_sampled(folder: Folder, sampled: Sampled, checksum: str) -> None:
    folder.write_note(NOTE, msgspec.structs.replace(sampled, checksum=checksum))


def read_sampled(folder: Place, checksum: str) -> Sampled | None:
    """Return the folder's note, or None if it has none for the vocabulary with this checksum."""
    sampled = read_note(folder, NOTE, Sampled)
    return sampled if sampled and sampled.checksum == checksum else None
