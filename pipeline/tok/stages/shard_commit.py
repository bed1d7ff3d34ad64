"""The end of `tok shard`: from finished jobs to committed manifests."""

from collections.abc import Iterator, Sequence

import msgspec

from tok.base.errors import TokError
from tok.base.folders import PRIVATE
from tok.base.manifest import read_checked
from tok.base.progress import Reporter
from tok.corpus.selection import nothing_chosen
from tok.corpus.skips import Skips
from tok.corpus.splits import Corpus
from tok.stages.origin import Origin, note_origin
from tok.stages.shard_job import (
    JobResult,
    Sharding,
    ShardJob,
)
from tok.stages.shard_plan import Pass, Target
from tok.store.manifests import Shard
from tok.store.shard_writer import Skipped

SUSPECT_UNKNOWN_RATE = 0.05


def fill_manifests(one: Pass, jobs: Sequence[ShardJob], results: list[JobResult]) -> None:
    for index, target in enumerate(one.targets):
        manifest = target.manifest
        manifest.shards = list(_with_first_lines(jobs, results, index))
        manifest.documents = sum(entry.documents for entry in manifest.shards)
        manifest.tokens = sum(sum(entry.tokens) for entry in manifest.shards)
        target.reused = sum(result.reused for result in results)


def _with_first_lines(jobs: Sequence[ShardJob], results: list[JobResult], output: int) -> Iterator[Shard]:
    line = 0
    for job, result in zip(jobs, results, strict=True):
        current = None
        for entry in (outputs[output] for outputs in result.shards):
            stretches = []
            for stretch in entry.stretches:
                if stretch.span != current:
                    current, span = stretch.span, job.read.spans[stretch.span]
                    line = span.first_line if span.first_line is not None else line if span.start else 0
                stretches.append(msgspec.structs.replace(stretch, first_line=line))
                line += stretch.lines
            yield msgspec.structs.replace(entry, stretches=tuple(stretches))


def check_before_commit(
    passes: list[Pass], corpus: Corpus, fraction: float, force: bool, reporter: Reporter
) -> None:
    corpus.check_unchanged()
    for one in passes:
        for target in one.targets:
            now = {found for entry in target.manifest.shards for found in entry.fingerprints}
            old = (
                stretch
                for entry in (target.old.shards if target.old and not force else ())
                for stretch in entry.stretches
            )
            if gone := next((stretch for stretch in old if stretch.fingerprint not in now), None):
                raise target.folder.refusal(f"what was read of {gone.input} has changed since it was sharded")
    manifest = passes[-1].targets[0].manifest
    if not manifest.documents:
        records = sum(stretch.records for entry in manifest.shards for stretch in entry.stretches)
        raise nothing_chosen(
            corpus, passes[-1].spec, fraction, records, sum(e.skipped for e in manifest.shards)
        )
    if not manifest.tokens:
        raise TokError("the corpus is empty: its documents hold no text", "Check the input and --field.")
    reporter.before_commit()


def commit(targets: list[Target], settings: Sharding, origin: Origin, sweep: bool) -> None:
    siblings: dict[str, str] = {}
    for target in targets:
        for stored, vocab in zip(target.manifest.vocabs, settings.vocabs, strict=True):
            stored.store(target.folder, vocab.source)
        target.manifest.siblings = dict(sorted(siblings.items())) if target is targets[-1] else {}
        siblings[target.manifest.split] = target.folder.commit(target.manifest, target.old, sweep)
        split_of = None if target is targets[-1] else targets[-1].folder.path.name
        note_origin(target.folder, msgspec.structs.replace(origin, split_of=split_of))


def warn_of_contents(target: Target, reporter: Reporter) -> None:
    manifest, skips = target.manifest, Skips(target.folder.path / PRIVATE / "skipped.jsonl")
    for entry in manifest.shards:
        if entry.skipped:
            for bad in msgspec.json.decode(
                read_checked(target.folder.path, entry.files[-1]), type=list[Skipped]
            ):
                skips.add(bad.file, entry.stretches[bad.stretch].first_line + bad.line + 1, bad.cause)
    skips.report(reporter)
    if not manifest.documents:
        reporter.warn(f"{target.folder.shown} has no documents")
    for index, name in enumerate(manifest.fields):
        rate = sum(e.unknown[index] for e in manifest.shards) / max(
            1, sum(e.tokens[index] for e in manifest.shards)
        )
        if rate > SUSPECT_UNKNOWN_RATE:
            where = target.folder.shown + f" ({name})" * (len(manifest.fields) > 1)
            reporter.warn(
                f"{rate:.1%} of the tokens in {where} are unknown; is this the right vocabulary for the text?"
            )
