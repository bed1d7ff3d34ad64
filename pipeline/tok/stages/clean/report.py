"""What `tok clean` removed and why: for the manifest, for the result, and record by record for --removed.

Work files name a record by the number of its extent and its line. This turns those into the names of files.
"""

import copy
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tok.base.account import Account
from tok.base.progress import Reporter
from tok.corpus.reading.intake import Intake, as_inputs, joined
from tok.corpus.reading.skips import Skips
from tok.corpus.sources.cleaned import CorpusManifest, Example, Removals
from tok.lineage.note import lineage_of
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.grouping.verdicts import PlacedExtent, Removal, Verdicts
from tok.stages.clean.preparing import SigningJobs
from tok.stages.clean.signing import Signed
from tok.stages.clean.work_files import DROPPED, REMOVALS, Cause, read_rows
from tok.stages.clean.writing.job import KeptRecords, WriteJob, WritingJobs
from tok.stages.driver.drive import Finished
from tok.stages.driver.provenance import with_read
from tok.stages.driver.results import StageResult
from tok.storage.file_set import FileSet
from tok.storage.folders.folder import Folder

ROWS_AT_ONCE = 1 << 15


@dataclass(frozen=True, kw_only=True)
class CleanResult(StageResult):
    """What `tok.clean` kept and removed."""

    documents: int = 0  # that were read: those kept and those removed
    kept: int = 0
    removed: dict[str, int] = field(default_factory=dict)  # by cause
    kept_bytes: int = 0  # of text
    removed_bytes: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)  # the documents that each has kept
    groups: list[Example] = field(default_factory=list)  # the largest
    excluded_items: list[Example] = field(default_factory=list)  # those that matched most
    items_too_short: int = 0  # of what was to be excluded
    runs_without_letters: int = 0  # of the excluded items, which are no evidence
    runs_too_common: int = 0  # likewise
    documents_spared: int = 0  # that shared only those common runs with an item
    skipped: int = 0  # bad records
    files: int = 0
    unchanged: bool = False  # the folder held just this already
    grouped: bool = False  # with `part`, whether the first round is over


