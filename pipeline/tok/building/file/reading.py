"""Reading the file of a build: its path goes in, and the checked settings of every step come out.

Whatever can be wrong with the file itself is found here, before any work.
"""

import os
from dataclasses import dataclass
from typing import Any

from tok.base.config import BUILD_TABLES, as_flag_name, is_table, nearest, read_config
from tok.base.errors import UsageError, require
from tok.base.options import Options
from tok.base.progress import Reporter
from tok.building.file.paths import publishable, resolved
from tok.building.file.phases import drawn_from, is_planned, read_phases, require_sources
from tok.building.file.sources import (
    BY_HAND,
    STAGES,
    SourceSettings,
    StageDefaults,
    check_together,
    for_cleaned,
    read_sources,
)
from tok.building.file.tables import ConfigTable, Settings, keys_of
from tok.building.options import USUAL_OUT, BuildOptions
from tok.loader.data.phase import Phase
from tok.reports import options as looking
from tok.run.options import WorkerOptions
from tok.stages.clean.reopening import FIELD_KEYWORDS
from tok.stages.export.options import ExportOptions
from tok.stages.importing.options import ImportOptions
from tok.stages.vocab.options import LearnOptions
from tok.storage.places import Location, is_url, local_path

# The file may hold defaults for any command, so a key that a build has no use for need not be a mistake.
COMMAND_OPTIONS: dict[str, type[Options]] = STAGES | {
    "build": BuildOptions,
    "report": looking.ReportOptions,
    "inspect": looking.InspectOptions,
    "verify": WorkerOptions,
    "compare": looking.CompareOptions,
    "bench": looking.BenchOptions,
    "cat": looking.CatOptions,
    "encode": looking.EncodeOptions,
    "decode": looking.DecodeOptions,
    "import": ImportOptions,
    "export": ExportOptions,
}
OF_THE_COMMAND_LINE = ("json", "quiet")
NOT_OF_THE_DATA = (*BY_HAND, *OF_THE_COMMAND_LINE, "workers", "ray", "removed")


@dataclass(frozen=True)
class VocabSettings:
    own: Settings  # a change of these learns it again
    shared: Settings  # from the top level, where they serve other stages too
    weights: dict[str, float | None]  # by source; None for its share of all the text


@dataclass(frozen=True)
class BuildFile:
    path: str
    defaults: Settings  # of the build's own options
    sources: list[SourceSettings]
    vocab: VocabSettings | None  # None if every source takes a vocabulary that exists
    phases: list[Phase]
    recipe: dict[str, Any]  # what it says of the data, as that may be published

    @property
    def base(self) -> str:
        return os.path.dirname(self.path)


def read_build_file(location: Location, reporter: Reporter) -> BuildFile:
    require(not is_url(location), f"the file of a build cannot be {location}", "Give a local file.")
    path = local_path(location)
    require(
        os.path.isfile(path),
        f"{path} is a folder" if os.path.isdir(path) else f"{path}: no such file",
        'Give a TOML file with a table for each source, such as [source.web] with input = "crawl/".',
    )
    whole = ConfigTable(path, (), read_config(path))
    top, tables = _top_and_tables(whole)
    defaults = StageDefaults(top, tables, reporter)
    sources = read_sources(top, whole.inner("source"), defaults)
    if whole.get("source") and top.get("input") is not None:
        reporter.note("The top level's input is for the commands by hand, since the file has sources.")
    phases = read_phases(whole, sources)
    for source in sources:
        if not is_planned(source.name, phases):
            reporter.warn(f"no phase reads the source {source.name}; give it a weight, or 0 if that is meant")
    vocab = _vocab_settings(tables["vocab"], defaults, sources, phases)
    if vocab is None and defaults.own["vocab"]:
        reporter.note("[vocab] is not used, since every source is given a vocabulary.")
    own = {"out": USUAL_OUT} | top.settings(BuildOptions) | tables["build"].settings(BuildOptions)
    return BuildFile(path, resolved(own, os.path.dirname(path)), sources, vocab, phases, _recipe(whole))


