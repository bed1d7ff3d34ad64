"""Which of the file's keys reach each stage of each source.

The order is the top level, the command's table, and the source's. Only `tok clean` reads a source's raw files, so the
keys that say how to read those, or which records to take, go no further.
"""

import re
from dataclasses import dataclass
from typing import Any

from tok.base.errors import UsageError
from tok.base.options import Options
from tok.base.progress import Reporter
from tok.building.file.paths import resolved
from tok.building.file.tables import ConfigTable, Settings, keys_of
from tok.building.options import BuildOptions
from tok.corpus.options import CorpusOptions, reading_of
from tok.corpus.sources.discovery import Paths
from tok.lineage.build_record import SOURCE_NAME
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.reopening import FIELD_KEYWORDS
from tok.stages.clean.steps.planning import build_steps
from tok.stages.pack.options import PackOptions
from tok.stages.shard.options import ShardOptions
from tok.stages.vocab.options import LearnOptions

STAGES: dict[str, type[Options]] = {
    "clean": CleanOptions,
    "vocab": LearnOptions,
    "shard": ShardOptions,
    "pack": PackOptions,
}
ONLY_SOURCE = "corpus"  # the name of the top level's input
BY_HAND = ("out", "force", "part", "curve")  # of a command's table, and no concern of a build
FOR_CLEAN = (*CorpusOptions.declared, "fraction", "split")  # if they stand at the top level
OF_RAW_FILES = (
    "format",
    "docs",
    "records",
    "encoding",
    "delimiter",
    "header",
    "quoting",
    "validation",
    "test",
)


@dataclass(frozen=True)
class SourceSettings:
    """The keywords of each stage of one source, with their paths as the file has them."""

    name: str
    clean: Settings  # with its "input"
    shard: Settings
    pack: Settings
    names_fields: bool  # its own table says which fields are read


class StageDefaults:
    """What the top level and the commands' tables give each stage."""

    def __init__(self, top: ConfigTable, tables: dict[str, ConfigTable], reporter: Reporter) -> None:
        self.tables, self.own = tables, {stage: tables[stage].settings(STAGES[stage]) for stage in STAGES}
        for stage, own in self.own.items():
            if unused := [key for key in (*BY_HAND, "input") if tables[stage].get(key) is not None]:
                reporter.note(f"{tables[stage].title}: {', '.join(unused)} is for `tok {stage}` by hand.")
            _drop(own, BY_HAND)
        running = tables["build"].settings(BuildOptions)
        self.shared = {}
        for stage, options in STAGES.items():
            shared = top.settings(options) | {
                key: running[key] for key in ("workers", "ray") if key in running
            }
            self.shared[stage] = _drop(shared, BY_HAND if stage == "clean" else (*BY_HAND, *FOR_CLEAN))

    def of(self, stage: str) -> Settings:
        return self.shared[stage] | self.own[stage]


def _drop(settings: Settings, keywords: tuple[str, ...]) -> Settings:
    for keyword in keywords:
        settings.pop(keyword, None)
    return settings


def read_sources(top: ConfigTable, listed: ConfigTable, defaults: StageDefaults) -> list[SourceSettings]:
    """Return the sources in the file's order, or without any, the one that the top level names."""
    if not listed.values:
        table = ConfigTable(
            top.file, (), {key: value for key, value in top.values.items() if key.lower() == "input"}
        )
        return [_source(ONLY_SOURCE, table, defaults)]
    sources, names = [], dict[str, str]()
    for name, values in listed.values.items():
        if not isinstance(values, dict):
            advice = 'Give each source a name and a table, such as [source.web] with input = "crawl/".'
            raise listed.error(name, f"[source] has the key {name!r}, and no table of that name", advice)
        if not re.fullmatch(SOURCE_NAME, name):
            advice = "It names a folder, so use letters, digits, - and _."
            raise listed.error(name, f"a source cannot be named {name!r}", advice)
        if (other := names.setdefault(name.casefold(), name)) != name:
            advice = "Rename one: on some disks their folders would be the same."
            raise listed.error(name, f"the sources {other!r} and {name!r} differ only in letter case", advice)
        table = ConfigTable(top.file, ("source", name), values)
        _require_known(table)
        sources.append(_source(name, table, defaults))
    if "removed" in defaults.of("clean") and len(sources) > 1:
        cause = "each source would replace the one file that `removed` names"
        raise top.error("removed", cause, "Give each source a file of its own, in its table.")
    return sources


