"""Options are declared once. The keywords, their help and the errors that name them follow from that."""

import inspect
import pickle
import pydoc
import subprocess
import sys

import numpy as np
import pytest

import tok
from helpers.support import ROOT, contents, jsonl, run, stories, write
from tok.base.keywords import with_keywords
from tok.stages.export.command import EXPORTERS
from tok.stages.export.options import ExportOptions
from tok.stages.importing.kinds.registry import KINDS
from tok.stages.importing.options import ImportOptions
from tok.stages.shard.options import ShardOptions
from tok.stages.vocab.options import LearnOptions
from tok.vocab.engines.patterns import PATTERNS
from tok.vocab.learn.table import LEARNERS

FUNCTIONS = ("clean", "learn_vocab", "shard", "pack", "import_ids", "export", "compare", "load_vocab")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_shows_each_keyword_with_a_sentence(name):
    function = getattr(tok, name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    for keyword, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert any(
            line.strip().startswith(f"{keyword}: ") and line.endswith(".") for line in shown.splitlines()
        )
    assert "Option(" not in shown
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.slow
def test_a_type_checker_sees_the_keywords():
    pytest.importorskip("mypy")
    calls = [
        "tok.pack('a', 8, seed=1).rows",
        "tok.pack(seq_len='8')",
        "tok.shard(shard_sise=1)",
        "tok.pack().row",
    ]
    script = write("script.py", "\n".join(["import tok", *calls])).absolute()
    checked = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True)
    lines = {line.split(":")[1] for line in checked.stdout.splitlines() if ": error:" in line}
    assert lines == {"3", "4", "5"}, checked.stdout


def test_the_choices_of_an_option_are_the_rows_of_its_table():
    for option, table in (
        (LearnOptions.declared["model"], LEARNERS),
        (LearnOptions.declared["pattern"], PATTERNS),
        (ImportOptions.declared["from_"], KINDS),
        (ExportOptions.declared["to"], EXPORTERS),
    ):
        assert sorted(option.choices) == sorted(table)


def test_a_wrong_keyword_names_the_function():
    with pytest.raises(TypeError, match=r"shard\(\).*'shard_sise'"):
        tok.shard("corpus", shard_sise=1)


def test_an_error_names_the_keyword_in_python_and_the_flag_in_the_shell(built):
    with pytest.raises(tok.UsageError) as raised:
        tok.pack(built / "shards", 0)
    assert raised.value.cause == "`seq_len` cannot be 0"
    assert "--seq-len cannot be 0" in run("pack", built / "shards", "--seq-len=0", status=2).stderr

    write("bad.jsonl", '{"text": "a"}\n{"text": \n')
    with pytest.raises(tok.TokError) as raised:
        tok.shard("bad.jsonl", built / "vocab")
    assert "`on_error='skip'`" in raised.value.advice
    assert "--" not in str(pickle.loads(pickle.dumps(raised.value)))
    assert "--on-error skip" in run("shard", "bad.jsonl", "--vocab", built / "vocab", status=1).stderr


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Pass --force to replace it.", "Pass `force=True` to replace it."),
        ("Pass --no-header, or --uncased.", "Pass `header=False`, or `cased=False`."),
        ("Give --format csv or --split all.", "Give `format='csv'` or `split='all'`."),
        (
            "--fraction 0.5 chose none; give -o another name",
            "`fraction=0.5` chose none; give `out` another name",
        ),
        ("--part and --ray do not combine", "`part` and `ray` do not combine"),
        ("Give --field NAME (or --keep)", "Give `field=NAME` (or `keep`)"),
        ("Pass --records data, or leave --eos out.", "Pass `records='data'`, or leave `eos` out."),
        ("a user's line 'run with --force now' is bad", None),
        ('data/--force/a.txt has "x --force"', None),
        ("Run `tok vocab --seed 1`, or pass --size.", None),
    ],
)
def test_flags_become_keywords_and_the_users_text_stays(message, expected):
    assert with_keywords(message, ShardOptions) == (expected or message)


def test_values_of_other_types_are_converted_or_refused(vocab):
    write("corpus.jsonl", jsonl(stories(50)))
    learned = tok.learn_vocab("corpus.jsonl", 200, reserved_tokens=(f"<t{n}>" for n in range(2)))
    assert {"<t0>", "<t1>"} <= set(learned.pieces)
    tok.shard("corpus.jsonl", vocab, out="plain", fraction=0.5, seed=3)
    tok.shard(
        "corpus.jsonl",
        vocab,
        out="odd",
        docs="LINE",
        fraction=np.float32(0.5),
        seed=np.int64(3),
        parse_special=None,
    )
    assert contents("plain") == contents("odd")
    for keyword, value in (("force", "no"), ("split", ["train"]), ("ray", False), ("workers", "2")):
        with pytest.raises(tok.UsageError, match=f"{keyword}`? cannot be"):
            tok.shard("corpus.jsonl", vocab, out="plain", **{keyword: value})


def test_a_share_may_be_a_percentage(vocab):
    write("corpus.jsonl", jsonl(stories(2000)))
    tok.shard("corpus.jsonl", vocab, fraction=0.007, holdout=0.25, out="number")
    tok.shard("corpus.jsonl", vocab, fraction="0.7%", holdout="25 %", out="text")
    run("shard", "corpus.jsonl", "--vocab", vocab, "--fraction", "0.7%", "--holdout", "25%", "-o", "flag")
    assert contents("number") == contents("text") == contents("flag")
    for wrong in ("0%", "101%", "%", "half", "nan", "0,01"):
        assert "such as 0.01 or 1%" in run("cat", "corpus.jsonl", "--fraction", wrong, status=2).stderr
