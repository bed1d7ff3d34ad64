"""What a release offered stays. tests/fixtures/interface.txt lists it; add a line only for what is to be kept."""

import dataclasses
import inspect
from pathlib import Path

import typer

import tok
from tok.corpus.sources.cleaned import Example
from tok.reports.compare.report import Comparison, Fit, Splitting
from tok.stages.clean.reporting.outcome import CleanResult
from tok.stages.importing.command import ImportResult
from tok.stages.pack.command import PackResult
from tok.stages.shard.command import ShardResult
from tok.stages.vocab.report import VocabResult
from tok_cli.app import make_app

FIXTURES = Path(__file__).parents[1] / "fixtures"


def arguments(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = f"{place}: " * (parameter.kind is not parameter.KEYWORD_ONLY)
        default = f"={parameter.default!r}" * (parameter.default is not parameter.empty)
        yield f"{name}({position}{parameter.name}{default})"


def interface():
    for name in tok.__all__:
        yield name
        if name not in ("Vocab", "Shards", "TokError", "TokWarning", "UsageError"):  # users do not make these
            yield from arguments(name, getattr(tok, name))
    shards, rows = tok.open(FIXTURES / "format-1/shards", "text"), FIXTURES / "format-1/packed"
    for value in (shards, shards.vocab, tok.Loader(rows, 1), tok.Dataset(rows)):
        yield from (f"{type(value).__name__}.{member}" for member in dir(value) if not member.startswith("_"))
    for result in (
        Comparison,
        Fit,
        Splitting,
        VocabResult,
        ShardResult,
        PackResult,
        ImportResult,
        CleanResult,
    ):
        yield from (f"{result.__name__}.{field.name}" for field in dataclasses.fields(result))
    yield from (f"Example.{name}" for name in Example.__struct_fields__)
    for name, command in typer.main.get_command(make_app([])).commands.items():
        flags = (flag for option in command.params for flag in (*option.opts, *option.secondary_opts))
        yield from (f"tok {name} {flag}" for flag in flags if flag.startswith("-"))


def test_nothing_is_lost_and_nothing_is_offered_by_accident():
    assert sorted(interface()) == (FIXTURES / "interface.txt").read_text().splitlines()
