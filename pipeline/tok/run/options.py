"""The options that say how a command's jobs are run."""

from dataclasses import KW_ONLY
from typing import Annotated

from tok.base.options import RUNNING, Option, ProgressOptions, at_least


class WorkerOptions(ProgressOptions):
    """The options of a command that runs on this machine's cores."""

    _: KW_ONLY
    workers: Annotated[
        int | None,
        Option("How many cores to use.", "N", RUNNING, at_least(1), unset="the cores that tok may use"),
    ] = None


class ClusterOptions(WorkerOptions):
    """The options of a command whose jobs can also run on Ray."""

    _: KW_ONLY
    ray: Annotated[
        str | None,
        Option("Run the jobs on a Ray cluster, or on 'local'.", "ADDRESS", RUNNING, words=("local",)),
    ] = None