def _require_known(table: ConfigTable) -> None:
    inner = {stage: table.inner(stage) for stage in ("shard", "pack")}
    elsewhere = dict.fromkeys(keys_of(LearnOptions), "Put it in [vocab].")
    elsewhere |= {
        key: f"Put it in {inner[stage].title}."
        for stage in ("pack", "shard")
        for key in keys_of(STAGES[stage])
    }
    elsewhere |= dict.fromkeys(BY_HAND, "A build settles that itself; see `tok build --help`.")
    elsewhere["clean"] = f"Put the keys of `tok clean` in {table.title} itself."
    table.require_known({*keys_of(CleanOptions), "input", *inner} - set(BY_HAND), elsewhere)
    for stage, own in inner.items():
        own.require_known(keys_of(STAGES[stage]) - set(BY_HAND), {"input": f"Put it in {table.title}."})


def _source(name: str, table: ConfigTable, defaults: StageDefaults) -> SourceSettings:
    own = table.settings(CleanOptions)
    clean = defaults.of("clean") | own
    clean["input"] = _inputs(table, is_paired=any("=" in field for field in clean.get("field", ())))
    names_fields = not own.keys().isdisjoint(FIELD_KEYWORDS)
    shard = _drop(defaults.of("shard"), FIELD_KEYWORDS if names_fields else ())
    own_shard = table.inner("shard").settings(ShardOptions)
    shard = for_cleaned(shard, defaults.tables["shard"], [clean]) | for_cleaned(
        own_shard, table.inner("shard"), [clean]
    )
    pack = defaults.of("pack") | table.inner("pack").settings(PackOptions)
    if (
        len(shard.get("field") or clean.get("field") or ()) > 1
        and "field" not in pack
        and not shard.get("chat")
    ):
        cause = f"the source {name} has several fields, and rows are packed from one"
        advice = f"Name it with field under {table.inner('pack').title}, or join them with compose."
        raise table.error("field", cause, advice)
    source = SourceSettings(name, clean, shard, pack, names_fields)
    for stage, settings in (("clean", clean), ("shard", shard | {"corpus": name}), ("pack", pack)):
        check_together(table.file, f"{stage} of the source {name}", STAGES[stage], settings)
    return source


def _inputs(table: ConfigTable, is_paired: bool) -> list[str]:
    given = table.get("input")
    inputs = given if isinstance(given, list) else [] if given is None else [given]
    if not inputs and not is_paired:
        if not table.names:
            advice = 'Add a table such as [source.web], with input = "crawl/".'
            raise UsageError(f"{table.file} names no source, and no input", advice)
        raise table.error(
            table.names[-1], f"{table.title} has no input", 'Add a line such as input = "crawl/".'
        )
    if not all(isinstance(one, str) and one not in ("", "-") for one in inputs):
        advice = "Give files, folders, patterns or URLs. A pipe could not be read again."
        raise table.error("input", f"input cannot be {given!r}", advice)
    return inputs


def for_cleaned(settings: Settings, table: ConfigTable, cleans: list[Settings]) -> Settings:
    """Return a later stage's settings without those that describe raw files. Raise unless `tok clean` has them too."""
    for keyword in (*OF_RAW_FILES, "field"):
        is_raw = keyword != "field" or any("=" in field for field in settings.get(keyword, ()))
        if keyword not in settings or not is_raw:
            continue
        value = settings.pop(keyword)
        if any(clean.get(keyword) != value for clean in cleans):
            raise table.error(
                keyword,
                f"{keyword} in {table.title} describes raw files, and in a build that stage reads a cleaned corpus",
                "Move it to the source's table, or to the top level.",
            )
    return settings


def check_together(file: str, what: str, options: type[Options], settings: Settings) -> None:
    """Raise now if the stage would refuse these settings."""
    try:
        checked = options(**as_arguments(settings, ""))
        if isinstance(checked, CorpusOptions):
            reading_of(checked)
        if isinstance(checked, CleanOptions):  # the other steps read files, and may take long
            cheap = {key: settings[key] for key in ("lang", "quality", "rule", "redact") if key in settings}
            build_steps(CleanOptions(**cheap), Reporter())
    except UsageError as error:
        raise UsageError(f"{file}, {what}: {error.cause}", error.advice) from None


def as_arguments(settings: Settings, base: str) -> dict[str, Any]:
    """Return the keywords of the stage's function, for a file that lies in the folder `base`."""
    arguments = resolved(settings, base)
    if "input" in arguments:
        arguments["corpus"] = Paths(arguments.pop("input"))
    return arguments | {key: Paths(arguments[key]) for key in ("validation", "test") if key in arguments}
