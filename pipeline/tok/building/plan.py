"""The plan of a build: its phases and its packed folders go in, and a file for `tok.Loader` comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tok.base.config import toml_lines
from tok.base.progress import Reporter
from tok.building.steps.step import BuildStep
from tok.lineage.build_record import PLAN
from tok.loader.data.phase import Phase
from tok.storage.guard import Guard
from tok.storage.marks import is_marked, with_mark
from tok.storage.places import Place
from tok.storage.stores import store_at


def phases_of(given: Sequence[Phase], packed: Mapping[str, BuildStep]) -> list[Phase]:
    """Return the plan, with weights by folder. Without phases it reads each row once, and the shortest rows first."""
    if given:
        return [
            replace(phase, weights={packed[name].key: weight for name, weight in phase.weights.items()})
            for phase in given
        ]
    by_length: dict[int, dict[str, int]] = {}
    for step in packed.values():
        by_length.setdefault(step.manifest.recipe.seq_len, {})[step.key] = step.manifest.rows
    return [Phase(rows, rows=sum(rows.values())) for _, rows in sorted(by_length.items())]


def as_file(phases: Sequence[Phase]) -> bytes:
    lines = []
    for phase in phases:
        values = {
            "tokens": phase.tokens,
            "rows": phase.rows,
            "batch_size": phase.batch_size,
            "ramp": phase.ramp,
        }
        table = {key: value for key, value in values.items() if value} | {"weights": phase.weights}
        lines += ["[[phase]]", *toml_lines(table), ""]
    return with_mark("\n".join(lines) + "\n", "# {}. To change this plan, change the file of the build.")


def stored_plan(out: Place) -> bytes | None:
    """Return the plan that is there. Raise if it is a user's, which a build must not replace."""
    try:
        data = store_at(out).read(PLAN)
    except FileNotFoundError:
        return None
    Guard().check_file(out / PLAN, lambda: is_marked(data), is_named=False, force=False)
    return data


def write_plan(out: Place, phases: Sequence[Phase], reporter: Reporter) -> None:
    """Open the plan as a loader would, so that what one would refuse or warn of is known now, and then write it."""
    from tok.loader.data.doubts import overread
    from tok.loader.data.sources import DataOptions, open_sources
    from tok.loader.tasks.causal import Causal

    placed = [
        replace(phase, weights={out / key: weight for key, weight in phase.weights.items()})
        for phase in phases
    ]
    with reporter.relaying_warnings():
        sources = open_sources(placed, Causal(), DataOptions())
    for warning in overread(sources):
        reporter.warn(warning)
    store_at(out).put(PLAN, as_file(phases))
