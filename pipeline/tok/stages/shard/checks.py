"""What `tok shard` refuses to publish or to commit, besides what holds for every folder of shards."""

from tok.base.errors import TokError
from tok.base.sizes import counted
from tok.corpus.reading.dividing import nothing_chosen
from tok.corpus.reading.intake import require_documents, require_matches
from tok.corpus.selection.splits import Corpus
from tok.stages.driver.jobs import CorpusJob
from tok.stages.shard.options import ShardOptions
from tok.stages.shard.preparing import Sharding
from tok.stages.shards_folder.checks import CHANGED, refuse_changed_input
from tok.stages.shards_folder.targets import ShardsTarget
from tok.tokens.shards.labels import LabelledFolder
from tok.tokens.shards.manifest import ListColumn


def refuse_if_changed(settings: Sharding, job: CorpusJob, index: int, fingerprints: list[str]) -> None:
    """Stop before a shard is published, if it differs from the main folder's and --force was not given."""
    if settings.force or not job.committed:
        return
    stretches = job.committed[index].result.shards[0].stretches if index < len(job.committed) else None
    if stretches is None or [stretch.fingerprint for stretch in stretches] != fingerprints:
        changed = (stretch.extent for stretch in stretches or () if stretch.fingerprint not in fingerprints)
        source = job.read.extents[next(changed, 0)].source
        raise settings.folders[0].refusal(CHANGED.format(source.shown))


def refuse_to_renumber(target: ShardsTarget) -> None:
    """Raise if a folder would lose the numbering that it shares with its other splits, as when it is made alone."""
    if target.old is None:
        return
    before, now = (LabelledFolder(target.folder.path, one) for one in (target.old, target.manifest))
    for column, name in enumerate(target.old.kept):
        if _loses_row(target.old.lists.get(name), target.manifest.lists.get(name)):
            raise target.folder.refusal(f"this run would change the rows that its column {name!r} gives")
        if name in target.old.columns and target.old.columns[name] != target.manifest.columns.get(name):
            loses_labels = not set(before.labels(column) or ()) <= set(now.labels(column) or ())
            if loses_labels or (before.dtype(column) != now.dtype(column) and not now.has_labels(column)):
                raise target.folder.refusal(
                    f"its column {name!r} is stored in common with other splits, and this run would change its numbers"
                )


def _loses_row(before: ListColumn | None, now: ListColumn | None) -> bool:
    return before is not None and (now is None or now.kind != before.kind or now.width < before.width)


def check_shards(targets: list[ShardsTarget], corpus: Corpus, options: ShardOptions) -> None:
    """Raise if the manifests must not be committed. The main folder's is the last."""
    refuse_changed_input(targets, corpus, options.force)
    manifest = targets[-1].manifest
    require_matches(manifest.matches)
    if not manifest.documents:
        records = sum(stretch.records for entry in manifest.shards for stretch in entry.stretches)
        if held_out := manifest.account.count("held_out"):
            raise TokError(
                f"--holdout took all {counted(held_out, 'document')}, and left none for train",
                "Give a smaller share. Documents with the same words, or the same first message, stay together.",
            )
        require_documents(manifest.account)
        skipped = manifest.account.count("skipped")
        raise nothing_chosen(corpus, options.split or "train", options.fraction, records, skipped)
    if not manifest.tokens:
        raise TokError("the corpus is empty: its documents hold no text", "Check the input and --field.")
