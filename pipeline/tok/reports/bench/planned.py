"""Measures, for `tok bench plan.toml`, how fast each phase of a plan loads. Nothing is written.

A state takes the loader to the start of each phase at once, so the plan need not be read through.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from tok.base.errors import require
from tok.base.progress import Reporter
from tok.loader.data.sources import DataOptions, open_sources
from tok.loader.loader import Loader
from tok.loader.order.regimes import Share, regime_at
from tok.loader.tasks.causal import Causal
from tok.reports.bench.loaders import Loading, finisher, wait_fraction
from tok.reports.bench.measure import Timing, interleave, summarize
from tok.reports.bench.report import BenchResult, bottleneck_of
from tok.reports.loading.data import task_for
from tok.reports.options import BenchOptions
from tok.stages.staleness import warn_if_stale
from tok.storage.places import Place


@dataclass(frozen=True)
class _Phase:
    loader: Loader  # which all the phases share
    loading: Loading
    state: dict[str, Any]  # at its start
    steps: int
    tokens: int

    def batches(self) -> Iterator[Any]:
        """Yield the phase's batches, again and again."""
        while True:
            self.loader.load_state_dict(self.state)
            for _ in range(self.steps):
                yield self.loader.next_batch()

    def timed(self, seconds: float) -> Timing:
        batches = self.batches()
        return self.loading.timed(batches, seconds, finisher(next(batches)))


def bench_plan(path: Place, options: BenchOptions, reporter: Reporter) -> BenchResult:
    """Return the timing of each phase, and how much a trainer would wait in the phase where it waits most."""
    require(
        isinstance(task_for(path), Causal),
        f"{path} is a plan over shards",
        "`tok bench` measures packed rows.",
    )
    batch_size, step_ms = options.batch_size, options.step_ms
    with reporter.relaying_warnings():
        sources = open_sources(path, Causal(), DataOptions())
        loader = Loader(path, batch_size, device=options.device, rank=0, world_size=1)
    warn_if_stale([rows.reader.path for rows in sources.rows], reporter)
    schedule, regimes = sources.schedule, sources.regimes(Share(batch_size))
    slot, fresh = 0.4 * options.seconds / len(schedule.starts), loader.state_dict()
    phases: dict[int, _Phase] = {}
    for number, (start, stop) in enumerate(itertools.pairwise([*schedule.starts, schedule.rows])):
        regime = regime_at(regimes, start)
        if not regime.steps:
            continue  # the loader has warned of it
        size, (seq_len,) = regime.share.batch_size, regime.widths
        folder = next(rows.reader.path for rows in sources.rows if rows.widths == regime.widths)
        first = min(start, regime.stop - size)
        steps, tokens = max(1, (stop - first) // size), (stop - start) * seq_len
        phases[number] = _Phase(loader, Loading(folder, size), fresh | {"rows": first}, steps, tokens)

    with loader:
        reporter.step("measuring the phases", None)
        ways = {str(number): functools.partial(phase.timed, slot / 5) for number, phase in phases.items()}
        runs = interleave(ways, slot * len(phases))
        waits = [wait_fraction(one.batches(), step_ms / 1000, slot) for one in phases.values() if step_ms]
    stages = []
    for number, phase in phases.items():
        what = f"tok.Loader, from the start of phase {number}"
        stage = summarize(f"phase-{number}", what, runs[str(number)])
        stages.append(replace(stage, projected_seconds=phase.tokens / stage.tokens_per_second))
    result = BenchResult(stages, batch_size=batch_size, step_ms=step_ms, warnings=reporter.warnings)
    result.wait_fraction = max(waits, default=None)
    result.bottleneck = bottleneck_of(result, False)
    return result
