"""Reading ./tok.toml, which gives defaults for any option.

A key is a flag's name. At the top level it serves every command that has that flag, and in a table just one.
"""

import json
import os
from typing import Any

import typer

from tok.base.config import (
    BUILD_TABLES,
    CONFIG_FILE,
    MAY_BE_TABLES,
    SEE_HELP,
    as_flag_name,
    is_table,
    nearest,
    read_config,
)
from tok.base.errors import UsageError

TAKE_INPUT = ("vocab", "shard")  # for the others, no input always means standard input


def apply_config(context: typer.Context) -> None:
    if not os.path.isfile(CONFIG_FILE) or context.invoked_subcommand == "build":
        return
    config = {
        key: value for key, value in read_config(CONFIG_FILE).items() if key.lower() not in BUILD_TABLES
    }
    flags = {name: _flags(name, command) for name, command in context.command.commands.items()}  # type: ignore[attr-defined]
    defaults: dict[str, dict[str, Any]] = {name: {} for name in flags}
    tables = {key: value for key, value in config.items() if is_table(key, value)}
    settings = [("", key, value) for key, value in config.items() if key not in tables]
    for table, values in tables.items():
        if table.lower() not in flags:
            raise UsageError(
                f"{CONFIG_FILE}: there is no command [{table}]", f"The commands are {', '.join(flags)}."
            )
        settings += [(table.lower(), key, value) for key, value in values.items()]
    for table, key, value in settings:
        flag = as_flag_name(key)
        if (table, flag) == ("vocab", "weights") and isinstance(value, dict):
            continue  # they are by the names of a build's sources
        takers = [name for name in ([table] if table else flags) if flag in flags[name]]
        if not takers:
            raise _unknown(key, table, flags)
        for name in takers:
            parameter, negated = flags[name][flag]
            defaults[name][parameter.name] = _value(key, value, parameter, negated)
    for name in TAKE_INPUT:  # not a plain default: `shard` prefers its vocabulary's corpus
        if (inputs := defaults[name].pop("inputs", None)) and name == context.invoked_subcommand:
            context.meta["input"] = inputs
    context.default_map = defaults


def _flags(name: str, command: Any) -> dict[str, tuple[Any, bool]]:
    """Return each key's parameter, and whether the key is its negation, as `no-header` is."""
    flags = {}
    for parameter in command.params:
        if parameter.name == "inputs" and name in TAKE_INPUT:
            flags["input"] = parameter, False
        for negated, spellings in ((False, parameter.opts), (True, parameter.secondary_opts)):
            flags |= {flag[2:]: (parameter, negated) for flag in spellings if flag.startswith("--")}
    return flags


def _value(key: str, value: Any, parameter: Any, negated: bool) -> Any:
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise UsageError(f"{CONFIG_FILE}: {key} cannot be {value!r}", "Give true or false.")
        return value != negated
    if parameter.name == "compose" and isinstance(value, dict):  # as in Python, its text has no escapes
        from tok.corpus.compositions import parse_compositions

        return list(map(str, parse_compositions(value)))
    if parameter.name == "chat_option" and isinstance(value, dict):
        return [f"{name}={json.dumps(item, default=str)}" for name, item in value.items()]
    if parameter.name in MAY_BE_TABLES and isinstance(value, dict):
        return [f"{name}={item}" for name, item in value.items()]
    if parameter.multiple or parameter.nargs == -1:
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, list | dict | bool):
        raise UsageError(f"{CONFIG_FILE}: {key} cannot be {value!r}", "Give one number or string.")
    return str(value)


def _unknown(key: str, table: str, flags: dict[str, dict[str, Any]]) -> UsageError:
    known = flags[table] if table else {flag for names in flags.values() for flag in names}
    where = f" in [{table}]" if table else ""
    return UsageError(f"{CONFIG_FILE}: unknown key {key!r}{where}", nearest(key, known, SEE_HELP))


def switches_for_build(path: str) -> set[str]:
    """Return the switches that the file of a build turns on for that command."""
    config = read_config(path) if os.path.isfile(path) else {}
    by_name = {as_flag_name(key): value for key, value in config.items()}
    own = by_name["build"] if isinstance(by_name.get("build"), dict) else {}
    by_name |= {as_flag_name(key): value for key, value in own.items()}
    return {name for name, value in by_name.items() if value is True}


def taken_from_config(context: typer.Context) -> list[str]:
    """Return "key = value" for each option that the running command took from the file."""
    taken = []
    for parameter in context.command.params:
        name = str(parameter.name)
        source = context.get_parameter_source(name)
        if source and source.name == "DEFAULT_MAP":
            key = parameter.opts[0].removeprefix("--")
            value = context.params[name]
            taken.append(f"{key} = {', '.join(value) if isinstance(value, list | tuple) else value}")
    return taken
