"""Options that several commands share, and the decorator that gives them to a command."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from tok_cli.config import FILE, taken_from_config
from tok_cli.console import Console, guarded

Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...", help="Files, folders, globs, URLs, or - for standard input.", show_default=False
    ),
]
Out = Annotated[str, Option("--out", "-o", metavar="DIR", help="The output folder.")]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Threads.  [default: the cores that tok may use]")
]
Force = Annotated[bool, Option("--force", help="Replace what the output holds.")]
Fraction = Annotated[float, Option(metavar="F", help="Keep each document with this probability.")]
Seed = Annotated[int, Option(metavar="S", help="The seed of every random choice.")]
Part = Annotated[
    str | None, Option(metavar="I/N", help="Do one share of the jobs, from 0/N, as in a job array.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on a Ray cluster, or on 'local'.")]
Field = Annotated[str | None, Option(metavar="NAME", help="Which of several fields.")]
Pad = Annotated[str | None, Option(metavar="TOKEN", help="The pad token.")]
Unk = Annotated[str | None, Option(metavar="TOKEN", help="The unknown token.")]
Bos = Annotated[str | None, Option(metavar="TOKEN", help="The start token.")]
Eos = Annotated[str | None, Option(metavar="TOKEN", help="The end token.")]
Mask = Annotated[str | None, Option(metavar="TOKEN", help="The mask token.")]
StripAccents = Annotated[
    bool | None,
    Option("--strip-accents/--keep-accents", help="[default: stripped unless cased]", show_default=False),
]
SPLIT_HELP = "A split or a slice of one, such as 'train[:1%]'."


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def reading(
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The field or column to read; repeat for several. NAME=FILE pairs files by line.",
        ),
    ] = None,
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="text, jsonl, json, csv, tsv, parquet or arrow.  [default: by suffix]"),
    ] = None,
    docs: Annotated[
        str | None, Option(metavar="line|paragraph|file", help="A document of plain text.  [default: line]")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="CODEC", help="[default: utf-8]")] = None,
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="A table's separator.  [default: its header's]")
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table has one.", show_default=False)
    ] = None,
    quoting: Annotated[
        bool | None,
        Option("--quoting/--no-quoting", help="Whether quotes in a table enclose cells.", show_default=False),
    ] = None,
    on_error: Annotated[
        str | None, Option(metavar="stop|skip", help="At a bad record.  [default: stop]")
    ] = None,
    max_document_size: Annotated[str | None, Option(metavar="SIZE", help="[default: 256MB]")] = None,
    validation: Annotated[list[str] | None, Option(metavar="INPUT", help="The validation split.")] = None,
    test: Annotated[list[str] | None, Option(metavar="INPUT", help="The test split.")] = None,
) -> dict[str, Any]:
    options = given(locals())
    from tok_cli.inputs import as_inputs

    return options | {
        split: as_inputs(options[split]) for split in ("validation", "test") if split in options
    }


def vocabulary(
    vocab: Annotated[
        list[str] | None,
        Option(
            metavar="V",
            help="A folder, tokenizer.json, vocab.txt or hub model; FIELD=V for each field.  [default: tok-out/vocab]",
        ),
    ] = None,
    pad: Pad = None,
    unk: Unk = None,
    bos: Bos = None,
    eos: Eos = None,
    mask: Mask = None,
    cased: Annotated[
        bool | None,
        Option("--cased/--uncased", help="For a bare vocab.txt.  [default: inferred]", show_default=False),
    ] = None,
    strip_accents: StripAccents = None,
    pretokenized: Annotated[
        bool, Option("--pretokenized", help="Only split at white space, and look pieces up.")
    ] = False,
    parse_special: Annotated[
        bool, Option("--parse-special", help="Read [SEP] and the like in text as tokens.")
    ] = False,
) -> dict[str, Any]:
    options = given(locals())
    from tok_cli.inputs import as_vocab

    return options | {"vocab": as_vocab(vocab or ["tok-out/vocab"])}


def reporting(
    json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show only warnings and errors.")] = False,
) -> Console:
    return Console(quiet, json)


def streaming(
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show only warnings and errors.")] = False,
) -> Console:
    return Console(quiet, False)


def command(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Each named parameter of the command stands for the options of a function, and receives its result."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(function).parameters
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = {
            "context": inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
        }
        parameters |= {name: parameter for name, parameter in own.items() if name not in groups}
        for group in members.values():
            parameters |= group

        @functools.wraps(function)
        def run(**values: Any) -> None:
            context = values["context"] if "context" in own else values.pop("context")
            with guarded():
                for name, group in groups.items():
                    values[name] = group(**{member: values.pop(member) for member in members[name]})
                if taken := taken_from_config(context):
                    values["console"].say(f"From {FILE}: {', '.join(taken)}")
                try:
                    function(**values)
                finally:
                    values["console"].clear()

        flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters.values()]
        run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        return run

    return decorate
