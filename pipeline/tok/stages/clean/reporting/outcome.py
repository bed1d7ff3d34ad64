"""What `tok clean` removed and why: for the manifest, for the result, and record by record for --removed.

Work files name a record by the number of its extent and its line. This turns those into the names of files.
"""

import copy
import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from tok.base.account import CAUSES, Account
from tok.base.progress import Reporter
from tok.corpus.reading.intake import Intake, as_inputs, joined
from tok.corpus.reading.skips import Skips
from tok.corpus.sources.cleaned import CorpusManifest, EarlierCorpus, Example, LanguageCounts, Removals
from tok.corpus.sources.source import printable
from tok.lineage.note import lineage_of
from tok.stages.clean.earlier.documents import EarlierDocuments
from tok.stages.clean.excluding.index import Exclusion
from tok.stages.clean.grouping.judging import EXAMPLES
from tok.stages.clean.grouping.verdicts import PlacedExtent, Removal, Verdicts
from tok.stages.clean.preparing import SigningJobs
from tok.stages.clean.reporting.result import CleanResult
from tok.stages.clean.reporting.samples import Sample, note_samples
from tok.stages.clean.sifting.sightings import Hide, LanguageTally, Sightings, add_tally, excerpt
from tok.stages.clean.signing import Signed
from tok.stages.clean.subjects import quoted
from tok.stages.clean.work_files import (
    BYTE,
    CAUSE_NAMES,
    CAUSE_NUMBERS,
    DROPPED,
    IN_EARLIER,
    REMOVALS,
    Cause,
    read_rows,
    read_whole,
)
from tok.stages.clean.writing.job import KeptRecords, WriteJob, WritingJobs
from tok.stages.driver.drive import Finished
from tok.stages.driver.provenance import versions_of, with_read
from tok.storage.file_set import FileSet
from tok.storage.folders.folder import Folder

ROWS_AT_ONCE = 1 << 15


