"""Reading ./tok.toml, which gives defaults for any option.

A key is a flag's name. At the top level it serves every command that has that flag, and in a table just one.
"""

import os
from typing import Any

import typer

from tok.base.errors import UsageError

FILE = "tok.toml"
TAKE_INPUT = ("vocab", "shard")  # for the others, no input always means standard input
MAY_BE_TABLES = ("compose", "rule", "classify")  # their flags take NAME=VALUE


def apply_config(context: typer.Context) -> None:
    if not os.path.isfile(FILE):
        return
    import tomllib

    try:
        with open(FILE, encoding="utf-8-sig") as file:
            config = tomllib.loads(file.read())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{FILE}: {error}", "Mend the file; it is TOML, in UTF-8.") from None
    flags = {name: _flags(name, command) for name, command in context.command.commands.items()}  # type: ignore[attr-defined]
    defaults: dict[str, dict[str, Any]] = {name: {} for name in flags}
    tables = {
        key: value
        for key, value in config.items()
        if isinstance(value, dict) and key.lower() not in MAY_BE_TABLES
    }
    settings = [("", key, value) for key, value in config.items() if key not in tables]
    for table, values in tables.items():
        if table.lower() not in flags:
            raise UsageError(
                f"{FILE}: there is no command [{table}]", f"The commands are {', '.join(flags)}."
            )
        settings += [(table.lower(), key, value) for key, value in values.items()]
    for table, key, value in settings:
        flag = key.lower().replace("_", "-")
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
            raise UsageError(f"{FILE}: {key} cannot be {value!r}", "Give true or false.")
        return value != negated
    if parameter.name == "compose" and isinstance(value, dict):  # as in Python, its text has no escapes
        from tok.corpus.compositions import parse_compositions

        return list(map(str, parse_compositions(value)))
    if parameter.name in MAY_BE_TABLES and isinstance(value, dict):
        return [f"{name}={item}" for name, item in value.items()]
    if parameter.multiple or parameter.nargs == -1:
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, list | dict | bool):
        raise UsageError(f"{FILE}: {key} cannot be {value!r}", "Give one number or string.")
    return str(value)


def _unknown(key: str, table: str, flags: dict[str, dict[str, Any]]) -> UsageError:
    import difflib

    known = flags[table] if table else {flag for names in flags.values() for flag in names}
    close = difflib.get_close_matches(key, sorted(known), 1)
    where = f" in [{table}]" if table else ""
    return UsageError(
        f"{FILE}: unknown key {key!r}{where}",
        f"Did you mean {close[0]!r}?"
        if close
        else "A key is the name of an option; see `tok COMMAND --help`.",
    )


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
