"""What `tok shard` refuses to commit, and what it warns of in the shards that it has committed.

Names, sizes and recipes are compared before any work. A change of content shows only in the fingerprints of what
the jobs have read, so it is refused here.
"""

import msgspec

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.corpus.reading.dividing import nothing_chosen
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.splits import Corpus
from tok.corpus.selection.where import report_matches, require_matches
from tok.stages.driver.jobs import CorpusJob
from tok.stages.shard.options import ShardOptions
from tok.stages.shard.preparing import Sharding
from tok.stages.shard.targets import ShardsTarget
from tok.storage.folders.files import read_checked
from tok.tokens.shards.writer import Skipped

SUSPECT_UNKNOWN_RATE = 0.05
CHANGED = "what is read from {} has changed since it was sharded"


def refuse_if_changed(settings: Sharding, job: CorpusJob, index: int, fingerprints: list[str]) -> None:
    """Stop before a shard is published, if it differs from the main folder's and --force was not given."""
    if settings.force or not job.committed:
        return
    stretches = job.committed[index].result.shards[0].stretches if index < len(job.committed) else None
    if stretches is None or [stretch.fingerprint for stretch in stretches] != fingerprints:
        changed = (stretch.extent for stretch in stretches or () if stretch.fingerprint not in fingerprints)
        source = job.read.extents[next(changed, 0)].source
        raise settings.folders[0].refusal(CHANGED.format(source.shown))


def check_shards(targets: list[ShardsTarget], corpus: Corpus, options: ShardOptions) -> None:
    """Raise if the manifests must not be committed. The main folder's is the last."""
    refuse_changed_input(targets, corpus, options.force)
    manifest = targets[-1].manifest
    require_matches(manifest.matches)
    if not manifest.documents:
        records = sum(stretch.records for entry in manifest.shards for stretch in entry.stretches)
        skipped = sum(entry.skipped for entry in manifest.shards)
        raise nothing_chosen(corpus, options.split or "train", options.fraction, records, skipped)
    if not manifest.tokens:
        raise TokError("the corpus is empty: its documents hold no text", "Check the input and --field.")


def refuse_changed_input(targets: list[ShardsTarget], corpus: Corpus, force: bool) -> None:
    """Raise if the input changed during the run or, without `force`, if a folder would lose documents."""
    corpus.check_unchanged()
    if not force:
        for target in targets:
            _refuse_to_lose_documents(target)


def _refuse_to_lose_documents(target: ShardsTarget) -> None:
    """Raise unless every stretch of the old manifest is in the new one too."""
    now = {fingerprint for entry in target.manifest.shards for fingerprint in entry.fingerprints}
    for entry in target.old.shards if target.old else ():
        for stretch in entry.stretches:
            if stretch.fingerprint not in now:
                raise target.folder.refusal(CHANGED.format(stretch.input))


def warn_of_contents(target: ShardsTarget, reporter: Reporter) -> None:
    """Report skipped and unmatched records, an empty folder, and a high share of unknown tokens."""
    _report_skips(target, reporter)
    manifest, shown = target.manifest, target.folder.shown
    report_matches(manifest.matches, reporter, shown)
    if not manifest.documents:
        reporter.warn(f"{shown} has no documents")
    for index, name in enumerate(manifest.fields):
        tokens = sum(entry.tokens[index] for entry in manifest.shards)
        rate = sum(entry.unknown[index] for entry in manifest.shards) / max(1, tokens)
        if rate > SUSPECT_UNKNOWN_RATE:
            where = f"{shown} ({name})" if len(manifest.fields) > 1 else shown
            reporter.warn(
                f"{rate:.1%} of the tokens in {where} are unknown; is this the right vocabulary for the text?"
            )


def _report_skips(target: ShardsTarget, reporter: Reporter) -> None:
    skips = Skips(target.folder.note_path("skipped.jsonl"))
    for entry in target.manifest.shards:
        for file in entry.files:
            if file.role == "skipped":
                for bad in msgspec.json.decode(read_checked(target.folder.path, file), type=list[Skipped]):
                    skips.add(bad.file, entry.stretches[bad.stretch].first_line + bad.line + 1, bad.cause)
    skips.report(reporter)
