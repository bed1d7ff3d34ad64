"""Making a command's flags from the library's declaration of its options.

A command is a function with `@command(SomeOptions)`. It receives the options that the user set, as the keywords
of the Python function, so every default and every check is the library's own.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tok.base.config import CONFIG_FILE
from tok.base.options import REQUIRED, RUNNING, Declared, Options
from tok.vocab.options import as_tokens, as_vocab
from tok_cli import inputs
from tok_cli.config import taken_from_config
from tok_cli.console import Console, guarded

Keywords = dict[str, Any]
Command = Callable[..., None]

Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...", help="Files, folders, globs, URLs, or - for standard input.", show_default=False
    ),
]
JSON = typer.Option("--json", help="Print the result as one JSON object.", rich_help_panel=RUNNING)
QUIET = typer.Option("--quiet", "-q", help="Show only warnings and errors.", rich_help_panel=RUNNING)
# These may be given several times, though they are no Sequence.
REPEATED = ("validation", "test", "on", "vocab", "split", "quality", "apply")
ONLY_ONCE = ("vocab", "split", "quality", "apply")  # of those; the parser would take the last in silence
CONVERTERS: dict[str, Callable[[list[str]], Any]] = {
    "validation": inputs.as_inputs,
    "test": inputs.as_inputs,
    "split": inputs.as_split,
    "vocab": as_vocab,
    "quality": inputs.as_quality,
    "apply": inputs.as_function,
    "reserved_tokens": as_tokens,
}


def command(options: type[Options], has_json: bool = True, **defaults: Any) -> Callable[[Command], Command]:
    """Give a function the flags of these options, besides its own parameters.

    Its parameters `keywords`, `console` and `context` are filled in. `defaults` replace those of the library.
    """
    flagged = {keyword: option for keyword, option in options.declared.items() if option.flags}
    for keyword, default in defaults.items():
        flagged[keyword] = flagged[keyword]._replace(default=default)

    def decorate(function: Command) -> Command:
        own = inspect.signature(function).parameters

        @functools.wraps(function)
        def run(context: typer.Context, quiet: bool, json: bool = False, **values: Any) -> None:
            console = Console(quiet, json)
            with guarded():
                if taken := taken_from_config(context):
                    console.say(f"From {CONFIG_FILE}: {', '.join(taken)}")
                given = {keyword: values.pop(keyword) for keyword in flagged}
                keywords = defaults | _from_shell(given) | {"progress": console}
                filled = {"keywords": keywords, "console": console, "context": context}
                try:
                    function(**values, **{name: value for name, value in filled.items() if name in own})
                finally:
                    console.clear()

        arguments = [own[name] for name in own if name not in ("keywords", "console", "context")]
        parameters = [
            _parameter("context", typer.Context, inspect.Parameter.empty),
            *(argument.replace(kind=inspect.Parameter.KEYWORD_ONLY) for argument in arguments),
            *map(_flag, flagged.values()),
            *([_parameter("json", Annotated[bool, JSON], False)] if has_json else []),
            _parameter("quiet", Annotated[bool, QUIET], False),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flag(declaration: Declared) -> inspect.Parameter:
    """Return typer's parameter for one option. It is None unless the user sets it."""
    option = declaration.option
    flag = typer.Option(
        *declaration.flags,
        metavar=option.metavar or "|".join(declaration.choices) or None,
        help=_help(declaration),
        show_default=False,
        rich_help_panel=option.section,
    )
    annotation = Annotated[_parsed_as(declaration) | None, flag]  # type: ignore[valid-type]
    return _parameter(declaration.keyword, annotation, REQUIRED if declaration.default is REQUIRED else None)


def _parsed_as(declaration: Declared) -> Any:
    """Return the type that the parser gives. Text is left for the option's own check to read, as "1%" must be."""
    if declaration.is_switch:
        return bool
    if declaration.takes_several or declaration.keyword in REPEATED:
        return list[str]
    return int if int in declaration.types and str not in declaration.types else str


def _help(declaration: Declared) -> str:
    option, default = declaration.option, declaration.default
    text = option.help
    if _parsed_as(declaration) == list[str] and declaration.keyword not in ONLY_ONCE:
        text += " May be repeated."
    has_default = not declaration.is_switch and default not in (None, (), REQUIRED)
    shown = option.unset or (str(default) if has_default else None)
    return f"{text}  [default: {shown}]" if shown else text


def _from_shell(given: Keywords) -> Keywords:
    """Return the options that were set, with those that the shell spells in its own way converted."""
    keywords = {keyword: value for keyword, value in given.items() if value is not None}
    for keyword in keywords.keys() & CONVERTERS:
        keywords[keyword] = CONVERTERS[keyword](keywords[keyword])
    return keywords
