"""What is refused before a folder of shards is committed, and what is warned of afterwards.

Names, sizes and recipes are compared before any work. A change of content shows only in the fingerprints of what
the jobs have read, so it is refused here.
"""

import msgspec

from tok.base.progress import Reporter
from tok.corpus.reading.skips import Skips
from tok.corpus.selection.splits import Corpus
from tok.corpus.selection.where import report_matches
from tok.stages.shards_folder.targets import ShardsTarget, replaced_by_growth
from tok.storage.folders.files import read_checked
from tok.tokens.shards.writer import Skipped

SUSPECT_UNKNOWN_RATE = 0.05
CHANGED = "what is read from {} has changed since it was sharded"


def refuse_changed_input(targets: list[ShardsTarget], corpus: Corpus, force: bool) -> None:
    """Raise if the input changed during the run or, without `force`, if a folder would lose documents."""
    corpus.check_unchanged()
    if not force:
        for target in targets:
            _refuse_to_lose_documents(target)


def _refuse_to_lose_documents(target: ShardsTarget) -> None:
    """Raise unless every stretch of the old manifest is in the new one too."""
    now = {fingerprint for entry in target.manifest.shards for fingerprint in entry.fingerprints}
    is_replaced = replaced_by_growth(target.old, target.origin)
    for entry in target.old.shards if target.old else ():
        for stretch in entry.stretches:
            if stretch.fingerprint not in now and not is_replaced(stretch.input):
                raise target.folder.refusal(CHANGED.format(stretch.input))


def warn_of_contents(target: ShardsTarget, reporter: Reporter) -> None:
    """Report skipped and unmatched records, and a high share of unknown tokens."""
    _report_skips(target, reporter)
    manifest, shown = target.manifest, target.folder.shown
    report_matches(manifest.matches, reporter, shown)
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
                    stretch = entry.stretches[bad.stretch]
                    name = bad.file if target.manifest.recipe.get("paired") else stretch.input
                    skips.add(name, stretch.first_line + bad.line + 1, bad.cause)
    skips.report(reporter)