@dataclass(frozen=True)
class Outcome:
    """All that is known of the records once the duplicates are grouped."""

    folder: Folder
    signed: Sequence[Signed]
    extents_by_job: list[list[PlacedExtent]]
    verdicts: Verdicts
    exclusion: Exclusion

    @property
    def _extents(self) -> list[PlacedExtent]:
        return [extent for extents in self.extents_by_job for extent in extents]

    def fill(self, writing: WritingJobs, finished: Finished[WriteJob, KeptRecords]) -> None:
        """Enter the second round's files in the manifest, with the counts and examples of what was removed."""
        if len(finished) < len(self.signed):
            return  # other parts have yet to write
        manifest, verdicts, extents = writing.target.manifest, self.verdicts, self._extents
        written = [output.result for _, (output,) in finished]
        files = [entry for job in written for entry in job.files]
        manifest.files = sorted(files, key=lambda entry: entry.file.name)
        manifest.fingerprints = [fingerprint for job in self.signed for fingerprint in job.fingerprints]
        manifest.removed = Removals(_by_cause(verdicts.documents), _by_cause(verdicts.bytes))
        manifest.groups = [
            Example(
                group.documents,
                extents[group.extent].source.name,
                group.line,
                written[group.job].quotes[group.record],
            )
            for group in verdicts.groups
        ]
        items = self.exclusion.items
        manifest.excluded_items = [
            Example(count, items[item].source.name, items[item].line, items[item].text)
            for count, item in verdicts.items
        ]
        intakes = self._intakes()
        read = sum(intake.account.read for intake in intakes)
        left_out = {cause.name.lower(): verdicts.documents[cause] for cause in (Cause.SKIPPED, *REMOVALS)}
        unread = {name for intake in intakes for name in intake.account.unread}
        changed = sum((Counter(job.trimmed) for job in written), Counter[str]())
        manifest.account = Account.of(read, verdicts.documents[Cause.KEPT], left_out, changed, unread)
        writing.target.inputs = as_inputs(intakes)

    def _intakes(self) -> list[Intake]:
        """Return the intake of each source, with the records that were judged to go taken from those kept."""
        intakes, extents = joined(copy.copy(one) for job in self.signed for one in job.intakes), self._extents
        by_name = {intake.name: intake for intake in intakes}
        for removal in self.verdicts.removals:
            (extent, line), cause = removal.place, Cause(removal.cause).name.lower()
            intake = by_name[extents[extent].source.name]
            intake.account += Account(kept=-removal.documents, left_out={cause: removal.documents})
            intake.examples = {cause: (line - 1, self._why(removal, extents))} | intake.examples
        return intakes

    def _why(self, removal: Removal, extents: list[PlacedExtent]) -> str:
        if removal.cause == Cause.LENGTH:
            return "its length is outside the limits"
        if removal.cause != Cause.EXCLUDED:
            return f"it repeats {extents[removal.match[0]].source.name}:{removal.match[1]}"
        if removal.item < 0:
            return "its own file is excluded"
        item = self.exclusion.items[removal.item]
        return f"it overlaps {item.source.name}:{item.line}, {item.text!r}"

    def result(self, manifest: CorpusManifest) -> CleanResult:
        splits: Counter[str] = Counter()
        for entry in manifest.files:
            splits[entry.split] += entry.documents
        account = manifest.account
        return CleanResult(
            out=self.folder.shown,
            account=account.as_dict(),
            documents=account.read - account.count("skipped"),
            kept=account.kept,
            removed={cause.name.lower(): account.count(cause.name.lower()) for cause in REMOVALS},
            kept_bytes=self.verdicts.bytes[Cause.KEPT],
            removed_bytes=manifest.removed.bytes,
            splits=dict(splits),
            groups=manifest.groups,
            excluded_items=manifest.excluded_items,
            runs_too_common=self.verdicts.common_runs,
            documents_spared=self.verdicts.spared,
            skipped=account.count("skipped"),
            files=len(manifest.files),
            grouped=True,
        )

    def warn_of_skips(self, reporter: Reporter) -> None:
        skips = Skips(self.folder.note_path("skipped.jsonl"))
        for job, extents in zip(self.signed, self.extents_by_job, strict=True):
            for bad in job.bad:
                source, lines_before = extents[bad.extent]
                skips.add(source.files[bad.file].name, lines_before + bad.line + 1, bad.cause)
        skips.report(reporter)

    def list_removed(self, files: FileSet) -> None:
        """Write the file of --removed, with a line for each record that is removed or skipped."""
        extents, encoder = self._extents, msgspec.json.Encoder()
        with files:
            with files.create("") as file:
                for verdict in self.verdicts.jobs:
                    for rows in read_rows(self.folder, verdict.dropped, DROPPED, ROWS_AT_ONCE):
                        columns = (rows[name].tolist() for name in ("cause", "place", "match", "item"))
                        entries = [self._entry(extents, *row) for row in zip(*columns, strict=True)]
                        file.write(encoder.encode_lines(entries))
            files.commit()

    def _entry(
        self, extents: list[PlacedExtent], cause: int, place: list[int], match: list[int], item: int
    ) -> dict[str, Any]:
        entry = {
            "file": _text_of(extents[place[0]].source.shown),
            "line": place[1],
            "cause": Cause(cause).name.lower(),
        }
        if cause in (Cause.EXACT, Cause.NEAR):
            entry["matched"] = {"file": _text_of(extents[match[0]].source.shown), "line": match[1]}
        elif cause == Cause.EXCLUDED and item < 0:  # its own file is excluded
            entry["matched"] = {"file": entry["file"], "line": entry["line"]}
        elif cause == Cause.EXCLUDED:
            found = self.exclusion.items[item]
            entry["matched"] = {"file": _text_of(found.source.shown), "line": found.line, "text": found.text}
        return entry


def note_inputs(signing: SigningJobs, signed: Sequence[Signed]) -> None:
    """Enter in the folder's origin what the first round read, and whether that only adds to what it held."""
    target, old = signing.target, signing.target.old
    read = [
        (extent.source, fingerprint)
        for job, found in zip(signing.jobs, signed, strict=True)
        for extent, fingerprint in zip(job.read.extents, found.fingerprints, strict=True)
    ]
    target.origin = with_read(target.origin, target.sources, read)
    if old and old.recipe == target.manifest.recipe and set(old.fingerprints) <= {one for _, one in read}:
        earlier = lineage_of(target.folder.path).grown_from
        target.origin.grown_from = list(dict.fromkeys([*earlier, old.content()]))


def _by_cause(counts: list[int]) -> dict[str, int]:
    return {cause.name.lower(): counts[cause] for cause in REMOVALS}


def _text_of(path: str) -> str:
    """Return a path as text that JSON can hold, with escapes for any bytes that are not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
