"""A URL's secret is neither printed nor stored, whichever argument it is given to. tests/scale/ has real servers."""

import dataclasses
import json
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

import msgspec
import pytest
import typer.main
from typer.testing import CliRunner

import tok
from helpers.support import jsonl, stories, write
from tok.base.secrets import public
from tok.storage.places import as_place, exact_url
from tok_cli.app import COMMANDS, make_app

SECRET = "s3cr3t"
# No back end knows this scheme, so nothing is asked of any server.
URLS = [f"nowhere://me:{SECRET}@host/a.jsonl", f"nowhere://host/a.jsonl?token={SECRET}"]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://host/a.jsonl?token=s3cr3t&x=1", "https://host/a.jsonl"),
        ("https://host/a?s3cr3t", "https://host/a"),
        ("https://host/a#s3cr3t", "https://host/a"),
        ("HTTPS://me:s3cr3t@host:8080/a", "https://host:8080/a"),
        ("https://s3cr3t@host/a", "https://host/a"),
        ("https://me:s3@cr3t@host/a", "https://host/a"),
        ("s3://KEY:s3cr3t/with+slash@bucket/a", "s3://bucket/a"),
        (
            "abfs://data@account.dfs.core.windows.net/a?sv=1&sig=s3cr3t",
            "abfs://data@account.dfs.core.windows.net/a",
        ),
        ("s3://bucket/code/c#/what?.jsonl", "s3://bucket/code/c#/what?.jsonl"),
        ("hf://datasets/team/set@v1/a", "hf://datasets/team/set@v1/a"),
        ("http://host:80/users/@me", "http://host:80/users/@me"),
    ],
)
def test_a_url_keeps_its_secret_for_requests_alone(url, address):
    place = exact_url(url)
    assert place.with_secret().lower() == url.lower()
    assert {str(place), os.fspath(place), f"{place}"} == {address}
    assert public(f"cannot read '{url}': gone").lower() == f"cannot read '{address}': gone".lower()
    assert "cr3t" not in repr([place, place / "b", place.parent, dataclasses.asdict(place), vars(place)])
    assert "cr3t" not in public(str(Path(url))) and as_place(Path(url)) == as_place(url)
    assert pickle.loads(pickle.dumps(place)).with_secret() == place.with_secret()
    with pytest.raises(TypeError):
        msgspec.json.encode(place)


def test_a_url_that_is_taken_for_a_path_or_a_text():
    for typed in (f"example.org/a.jsonl?token={SECRET}", f"localhost:8000/my file?token={SECRET}"):
        with pytest.raises(tok.TokError, match="no such file") as caught:
            tok.learn_vocab(typed)
        assert SECRET not in str(caught.value)
    assert "give Paths" in tok.learn_vocab(URLS, 100).report.warnings[0]


def usual_arguments(built):
    vocab, shards, chats = built / "vocab", built / "shards-validation", built / "chats"
    return {
        "build": ["run.toml"],
        "report": [built / "packed"],
        "clean": ["a.jsonl"],
        "vocab": ["a.jsonl", "--size=100"],
        "compare": [vocab, "--on=a.jsonl"],
        "shard": ["a.jsonl", f"--vocab={vocab}"],
        "pack": [shards],
        "bench": [],
        "cat": ["a.jsonl"],
        "encode": ["a.jsonl", f"--vocab={vocab}"],
        "decode": ["ids.txt", f"--vocab={vocab}"],
        "inspect": [],
        "verify": [],
        "import": ["ids.jsonl", "--from=ids", f"--vocab={vocab}"],
        "export": [chats, "--to=parquet", "--out=exported"],
    }


# Their values are the user's own text, such as a piece or a template's variable, which is stored as it was given.
TAKES_TEXT = {"text", "reserved_tokens", "chat_option", "pad", "unk", "bos", "eos", "mask"}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_argument_of_any_command_lets_it_out(name, built):
    write("a.jsonl", jsonl(stories(20)))
    write("ids.txt", "5 6\n")
    write("ids.jsonl", '{"input_ids": [5, 6]}\n')
    write("run.toml", 'input = "a.jsonl"\nsize = 100')
    app, usual = make_app([name]), list(map(str, usual_arguments(built)[name]))
    parameters = typer.main.get_command(app).commands[name].params
    flags = [p.opts[0] for p in parameters if p.opts[0].startswith("-") and p.name not in TAKES_TEXT]
    tries = [[*usual, f"{flag}={url}"] for flag in [*flags, "--unknown"] for url in URLS]
    tries += [[*others, url] for others in (usual, usual[1:]) for url in (*URLS, f"name={URLS[1]}")]
    named = 0
    for arguments in tries:
        result = CliRunner().invoke(app, [name, *arguments])
        assert result.exception is None or isinstance(result.exception, SystemExit), arguments
        assert SECRET not in result.output, arguments
        named += "nowhere:" in result.output
        for path in Path().rglob("*"):
            stored = path.read_bytes() if path.is_file() else b""
            assert SECRET not in str(path) and SECRET.encode() not in stored, arguments
    assert named >= 6


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(
    "key", ["input", "exclude", "validation", "after", "classify.a", "shard.vocab", "lang"]
)
def test_nor_does_the_file_of_a_build(url, key):
    write("a.jsonl", jsonl(stories(20)))
    own = "" if key == "input" else 'input = "a.jsonl"'
    write("tok.toml", f"[source.a]\n{own}\n{key} = {json.dumps(url)}")
    result = CliRunner().invoke(make_app(["build"]), ["build", "--json"])
    assert result.exit_code and isinstance(result.exception, SystemExit) and SECRET not in result.output
    assert not any(SECRET.encode() in path.read_bytes() for path in Path().glob("tok-out/**/*.json"))


@pytest.mark.parametrize("url", URLS)
def test_nor_does_a_file_of_settings_or_python(url, built):
    app = make_app([])
    for settings in (f"input = {json.dumps(url)}", f"seed = {json.dumps(url)}", f"{json.dumps(url)} = 1"):
        write("tok.toml", settings)
        result = CliRunner().invoke(app, ["vocab"])
        assert result.exit_code and SECRET not in result.output
    plan = write("plan.toml", f"[[phase]]\nrows = 1\nweights = {{ {json.dumps(url)} = 1 }}")
    assert SECRET not in repr(tok.Phase({url: 1}, rows=1))
    for attempt in (
        lambda: tok.open(url),
        lambda: tok.load_vocab(url),
        lambda: tok.load_vocab(built / "vocab").save(url),
        lambda: tok.Dataset(url),
        lambda: tok.Loader(url, 1),
        lambda: tok.Loader({url: -1}, 1),
        lambda: tok.Loader(plan, 1),
        lambda: tok.Loader(built / "packed", 1, cache=url, cache_size=url),
        lambda: tok.shard(Path(url), built / "vocab"),
    ):
        with pytest.raises(tok.TokError) as caught:
            attempt()
        assert SECRET not in "".join([repr(caught.value), *traceback.format_exception(caught.value)])


def test_nor_does_the_traceback_of_a_fault():
    code = "import sys, tok, tok_cli; tok.clean = lambda *_, **__: int(sys.argv[2]); tok_cli.main()"
    done = subprocess.run([sys.executable, "-c", code, "clean", URLS[1]], capture_output=True, text=True)
    assert (done.returncode, SECRET in done.stderr) == (1, False)
    assert "Traceback" in done.stderr and "'nowhere://host/a.jsonl'" in done.stderr
