"""What a stage returns to its caller.

Each stage has a result class of its own. The fields that they have in common are declared and filled in here.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from tok.base.account import AccountDict
from tok.stages.driver.drive import Run, targets_of
from tok.stages.driver.jobs import JobList, M, Target


@dataclass(frozen=True, kw_only=True)
class StageResult:
    """What one run of a stage did to one folder."""

    out: str
    account: AccountDict
    jobs_missing: int = 0  # with `part`, those of this round still to do; nothing is committed until then
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # those warnings that tell of a change above its inputs

    def ending(self, run: Run) -> Self:
        """Return this result with the time that the run has taken, and with its warnings."""
        return replace(
            self, seconds=time.perf_counter() - run.started, warnings=run.reporter.warnings, stale=run.stale
        )


@dataclass(frozen=True, kw_only=True)
class TokensResult(StageResult):
    """The result of a stage that writes tokens, to a folder for each split."""

    tokens: int
    documents: int
    trained_share: float | None  # of the tokens; None unless there is a loss mask
    splits: Mapping[str, Self] = field(default_factory=dict)  # the results of the other splits' folders


T = TypeVar("T", bound=TokensResult)


def sum_up(
    job_lists: Sequence[JobList[M, Any, Any]], missing: int, run: Run, result_of: Callable[[Target[M]], T]
) -> T:
    """Return the main folder's result, with those of its siblings in `splits`."""
    *siblings, main = targets_of(job_lists)
    splits = {target.split: replace(result_of(target), jobs_missing=missing) for target in siblings}
    return replace(result_of(main), jobs_missing=missing, splits=splits).ending(run)
