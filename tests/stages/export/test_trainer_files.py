import errno
import itertools
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.support import contents, numbered_shards, run, run_json, write
from tok.stages.export import token_files


def test_megatron_s_files():
    first, second = numbered_shards([2, 1], shard_size=1)
    run("export", "shards", "--to", "megatron", "-o", "out/m", true_start=True)
    assert np.fromfile("out/m.bin", "<u2").tolist() == [*first, 3, *second, 3]
    assert Path("out/m.idx").read_bytes() == b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ2i2q3q", 1, 8, 2, 3, 3, 2, 0, 6, 0, 1, 2
    )
    assert "--force" in run("export", "shards", "--to", "megatron", "-o", "out/m", status=1).stderr


def test_llmc_s_and_nanogpt_s_files(monkeypatch):
    stream = [i for ids in numbered_shards([5, 0, 30, 2]) for i in (*ids, 3)]
    monkeypatch.setattr(token_files, "LLMC_FILE_TOKENS", 16)
    monkeypatch.setattr(token_files, "BLOCK_TOKENS", 7)
    for to in ("nanogpt", "llmc"):
        names = tok.export("shards", to=to, out=to)["files"]
    assert np.fromfile("nanogpt.bin", "<u2").tolist() == stream
    assert [np.fromfile(name, "<i4", 256).tolist() for name in names] == [
        [20240520, 1, n] + [0] * 253 for n in (16, 16, 9)
    ]
    assert [i for name in names for i in np.fromfile(name, "<u2", offset=1024)] == stream


def export(to, prefix="out/x", force=True, shards="shards"):
    return tok.export(shards, to=to, out=prefix, force=force)


@pytest.mark.parametrize(("length", "sizes"), [(3, [4]), (31, [16, 16]), (32, [16, 9, 8]), (39, [16, 16, 8])])
def test_llmc_s_last_file_is_never_short(length, sizes, monkeypatch):
    (ids,) = numbered_shards([length])
    monkeypatch.setattr(token_files, "LLMC_FILE_TOKENS", 16)
    files = [np.fromfile(name, "<u2", offset=1024).tolist() for name in export("llmc")["files"]]
    assert list(map(len, files)) == sizes
    assert [token for file in files for token in file] == [*ids, 3]


def test_large_vocabularies():
    (ids,) = numbered_shards([3], pieces=70_000)
    assert "16 bits" in run("export", "shards", "--to", "nanogpt", "-o", "x", status=1).stderr
    assert run_json("export", "shards", "--to", "megatron", "-o", "x")["dtype"] == "int32"
    assert np.fromfile("x.bin", "<i4").tolist() == [*ids, 3]
    assert "Llama 3" in run("export", "shards", "--to", "llmc", "-o", "x").stderr
    assert np.fromfile("x_000000.bin", "<u4").tolist() == [20240801, 7, 4, *[0] * 253, *ids, 3]


def test_nanogpt_s_users_are_told_the_vocabulary_s_size():
    numbered_shards([3])
    assert "vocab_size = 75 " in run("export", "shards", "--to", "nanogpt", "-o", "x").stderr


def test_nothing_of_the_old_set_is_left(monkeypatch):
    monkeypatch.setattr(token_files, "LLMC_FILE_TOKENS", 16)
    numbered_shards([60], "long")
    numbered_shards([3])
    write("out/x_val_000000.bin", "another set")
    for first, second in (("llmc", "llmc"), ("megatron", "nanogpt")):
        export(first, shards="long")
        export(second)
    assert sorted(os.listdir("out")) == [".x.tok-files.json", "x.bin", "x_000000.bin", "x_val_000000.bin"]
    with pytest.raises(tok.TokError, match=r"x_000000\.bin exists already"):
        export("llmc", force=False)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("to", ["megatron", "llmc"])
def test_any_failure_leaves_the_whole_old_set(to, call, error, monkeypatch):
    monkeypatch.setattr(token_files, "LLMC_FILE_TOKENS", 16)
    numbered_shards([60], "long")
    numbered_shards([40])
    export(to, shards="long")
    export(to, "fresh/x")
    old, real = contents("out"), getattr(os, call)
    for turn in itertools.count():
        calls = itertools.count()

        def failing(*arguments, calls=calls, turn=turn):
            if next(calls) == turn:
                raise error
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            try:
                export(to)
                break
            except (tok.TokError, OSError, KeyboardInterrupt):
                assert (contents("out"), sorted(os.listdir("out"))) == (old, sorted(old))
    assert turn >= 2
    assert contents("out") == contents("fresh")


def test_what_a_killed_export_left_is_cleared():
    numbered_shards([3])
    killed = "import os, tok_cli; os.fsync = lambda descriptor: os._exit(9); tok_cli.main()"
    command = ["export", "shards", "--to", "nanogpt", "-o", "out/x"]
    assert subprocess.run([sys.executable, "-c", killed, *command]).returncode == 9
    assert [name[:9] for name in os.listdir("out")] == [".x.draft-"]
    export("nanogpt", force=False)
    assert sorted(os.listdir("out")) == [".x.tok-files.json", "x.bin"]


def test_a_damaged_shard_is_not_exported():
    numbered_shards([3, 4])
    (path,) = Path("shards").glob("*.tokens.npy")
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(tok.TokError, match=f"{path.name} is damaged"):
        export("megatron")
    assert os.listdir("out") == []
