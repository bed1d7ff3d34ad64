"""What `tok.build` returns, and what it raises if it could not finish."""

from dataclasses import dataclass, field

from tok.base.account import AccountDict
from tok.base.errors import TokError


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """What became of one step."""

    source: str | None  # None for the vocabulary and the plan
    stage: str  # "clean", "vocab", "shard", "pack" or "plan"
    ran: bool  # to its end; never in a dry run
    why: str
    state: str  # what it was found to be: "fresh", "missing", "stale", "damaged" or "unchecked"
    out: str
    needs_force: bool = False
    seconds: float = 0.0
    account: AccountDict | None = None  # of its folder, if that is finished
    error: str | None = None  # why it did not run to its end


@dataclass(frozen=True, kw_only=True)
class BuildResult:
    """What `tok.build` did, or with `dry_run` would do."""

    out: str
    plan: str
    steps: list[StepResult]
    dry_run: bool = False
    gone: list[str] = field(default_factory=list)  # the sources that are on disk, and no longer in the file
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)


class UnfinishedBuild(TokError):
    """A build has stopped short. `result` says how far each step got."""

    result: BuildResult
