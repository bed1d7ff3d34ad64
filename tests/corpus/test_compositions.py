import random

import pytest

import tok
from helpers.support import jsonl, read, run, write
from tok.corpus.compositions import parse_compositions
from tok.corpus.options import CorpusOptions

RECORD = {"a": "{b} \\n {{", "b": "B", "a.__class__": "plain"}


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (r"text={a}|{b}", "{b} \\n {{|B"),
        (r"text={{{b}}} {{b}} }}", "{B} {b} }"),
        (r"text={b}\n\t\\n\d\{b}" + "\\", "B\n\t\\n\\d\\B\\"),
        (r" text = x={ b }", " x=B"),
        (r"text={a.__class__}!", "plain!"),
        ({"text": r"{b}\n\\"}, r"B\n\\"),
        ({"text": "{b}\n"}, "B\n"),
    ],
)
def test_a_template_is_cut_into_text_and_names_and_nothing_more(given, wanted):
    assert read(write("a.jsonl", jsonl([RECORD])), compose=given) == [wanted]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("{a}", "not NAME=TEMPLATE"),
        ("https://host/a?key=x", "not NAME=TEMPLATE"),
        ("={a}", "named ''"),
        ("{a}={b}", "named '{a}'"),
        ("text=", "cannot be ''"),
        ("text={a", "'{' has no partner"),
        ("text=a}", "'}' has no partner"),
        ("text={a{b}}", "'{' has no partner"),
        ("text={ }", "names no field"),
        ("text=\udcff{a}", "not valid UTF-8"),
        (["text={a}", "Text={b}"], "'Text' twice"),
        ({"a=b": "{a}"}, "named 'a=b'"),
        ({"text": len}, "cannot be <built-in"),
        (3, "not NAME=TEMPLATE"),
    ],
)
def test_a_malformed_one_is_refused_before_any_input_is_looked_for(given, words):
    with pytest.raises(tok.UsageError) as caught:
        tok.shard("missing.jsonl", "no-vocab", compose=given)
    assert words in str(caught.value)


def test_the_command_line_calls_it_bad_usage_and_its_help_has_an_example():
    assert "has no partner" in run("cat", "missing.jsonl", "--compose", "text={a", status=2).stderr
    assert r"--compose 'text={title}\n\n{body}'" in run("shard", "--help").stdout


def test_any_template_survives_being_spelled_as_a_flag():
    rng = random.Random(0)
    pieces = ["\\", "n", "t", "\n", "\t", "\r", "=", "{{", "}}", "{a}", " ", "é"]
    for _ in range(500):
        template = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        (spelled,) = CorpusOptions(compose={"x": template}).compose
        assert [one.template for one in parse_compositions(spelled)] == [template]


@pytest.mark.parametrize(
    "config",
    [
        r"compose = 'text={b}\n\\n{b}'",
        '[cat]\ncompose = ["text={b}\\n\\\\\\\\n{b}"]',
        r'compose = { text = "{b}\n\\n{b}" }',
        '[cat.compose]\ntext = "{b}\\n\\\\n{b}"',
    ],
)
def test_tok_toml_takes_strings_or_a_table(config):
    write("tok.toml", config)
    assert run("cat", write("a.jsonl", jsonl([RECORD]))).stdout == '{"text":"B\\n\\\\nB"}\n'
