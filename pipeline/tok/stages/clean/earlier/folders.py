"""The folders that --after names, and the note in which a run leaves the signatures of what it kept.

Only the documents that a folder holds are compared with, so a later run depends on nothing but its content.
"""

import bisect
import functools
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from tok.base.errors import require
from tok.base.hashing import digest
from tok.corpus.sources.cleaned import CorpusManifest
from tok.lineage.note import Parent
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.reopening import fields_of
from tok.stages.clean.work_files import KEY_VERSION, holds_work_file
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import read_manifest
from tok.storage.folders.notes import read_note
from tok.storage.guard import Guard, identity_of
from tok.storage.places import as_place

NOTE = "kept.json"


class KeptJob(msgspec.Struct, frozen=True):
    """The work files that hold the hashes and the signatures of one job's documents."""

    documents: int  # that were kept
    facts: File
    signatures: File
    causes: File | None = None  # without it, all its candidates were kept


class KeptWork(msgspec.Struct, frozen=True):
    key: str  # of the documents that it describes, and of the way in which they were signed
    dedup: str
    jobs: list[KeptJob]  # in the order of the manifest's files


@dataclass(frozen=True)
class EarlierFolder:
    """A cleaned corpus that is only read."""

    folder: Folder
    manifest: CorpusManifest
    fingerprint: str

    @functools.cached_property
    def key(self) -> str:
        return compared_content(self.manifest)

    def as_parent(self) -> Parent:
        return Parent(str(self.folder.path), self.fingerprint, self.manifest.content())

    def kept_jobs(self, dedup: str) -> list[KeptJob] | None:
        """Return the work files that its own run left, or None unless they are there and can find such duplicates."""
        work = read_note(self.folder.path, NOTE, KeptWork)
        if work is None or work.key != _work_key(self.manifest) or work.dedup not in (dedup, "near"):
            return None
        files = (file for job in work.jobs for file in (job.facts, job.signatures, job.causes) if file)
        return work.jobs if all(holds_work_file(self.folder, file) for file in files) else None

    @functools.cached_property
    def _firsts(self) -> list[int]:
        return [0, *itertools.accumulate(entry.documents for entry in self.manifest.files)]

    def locate(self, document: int) -> tuple[str, int]:
        """Return the path of the file that holds a document, and its line or row there."""
        index = bisect.bisect_right(self._firsts, document) - 1
        name = self.manifest.files[index].file.name
        return f"{self.folder.shown.rstrip('/')}/{name}", document - self._firsts[index] + 1


def compared_content(manifest: CorpusManifest) -> str:
    """Return a digest of the folder's records, and of which of their fields are compared."""
    return digest(manifest.content(), fields_of(manifest))


def _work_key(manifest: CorpusManifest) -> str:
    if not manifest.recipe.get("conversations"):
        return digest(KEY_VERSION, compared_content(manifest))
    from tok.stages.clean.conversations.comparing import RULES

    return digest(KEY_VERSION, RULES, compared_content(manifest))


def open_earlier(options: CleanOptions, out: Folder) -> list[EarlierFolder]:
    """Return the folders of --after, each once."""
    given = [options.after] if isinstance(options.after, str | os.PathLike) else options.after
    found: dict[object, EarlierFolder] = {}
    own = identity_of(out.path)
    for location in given:
        folder = Folder(location, Guard())
        identity = identity_of(folder.path)
        require(
            identity is None or identity != own,
            f"--after names the output itself, {out.shown}",
            "Give -o another folder.",
        )
        manifest, fingerprint = read_manifest(as_place(location), CorpusManifest)
        found.setdefault(identity, EarlierFolder(folder, manifest, fingerprint))
    return list(found.values())


def note_kept(folder: Folder, manifest: CorpusManifest, jobs: Sequence[KeptJob]) -> None:
    """Leave what a later run needs to come after this one."""
    work = KeptWork(_work_key(manifest), manifest.recipe["dedup"], list(jobs))
    if work != read_note(folder.path, NOTE, KeptWork):
        folder.write_note(NOTE, work)
