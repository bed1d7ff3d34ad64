"""Whatever stops a run, the same command ends with the bytes of an undisturbed one."""

import errno
import gzip
import itertools
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import tok
from helpers.support import TOK, contents, jsonl, run, run_json, stories, write

TEXTS = stories(120)


def stage_and_reference(name, vocab):
    write("c/a.jsonl", jsonl(TEXTS[:60]))
    write("c/b.gz", gzip.compress(jsonl(TEXTS[60:]).encode()))

    def stage(out, **options):
        if name == "shard":
            return tok.shard("c", vocab, out=out, **{"shard_size": 3000} | options)
        return tok.pack("source", 32, out=out, **{"file_size": 2000} | options)

    tok.shard("c", vocab, out="source")
    stage("reference")
    return stage, contents("reference")


@pytest.mark.parametrize("call", ["pwrite", "fsync", "replace"])
@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("name", ["shard", "pack"])
def test_each_write_sync_and_rename_fails_in_turn(name, replacing, call, vocab, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # only its failure matters here
    stage, reference = stage_and_reference(name, vocab)
    stage("old", seed=1, **{"fraction": 0.5} if name == "shard" else {})
    real, reused = getattr(os, call), 0
    for turn in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        if replacing:
            shutil.copytree("old", "out")
        calls = itertools.count()

        def failing(*arguments, calls=calls, turn=turn):
            if next(calls) == turn:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            try:
                stage("out", force=replacing)
                break
            except (tok.TokError, OSError) as error:
                assert "No space left" in str(error)
        now = contents("out")
        if "manifest.json" in now:  # what opens is whole: the old data or the new
            whole = reference if now["manifest.json"] == reference["manifest.json"] else contents("old")
            assert whole.items() <= now.items()
        result = stage("out", force=replacing)
        reused += result.shards_reused if name == "shard" else result.files_reused
        assert contents("out") == reference
        assert not list(Path("out/.tok").glob("draft-*"))
    assert turn > 10
    assert reused > turn // 2


@pytest.fixture
def commands(vocab):
    data = jsonl(stories()).encode()
    write("c/a.jsonl", data * 2)
    write("c/b.jsonl.gz", gzip.compress(data * 2, 1))
    shard = ["shard", "c", "--vocab", vocab, "--shard-size", "100kB"]
    run(*shard, "-o", "shard")
    run("pack", "shard", "--file-size", "50kB", "-o", "pack")
    return {"shard": shard, "pack": ["pack", "shard", "--file-size", "50kB"]}


def interrupt(command, records, how):
    """Once it has finished that many jobs."""
    with subprocess.Popen([*TOK, *command], stderr=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(Path("out/.tok").glob("done-*"))) < records:
            time.sleep(0.001)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    return process.returncode


@pytest.mark.parametrize("name", ["shard", "pack"])
def test_real_kills_and_ctrl_c(name, commands):
    command = [*commands[name], "-o", "out"]
    assert interrupt(command, 2, signal.SIGINT) == 130
    for records in (8, 15):
        assert interrupt(command, records, signal.SIGKILL) == -signal.SIGKILL
        assert not Path("out/manifest.json").exists()
    assert run_json(*command)["shards_reused" if name == "shard" else "files_reused"] >= 15
    assert contents("out") == contents(name)
    assert not list(Path("out/.tok").glob("draft-*"))


def test_input_that_changes_between_a_kill_and_its_rerun(commands):
    interrupt([*commands["shard"], "-o", "out"], 10, signal.SIGKILL)
    write("c/a.jsonl", Path("c/a.jsonl").read_bytes().replace(b"the", b"ten", 1))
    run(*commands["shard"], "-o", "out")
    run(*commands["shard"], "-o", "fresh")
    assert contents("fresh").items() <= contents("out").items()


@pytest.mark.parametrize("name", ["shard", "pack"])
def test_whole_runs_and_parts_at_once_on_one_folder(name, commands):
    for out, parts in (("whole", [[], []]), ("parts", [["--part", part] for part in ("0/2", "1/2", "1/2")])):
        processes = [
            subprocess.Popen([*TOK, *commands[name], "-o", out, "-q", *part], stdin=subprocess.DEVNULL)
            for part in parts
        ]
        assert [process.wait() for process in processes] == [0] * len(parts)
        assert contents(out) == contents(name)
