"""Whatever is wrong with the file of a build is said before any work."""

from pathlib import Path

import pytest

import tok
from helpers.builds import built, project
from helpers.support import run, write

SOURCE = '[source.web]\ninput = "a.jsonl"\n'
TWO = f'{SOURCE}[source.books]\ninput = "b.jsonl"\n'
PHASE = '[[phase]]\ntokens = "1K"\n'


@pytest.mark.parametrize(
    ("text", "cause", "advice"),
    [
        (f"{SOURCE}qualty = 'c4'", ":3: unknown key 'qualty' in [source.web]", "'quality'"),
        (
            f"{TWO}\n[source.books.pack]\nseqlen = 8",
            ":7: unknown key 'seqlen' in [source.books.pack]",
            "'seq-len'",
        ),
        (f"{SOURCE}seq_len = 8", "unknown key 'seq_len'", "Put it in [source.web.pack]"),
        (f"{SOURCE}chat = true", "unknown key 'chat'", "Put it in [source.web.shard]"),
        (f"{SOURCE}out = 'x'", "unknown key 'out'", "settles that itself"),
        (f"{SOURCE}[source.web.shards]\nchat = true", "unknown key 'shards'", "'shard'"),
        (f"{SOURCE}[vocab]\nsiez = 8", ":4: unknown key 'siez' in [vocab]", "'size'"),
        (f"sede = 1\n{SOURCE}", ":1: unknown key 'sede'", "'seed'"),
        ('[sources.web]\ninput = "a.jsonl"', "unknown table [sources]", "'source'"),
        (f"{SOURCE}[[phases]]\nrows = 1", "unknown table [phases]", "'phase'"),
        (f"{SOURCE}[phase]\nrows = 1", "no list of tables", "[[phase]]"),
        ('[[source]]\ninput = "a.jsonl"', "source cannot be", "table"),
        ('[source]\ninput = "a.jsonl"', "no table of that name", "[source.web]"),
        ("[source.web]\nlang = 'en'", "has no input", "input ="),
        ("[source.web]\ninput = '-'", "input cannot be", "pipe"),
        ("[pack]\nseq-len = 8", "names no source", "[source.web]"),
        ('[source."../up"]\ninput = "a.jsonl"', "cannot be named", "letters"),
        (f'{SOURCE}[source.Web]\ninput = "b.jsonl"', "letter case", "Rename"),
        (f"{SOURCE}dedup = 'fuzzy'", ":3: dedup in [source.web]", "exact"),
        (f"{SOURCE}min-chars = 1.5", "min-chars in [source.web]", "whole number"),
        (f"{SOURCE}min-chars = 1\nmin_chars = 2", "set twice", "Keep one"),
        (f"{SOURCE}header = 'no'", "cannot be 'no'", "true or false"),
        (f"{SOURCE}quality = ['c4', 'gopher']", "cannot be", "one number or string"),
        (f"{SOURCE}similarity = 0.7", "clean of the source web", "near"),
        (f"{SOURCE}where = 'score >'", "clean of the source web", "score >= 3"),
        (f"{TWO}lang = 'english!'", "clean of the source books", ""),
        (f"{TWO}quality = 'c4'\nrule = {{ min_sentnces = 2 }}", "clean of the source books", "min_sentences"),
        (f"{SOURCE}[pack]\nseq-len = 0", "seq-len in [pack]", "1 or more"),
        (f"{SOURCE}[vocab]\nadd = 5", "[vocab]", "Name the vocabulary"),
        (f"{SOURCE}[vocab]\nweights = [1]", "by name", "web ="),
        (f"{SOURCE}[vocab]\nweights = {{ wbe = 1 }}", "no source 'wbe'", "'web'"),
        (f"{SOURCE}[vocab]\nper-field = true", "one vocabulary", "Leave it out"),
        (f"{SOURCE}[shard]\nencoding = 'cp1252'", "describes raw files", "source's table"),
        (f"{TWO}[clean]\nremoved = 'gone.jsonl'", "would replace", "its own"),
        (f"{SOURCE}{PHASE}weights = {{ webb = 1 }}", "phase 0: there is no source 'webb'", "'web'"),
        (f"{SOURCE}{PHASE}weight = {{ web = 1 }}", "unknown key 'weight'", "'weights'"),
        (f"{SOURCE}{PHASE}ramp = true\nweights = 'web'", "no earlier weights", "before it"),
        (
            f"{TWO}pack.seq-len = 8\n{PHASE}weights = {{ web = 1, books = 1 }}",
            "books has 8",
            "different phases",
        ),
        (f"{TWO}pack.strategy = 'concat'", "books has concat", "the same"),
        (f"{SOURCE}field = ['a', 'b']", "several fields", "[source.web.pack]"),
        ("[source.web\n", "line 1", "TOML"),
    ],
)
def test_a_mistake_is_named_with_its_cure(text, cause, advice):
    project("a", "b")
    write("tok.toml", text)
    with pytest.raises(tok.UsageError) as raised:
        tok.build()
    assert raised.value.cause.startswith("tok.toml")
    assert cause in raised.value.cause and advice in raised.value.advice
    assert not Path("tok-out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[source.again]\ninput = "tok-out/sources/web/clean"\ndedup = "none"', "which this build writes"),
        (
            '[source.books]\ninput = "b.jsonl"\nexclude = "./tok-out/sources/web/clean/valid*"',
            "this build writes",
        ),
        ('[source.books]\ninput = "b.jsonl"\nshard.vocab = "tok-out/vocab"', "which this build learns"),
        ("[shard]\nchat = true", "has no chat template"),
        ("[shard]\nchat = true\nchat-template = 'chatml'", r"Add reserved = .<\|im_start"),
    ],
)
def test_steps_that_cannot_work_together_are_refused_before_any_work(text, message):
    project("a", "b")
    write("tok.toml", SOURCE + text)
    with pytest.raises(tok.UsageError, match=message):
        tok.build()
    assert not Path("tok-out").exists()


def test_a_missing_file_is_bad_usage():
    assert "tok.toml: no such file" in run("build", status=2).stderr


def test_another_spelling_of_the_same_settings_is_no_change():
    project("a", common="[vocab]\nsize = 300\nfraction = 0.5\n[pack]\nseq-len = 32\n")
    tok.build()
    text = '[Source.a]\r\nINPUT = ["a.jsonl"]\r\nworkers = 1\r\ndedup = "Exact"\r\n'
    text += '[vocab]\r\nfraction = "50%"\r\nsize = "300"\r\n'
    write("tok.toml", f"\ufeffseq_len = 32\r\n{text}")
    assert built() == []


def test_the_builds_own_table_gives_its_flags_and_other_commands_pass_over_the_sources():
    project(
        "a",
        more='[build]\nout = "made"\nquiet = true\n[shard]\nout = "mine"\n[[phase]]\nrows = 5\nweights = "a"\n',
    )
    assert run("build").stderr == ""
    assert "rows of 32" in run("inspect", "made").stdout
    assert not Path("mine").exists()


def test_a_source_that_no_phase_reads_gets_a_warning():
    project("a", "b", "c", more="[[phase]]\nrows = 5\nweights = { a = 1, b = 0 }\n")
    with pytest.warns(tok.TokWarning, match="no phase reads the source c"):
        assert len(tok.build().warnings) == 1
