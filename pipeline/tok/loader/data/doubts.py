"""What a loader or a dataset warns of when it opens its data.

Each warning is of something that the user may have meant, but should know: a source that is stale, documents that the
task loses, labels that may be misread, or a plan that reads a source too often.
"""

from collections.abc import Iterator
from typing import cast

from tok.base.progress import warn
from tok.base.sizes import counted
from tok.chat.messages.flags import truth_of
from tok.corpus.fields import listed
from tok.lineage.staleness import stale_reasons
from tok.loader.data.sources import Sources
from tok.loader.rows.lists import ListRows
from tok.loader.tasks.task import Task
from tok.tokens.shards.reader import ShardReader

MOST_PASSES = 4  # beyond this, repeats are worth little (Muennighoff et al., 2023)
CUTS = "the maximum length cuts the end off"


def warn_of_data(sources: Sources, task: Task) -> None:
    folders = [rows.reader.path for rows in sources.rows if not isinstance(rows, ListRows)]
    stale = (reason for folder in folders for reason in stale_reasons(folder))
    own = (doubt for rows in sources.rows for doubt in rows.doubts())
    for warning in dict.fromkeys(
        [*stale, *own, *_losses(sources, task), *_unclear_labels(sources), *overread(sources)]
    ):
        warn(warning)


def _losses(sources: Sources, task: Task) -> Iterator[str]:
    for name, rows in zip(sources.names, sources.rows, strict=True):
        account = rows.account()
        account.check(name)
        among = f"of the {account.read:,} in {name}, such as"
        if example := rows.example("too_long") or rows.example("empty"):
            too_long, empty = account.count("too_long"), account.count("empty")
            can_truncate = too_long and getattr(task, "overflow", None) == "drop"
            advice = "; overflow='truncate' keeps the long ones" if can_truncate else ""
            yield f"left out {counted(too_long, 'document')} as too long and {empty:,} as empty, {among} {example}{advice}"
        if example := rows.example("truncated"):
            cut = counted(account.count("truncated"), "conversation" if rows.framed else "document")
            yield f"{CUTS} {cut}, {among} {example}"


def _unclear_labels(sources: Sources) -> Iterator[str]:
    """Yield a warning for each column that marks answers as bad, but is numbered as classes because of other texts."""
    for name, rows in zip(sources.names, sources.rows, strict=True):
        for column in rows.answer_labels:
            shards = cast(ShardReader, rows.reader)
            texts = shards.labels_of(shards.manifest.kept.index(column)) or []
            others = [text for text in texts if truth_of(text) is None]
            if others and any(truth_of(text) is False for text in texts):
                yield (
                    f"{column!r} in {name} has false values, but also {listed(others)}, so 1 and 0 do not stand for "
                    f"good and bad; labels[{column!r}] says what each number means"
                )


def overread(sources: Sources) -> Iterator[str]:
    """Yield a warning for each source that a plan reads more often than is worthwhile."""
    plan = sources.schedule
    drawn = [] if plan.repeats else plan.counts(0, plan.rows).tolist()
    for name, rows, count in zip(sources.names, sources.rows, drawn, strict=False):
        if count > MOST_PASSES * rows.count:
            yield (
                f"{name} is read {count / rows.count:,.2f} times over; past {MOST_PASSES} passes, "
                "a model gains little from a source and starts to memorize it"
            )
