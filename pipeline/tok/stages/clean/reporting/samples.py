"""The note from which `tok inspect --cause` shows what a run removed.

It quotes what the user chose to leave out. So it lies among the folder's notes, and not in the manifest, which goes
wherever the data goes.
"""

from collections import Counter
from collections.abc import Mapping

import msgspec

from tok.base.hashing import digest
from tok.corpus.sources.cleaned import CorpusManifest
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note
from tok.storage.places import Place

NOTE = "samples.json"
SHOWN_LINES = 20


class Sample(msgspec.Struct, frozen=True):
    """One record that went."""

    file: str
    line: int
    value: int | float | str | None  # that failed
    text: str  # its start


class RemovedLine(msgspec.Struct, frozen=True):
    count: int  # how often it was removed, at least
    text: str


class Samples(msgspec.Struct, frozen=True):
    """Both are by cause."""

    run: str  # a digest of the manifest that they belong to
    documents: dict[str, list[Sample]]
    lines: dict[str, list[RemovedLine]]


def note_samples(
    folder: Folder,
    manifest: CorpusManifest,
    documents: dict[str, list[Sample]],
    lines: Mapping[str, dict[str, int]],
) -> None:
    commonest = {
        cause: [RemovedLine(count, text) for text, count in Counter(counts).most_common(SHOWN_LINES)]
        for cause, counts in lines.items()
    }
    samples = Samples(_run_of(manifest), documents, commonest)
    if samples != read_note(folder.path, NOTE, Samples):
        folder.write_note(NOTE, samples)


def read_samples(folder: Place, manifest: CorpusManifest) -> Samples | None:
    """Return the samples of the run that wrote this manifest, or None if they are gone."""
    samples = read_note(folder, NOTE, Samples)
    return samples if samples and samples.run == _run_of(manifest) else None


def _run_of(manifest: CorpusManifest) -> str:
    return digest(manifest.recipe, manifest.fingerprints)