@dataclass(frozen=True)
class Outcome:
    """All that is known of the records once the duplicates are grouped."""

    folder: Folder
    signed: Sequence[Signed]
    extents_by_job: list[list[PlacedExtent]]
    verdicts: Verdicts
    exclusion: Exclusion
    earlier: EarlierDocuments
    hide: Hide  # for the excluded items, which may hold an address that a document had too

    @functools.cached_property
    def seen(self) -> Sightings:
        """What all jobs saw. An extent there is numbered through all of them."""
        total, first_extent = Sightings(), 0
        for job, extents in zip(self.signed, self.extents_by_job, strict=True):
            for file in job.sightings:
                own = msgspec.msgpack.decode(read_whole(self.folder, file, BYTE).data, type=Sightings)
                for sighting in itertools.chain.from_iterable(own.samples.values()):
                    sighting.line += extents[sighting.extent].lines_before + 1
                    sighting.extent += first_extent
                total.add(own)
            first_extent += len(extents)
        return total

    @property
    def _extents(self) -> list[PlacedExtent]:
        return [extent for extents in self.extents_by_job for extent in extents]

    def fill(self, writing: WritingJobs, finished: Finished[WriteJob, KeptRecords]) -> None:
        """Enter the last round's files in the manifest, with the counts and examples of what was removed."""
        if len(finished) < len(self.signed):
            return  # other parts have yet to write
        manifest, verdicts, extents = writing.target.manifest, self.verdicts, self._extents
        written = [output.result for _, (output,) in finished]
        files = [entry for job in written for entry in job.files]
        manifest.files = sorted(files, key=lambda entry: entry.file.name)
        manifest.fingerprints = [fingerprint for job in self.signed for fingerprint in job.fingerprints]
        manifest.removed = removals_of(verdicts)
        manifest.kept_bytes = verdicts.bytes[Cause.KEPT]
        manifest.after = [
            EarlierCorpus(one.manifest.content(), count)
            for one, count in zip(self.earlier.folders, verdicts.by_earlier, strict=True)
        ]
        manifest.excluded_files = self.exclusion.by_file(verdicts.by_item)
        manifest.cut_bytes = {
            cause: self.seen.bytes_cut[cause] for cause in CAUSES if cause in self.seen.bytes_cut
        }
        manifest.languages = _languages([self.seen.languages, *(job.languages for job in written)])
        manifest.groups = [
            Example(
                group.documents,
                extents[group.extent].source.name,
                group.line,
                quoted(written[group.job].quotes[group.record].start),
            )
            for group in verdicts.groups
        ]
        items = self.exclusion.items
        manifest.excluded_items = [
            Example(count, items[item].source.name, items[item].line, self.hide(items[item].text))
            for item, count in itertools.islice(verdicts.by_item.items(), EXAMPLES)
        ]
        intakes = self._intakes()
        read = sum(intake.account.read for intake in intakes)
        left_out = {"skipped": verdicts.documents[Cause.SKIPPED], **manifest.removed.documents}
        unread = {name for intake in intakes for name in intake.account.unread}
        changed = sum((Counter(job.changed) for job in written), Counter[str]())
        manifest.account = Account.of(read, verdicts.documents[Cause.KEPT], left_out, changed, unread)
        libraries = ["pycld2"] if manifest.recipe.keys() & {"lang", "quality"} else []
        libraries += ["pyarrow"] if any(entry.file.name.endswith(".parquet") for entry in files) else []
        writing.target.origin.versions = versions_of(*libraries)
        writing.target.inputs = as_inputs(intakes)
        note_samples(self.folder, manifest, self._samples(written), self.seen.lines)

    def _samples(self, written: Sequence[KeptRecords]) -> dict[str, list[Sample]]:
        extents = self._extents
        samples = {
            cause: [Sample(extents[one.extent].source.name, one.line, one.value, one.text) for one in sample]
            for cause, sample in self.seen.samples.items()
        }
        for _, job, record, removal in map(msgspec.structs.astuple, self.verdicts.samples):
            (extent, line), quote = removal.place, written[job].quotes[record]
            value = quote.characters if removal.cause == Cause.LENGTH else self._why(removal, extents)
            sample = Sample(extents[extent].source.name, line, value, excerpt(quote.start, str))
            samples.setdefault(CAUSE_NAMES[removal.cause], []).append(sample)
        return samples

    def _intakes(self) -> list[Intake]:
        """Return the intake of each source, with the records that were judged to go taken from those kept."""
        intakes, extents = joined(copy.copy(one) for job in self.signed for one in job.intakes), self._extents
        by_name = {intake.name: intake for intake in intakes}
        for removal in self.verdicts.removals:
            (extent, line), cause = removal.place, CAUSE_NAMES[removal.cause]
            intake = by_name[extents[extent].source.name]
            intake.account += Account(kept=-removal.documents, left_out={cause: removal.documents})
            intake.examples = {cause: (line - 1, self._why(removal, extents))} | intake.examples
        return intakes

    def _why(self, removal: Removal, extents: list[PlacedExtent]) -> str:
        if removal.cause == Cause.LENGTH:
            return "its length is outside the limits"
        if removal.cause == Cause.NO_LINES_LEFT:
            return "it has no other line"
        if removal.match[0] == IN_EARLIER:
            return "it repeats {}:{}".format(*self.earlier.locate(removal.match[1]))
        if removal.cause != Cause.EXCLUDED:
            return f"it repeats {extents[removal.match[0]].source.name}:{removal.match[1]}"
        if removal.item < 0:
            return "its own file is excluded"
        item = self.exclusion.items[removal.item]
        return f"it overlaps {item.source.name}:{item.line}, {self.hide(item.text)!r}"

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
            removed=manifest.removed.documents,
            kept_bytes=manifest.kept_bytes,
            removed_bytes=manifest.removed.bytes,
            cut_bytes=manifest.cut_bytes,
            after={
                one.folder.shown: count
                for one, count in zip(self.earlier.folders, self.verdicts.by_earlier, strict=True)
            },
            excluded_files=manifest.excluded_files,
            languages=manifest.languages,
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
            "file": printable(extents[place[0]].source.shown),
            "line": place[1],
            "cause": CAUSE_NAMES[cause],
        }
        if match[0] == IN_EARLIER:
            file, line = self.earlier.locate(match[1])
            entry["matched"] = {"file": printable(file), "line": line}
        elif cause in (Cause.EXACT, Cause.NEAR):
            entry["matched"] = {"file": printable(extents[match[0]].source.shown), "line": match[1]}
        elif cause == Cause.EXCLUDED and item < 0:  # its own file is excluded
            entry["matched"] = {"file": entry["file"], "line": entry["line"]}
        elif cause == Cause.EXCLUDED:
            found = self.exclusion.items[item]
            entry["matched"] = {
                "file": printable(found.source.shown),
                "line": found.line,
                "text": self.hide(found.text),
            }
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


def removals_of(verdicts: Verdicts) -> Removals:
    """Return the counts of the causes that any run may have, and of the others that this one had."""
    others = (CAUSE_NUMBERS[cause] for cause in CAUSES if cause != "skipped")
    causes = [*REMOVALS, *(cause for cause in others if verdicts.documents[cause])]
    return Removals(
        {CAUSE_NAMES[cause]: verdicts.documents[cause] for cause in causes},
        {CAUSE_NAMES[cause]: verdicts.bytes[cause] for cause in causes},
    )


def _languages(tallies: Sequence[LanguageTally]) -> list[LanguageCounts]:
    total: LanguageTally = {}
    for tally in tallies:
        add_tally(total, tally)
    languages = []
    for language, by_cause in sorted(total.items()):
        causes = [cause for cause in CAUSES if cause in by_cause]
        documents, sizes = ({cause: by_cause[cause][column] for cause in causes} for column in range(2))
        languages.append(LanguageCounts(language, *by_cause.get("kept", (0, 0)), documents, sizes))
    return sorted(languages, key=lambda one: -one.kept - sum(one.removed.values()))
