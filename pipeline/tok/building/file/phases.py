"""The file's [[phase]] tables, checked against its sources before any work."""

from collections.abc import Mapping, Sequence
from typing import Any

from tok.base.config import as_flag_name, nearest
from tok.base.errors import UsageError
from tok.building.file.sources import SourceSettings
from tok.building.file.tables import ConfigTable
from tok.loader.data.phase import TABLE_KEYS, Phase, phase_of
from tok.stages.pack.options import PackOptions


def read_phases(top: ConfigTable, sources: Sequence[SourceSettings]) -> list[Phase]:
    """Return the phases, whose weights are by the sources' names."""
    tables = top.get("phase") or []
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise top.error(
            "phase", "phase is no list of tables", "Write [[phase]] above each, with double brackets."
        )
    by_name, phases = {source.name: source for source in sources}, list[Phase]()
    for index, values in enumerate(tables):
        table = ConfigTable(top.file, ("phase",), values)
        table.require_known(map(as_flag_name, TABLE_KEYS))
        try:
            phase = phase_of({key.lower().replace("-", "_"): value for key, value in values.items()})
            require_sources(phase.weights, sources)
            if phase.ramp and not phases:
                raise UsageError("it has no earlier weights to ramp from", "Put a short phase before it.")
            mixed = [*(drawn_from(phases[-1]) if phase.ramp else ()), *drawn_from(phase)]
            advice = "Give them the same, or read them in different phases, with no ramp between."
            _require_same("seq_len", [by_name[name] for name in mixed], advice)
        except UsageError as error:
            raise UsageError(f"{top.file}, phase {index}: {error.cause}", error.advice) from None
        phases.append(phase)
    try:
        planned = [source for source in sources if is_planned(source.name, phases)]
        _require_same("strategy", planned, "A plan's rows are all packed in one way, so give them the same.")
    except UsageError as error:
        raise UsageError(f"{top.file}: {error.cause}", error.advice) from None
    return phases


def drawn_from(phase: Phase) -> list[str]:
    return [name for name, weight in phase.weights.items() if weight]


def is_planned(source: str, phases: Sequence[Phase]) -> bool:
    return not phases or any(source in phase.weights for phase in phases)


def require_sources(weights: Mapping[str, Any], sources: Sequence[SourceSettings]) -> None:
    names = [source.name for source in sources]
    for name in weights:
        if name not in names:
            advice = nearest(name, names, f"The sources are {', '.join(names)}.")
            raise UsageError(f"there is no source {name!r}", advice)


def _require_same(keyword: str, sources: Sequence[SourceSettings], advice: str) -> None:
    option = PackOptions.declared[keyword]
    by_value = {option.checked(source.pack.get(keyword, option.default)): source.name for source in sources}
    if len(by_value) > 1:
        (first, first_name), (other, other_name), *_ = by_value.items()
        key = as_flag_name(keyword)
        raise UsageError(f"{first_name} has {key} = {first}, but {other_name} has {other}", advice)
