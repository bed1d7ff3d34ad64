"""What held a stage back, from samples of its threads' states and the CPU time that it got.

At each sample, the cores that had no thread to run are put down to one cause. The cause with the most idle cores
is the limit, unless hardly any were idle.
"""

import statistics
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from tok.reports.bench.gauges import Moment

FEWEST_MOMENTS = 3
MOST_IDLE_SHARE = 0.2  # of the cores, while they still count as all busy
LEAST_GRANTED_SHARE = 0.7  # of the CPU time that threads were ready to use; any less, and it went elsewhere
NOTABLE_START_UP_SHARE = 0.25


class Limit(StrEnum):
    CORES = "cores"
    ONE_THREAD = "one thread"
    FEW_THREADS = "few threads"
    DISK = "disk"
    WAITS = "waits"
    OTHER_PROGRAMS = "other programs"


WORDS = {
    Limit.CORES: "all its cores were busy",
    Limit.ONE_THREAD: "one thread's work",
    Limit.FEW_THREADS: "fewer threads had work than there are cores",
    Limit.DISK: "waiting for the disk",
    Limit.WAITS: "waiting, but not for the disk",
    Limit.OTHER_PROGRAMS: "other programs, or a CPU quota, took its cores",
}


def limit_of(
    moments: Sequence[Moment], cores_busy: float, cores: int, start_up_seconds: float = 0.0
) -> Limit | None:
    """Return what held a stage back once it had started, or None if there are too few samples to tell."""
    if len(moments) < FEWEST_MOMENTS:
        return None
    wanted = statistics.mean(min(moment.ready, cores) for moment in moments)
    started = [moment for moment in moments if moment.seconds >= start_up_seconds]
    idle: Counter[Limit] = Counter()
    for moment in started:
        idle[_cause_of(moment)] += max(0, cores - moment.ready)
    # A stage that mostly waits wants so little that the samples cannot tell how much of it was granted.
    if wanted >= LEAST_GRANTED_SHARE and cores_busy < LEAST_GRANTED_SHARE * wanted:
        return Limit.OTHER_PROGRAMS
    if len(started) < FEWEST_MOMENTS:
        return None
    if idle.total() <= MOST_IDLE_SHARE * cores * len(started):
        return Limit.CORES
    return idle.most_common(1)[0][0]


def _cause_of(moment: Moment) -> Limit:
    if moment.on_disk:
        return Limit.DISK
    if moment.ready == 0:
        return Limit.WAITS
    return Limit.ONE_THREAD if moment.ready == 1 else Limit.FEW_THREADS


def in_words(limit: Limit | None, start_up_share: float = 0.0, serial_work: str = "") -> str | None:
    """Return the limit as the report gives it. `serial_work` is what is known to run on one thread."""
    parts = []
    if start_up_share >= NOTABLE_START_UP_SHARE:
        parts.append(f"start-up, {start_up_share:.0%} of this small sample's time")
    if limit is Limit.ONE_THREAD and serial_work:
        parts.append(f"{WORDS[limit]}: {serial_work}")
    elif limit:
        parts.append(WORDS[limit])
    return "; then ".join(parts) or None
