"""What a loader or a dataset warns of when it opens its data.

Each warning is of something that the user may have meant, but should know: a source that is stale, documents that the
task loses, or a plan that reads a source too often.
"""

from collections.abc import Iterator

from tok.base.progress import warn
from tok.base.sizes import counted
from tok.lineage.staleness import stale_reasons
from tok.loader.data.sources import Sources
from tok.loader.rows.lists import ListRows
from tok.loader.tasks.task import Task

MOST_PASSES = 4  # beyond this, repeats are worth little (Muennighoff et al., 2023)
# By cause: what the task does, and what would avoid it.
LOSSES = {
    "too_long": ("leaves out {} as too long", "; overflow='truncate' keeps their starts"),
    "empty": ("leaves out {} as empty", ""),
    "truncated": ("cuts the end off {}", "; a larger maximum length keeps more"),
}


def warn_of_data(sources: Sources, task: Task) -> None:
    folders = [rows.reader.path for rows in sources.rows if not isinstance(rows, ListRows)]
    stale = (reason for folder in folders for reason in stale_reasons(folder))
    for warning in dict.fromkeys([*stale, *_losses(sources, task), *overread(sources)]):
        warn(warning)


def _losses(sources: Sources, task: Task) -> Iterator[str]:
    for name, rows in zip(sources.names, sources.rows, strict=True):
        account = rows.account()
        account.check(account.kept, name)
        for cause, (action, advice) in LOSSES.items():
            if example := rows.example(cause):
                share = f"{account.count(cause):,} of the {counted(account.read, 'document')} in {name}"
                advice = "" if cause == "too_long" and getattr(task, "overflow", "") == "truncate" else advice
                yield f"tok.{type(task).__name__} {action.format(share)}, such as {example}{advice}"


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
