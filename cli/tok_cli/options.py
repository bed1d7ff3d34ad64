"""Options that several commands share, and the decorator that gives them to a command."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from tok_cli.config import FILE, taken_from_config
from tok_cli.console import Console, guarded
from tok_cli.help import RUNNING, SELECTING, TOKENS, VOCABULARY

Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...", help="Files, folders, globs, URLs, or - for standard input.", show_default=False
    ),
]
Out = Annotated[
    str, Option("--out", "-o", metavar="DIR", help="The output folder, or its s3:// or gs:// URL.")
]
Workers = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="Threads.  [default: the cores that tok may use]", rich_help_panel=RUNNING
    ),
]
Force = Annotated[
    bool, Option("--force", help="Replace what tok wrote to the output.", rich_help_panel=RUNNING)
]
Fraction = Annotated[
    float, Option(metavar="F", help="Keep each document with this probability.", rich_help_panel=SELECTING)
]
Seed = Annotated[int, Option(metavar="S", help="The seed of every random choice.")]
Part = Annotated[
    str | None,
    Option(
        metavar="I/N", help="Do one share of the jobs, from 0/N, as in a job array.", rich_help_panel=RUNNING
    ),
]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run the jobs on a Ray cluster, or on 'local'.", rich_help_panel=RUNNING),
]
Field = Annotated[str | None, Option(metavar="NAME", help="Which of several fields.")]
Pad = Annotated[str | None, Option(metavar="TOKEN", help="The pad token.", rich_help_panel=TOKENS)]
Unk = Annotated[str | None, Option(metavar="TOKEN", help="The unknown token.", rich_help_panel=TOKENS)]
Bos = Annotated[str | None, Option(metavar="TOKEN", help="The start token.", rich_help_panel=TOKENS)]
Eos = Annotated[str | None, Option(metavar="TOKEN", help="The end token.", rich_help_panel=TOKENS)]
Mask = Annotated[str | None, Option(metavar="TOKEN", help="The mask token.", rich_help_panel=TOKENS)]
StripAccents = Annotated[
    bool | None,
    Option(
        "--strip-accents/--keep-accents",
        help="[default: stripped unless cased]",
        show_default=False,
        rich_help_panel=VOCABULARY,
    ),
]
SPLIT_HELP = "A split or a slice of one, such as 'train[:1%]'."
Split = Annotated[str, Option(metavar="SPEC", help=SPLIT_HELP, rich_help_panel=SELECTING)]
SplitOrAll = Annotated[
    str | None,
    Option(metavar="SPEC", help=f"{SPLIT_HELP}  [default: every split]", rich_help_panel=SELECTING),
]
ShardSize = Annotated[str, Option(metavar="SIZE", help="Bytes of input for each shard.")]
Quiet = Annotated[
    bool, Option("--quiet", "-q", help="Show only warnings and errors.", rich_help_panel=RUNNING)
]


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def vocabulary(
    vocab: Annotated[
        list[str] | None,
        Option(
            metavar="V",
            help="A folder, tokenizer.json, vocab.txt or hub model[@revision]; FIELD=V for each field.  "
            "[default: tok-out/vocab]",
            rich_help_panel=VOCABULARY,
        ),
    ] = None,
    pad: Pad = None,
    unk: Unk = None,
    bos: Bos = None,
    eos: Eos = None,
    mask: Mask = None,
    cased: Annotated[
        bool | None,
        Option(
            "--cased/--uncased",
            help="For a bare vocab.txt.  [default: inferred]",
            show_default=False,
            rich_help_panel=VOCABULARY,
        ),
    ] = None,
    strip_accents: StripAccents = None,
    pretokenized: Annotated[
        bool,
        Option(
            "--pretokenized",
            help="Only split at white space, and look pieces up.",
            rich_help_panel=VOCABULARY,
        ),
    ] = False,
    parse_special: Annotated[
        bool,
        Option("--parse-special", help="Read [SEP] and the like in text as tokens.", rich_help_panel=TOKENS),
    ] = False,
) -> dict[str, Any]:
    options = given(locals())
    from tok_cli.inputs import as_vocab

    return options | {"vocab": as_vocab(vocab or ["tok-out/vocab"])}


def reporting(
    json: Annotated[
        bool, Option("--json", help="Print the result as one JSON object.", rich_help_panel=RUNNING)
    ] = False,
    quiet: Quiet = False,
) -> Console:
    return Console(quiet, json)


def streaming(quiet: Quiet = False) -> Console:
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