def _top_and_tables(whole: ConfigTable) -> tuple[ConfigTable, dict[str, ConfigTable]]:
    """Return the keys of the top level, and each command's table. Raise if one has a key that no command takes."""
    top = {}
    for key, value in whole.values.items():
        if as_flag_name(key) in BUILD_TABLES:
            continue
        if not is_table(key, value) and not (
            isinstance(value, list) and value and isinstance(value[0], dict)
        ):
            top[key] = value
        elif as_flag_name(key) not in COMMAND_OPTIONS:
            known = [*BUILD_TABLES, *COMMAND_OPTIONS]
            raise whole.error(
                key, f"unknown table [{key}]", nearest(key, known, f"There are: {', '.join(known)}.")
            )
    rest = ConfigTable(whole.file, (), {key: value for key, value in whole.values.items() if key not in top})
    tables = {name: rest.inner(name) for name in COMMAND_OPTIONS}
    for name, table in tables.items():
        takes_input = ["input"] if name in ("vocab", "shard") else []
        table.require_known([*keys_of(COMMAND_OPTIONS[name]), *OF_THE_COMMAND_LINE, *takes_input])
    of_any = [key for options in COMMAND_OPTIONS.values() for key in keys_of(options)]
    top_table = ConfigTable(whole.file, (), top)
    top_table.require_known([*of_any, *OF_THE_COMMAND_LINE, "input"])
    return top_table, tables


def _vocab_settings(
    table: ConfigTable, defaults: StageDefaults, sources: list[SourceSettings], phases: list[Phase]
) -> VocabSettings | None:
    if all("vocab" in source.shard for source in sources):
        return None
    of_others = {keyword for stage in STAGES if stage != "vocab" for keyword in STAGES[stage].declared}
    settings = defaults.of("vocab")
    own = {
        key: value for key, value in settings.items() if key in defaults.own["vocab"] or key not in of_others
    }
    shared = {key: value for key, value in settings.items() if key not in own}
    weights: dict[str, float | None] = dict.fromkeys(source.name for source in sources)
    if "weights" in own:
        weights = own["weights"] = dict(_weights_by_name(table, own["weights"], sources))
    elif phases:
        weights = {name: phases[0].weights[name] for name in drawn_from(phases[0])}
    sampled = [source for source in sources if source.name in weights]
    weights = {source.name: weights[source.name] for source in sampled}
    own = for_cleaned(own, table, [source.clean for source in sampled])
    if any(source.names_fields for source in sampled):
        own = {key: value for key, value in own.items() if key not in FIELD_KEYWORDS}
    if own.get("per_field"):
        raise table.error(
            "per-field", "a build has one vocabulary, and not one for each field", "Leave it out."
        )
    checked = shared | own | {"weights": [weight or 1 for weight in weights.values()]}
    check_together(table.file, "[vocab]", LearnOptions, checked)
    return VocabSettings(own, shared, weights)


def _weights_by_name(table: ConfigTable, given: Any, sources: list[SourceSettings]) -> dict[str, float]:
    """Return the weights that are above 0."""
    try:
        require(
            isinstance(given, dict),
            "a build takes them by name",
            "Write weights = { web = 0.8, code = 0.2 }.",
        )
        require_sources(given, sources)
        return {name: given[name] for name in drawn_from(Phase(given, rows=1))}
    except UsageError as error:
        raise table.error("weights", f"weights in [vocab]: {error.cause}", error.advice) from None


def _recipe(whole: ConfigTable) -> dict[str, Any]:
    """Return the file's tables that decide the data, without what only says where or how to run."""
    of_stages = {key for options in STAGES.values() for key in keys_of(options)} | {"input"}

    def of_data(values: dict[str, Any]) -> dict[str, Any]:
        kept = {as_flag_name(key): value for key, value in values.items()}
        kept = {key: value for key, value in kept.items() if key not in NOT_OF_THE_DATA}
        inner = {key: of_data(kept[key]) for key in ("shard", "pack") if key in kept}
        return publishable(kept) | inner

    top = {key: value for key, value in whole.values.items() if not is_table(key, value)}
    recipe = of_data({key: value for key, value in top.items() if as_flag_name(key) in of_stages})
    if sources := whole.get("source"):
        recipe.pop("input", None)
        recipe["source"] = {name: of_data(values) for name, values in sources.items()}
    recipe |= {stage: of_data(whole.get(stage)) for stage in STAGES if isinstance(whole.get(stage), dict)}
    return recipe | ({"phase": whole.get("phase")} if whole.get("phase") else {})
