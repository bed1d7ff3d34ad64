"""The flags that say how a corpus is read, made from the library's declaration of those options."""

import inspect
from typing import Annotated, Any

import typer

from tok.corpus.options import OPTIONS, Option
from tok_cli.options import given

PANEL = "Reading the corpus"
TYPES = {"value": str | None, "values": list[str] | None, "switch": bool | None, "inputs": list[str] | None}


def reading_flags(**values: Any) -> dict[str, Any]:
    """The flags that were given, as the library's keywords."""
    from tok_cli.inputs import as_inputs

    return {
        keyword: as_inputs(value) if OPTIONS[keyword].kind == "inputs" else value
        for keyword, value in given(values).items()
    }


def _parameter(keyword: str, option: Option) -> inspect.Parameter:
    name = keyword.replace("_", "-")
    flag = typer.Option(
        f"--{name}/--no-{name}" if option.kind == "switch" else f"--{name}",
        metavar=option.metavar,
        help=option.help,
        show_default=False,
        rich_help_panel=PANEL,
    )
    value_type = TYPES[option.kind]
    annotation = Annotated[value_type, flag]  # type: ignore[valid-type]
    return inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


reading_flags.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [_parameter(keyword, option) for keyword, option in OPTIONS.items()]
)
