import gzip
import json
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import tok
from support import contents, jsonl, numbered_shards, run, run_json, stories, write
from tok.base.manifest import file_checksum
from tok.base.progress import Reporter
from tok.stages import exporting
from tok.stages.verification import verify


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def edit_manifest(folder, change):
    path = Path(folder, "manifest.json")
    path.write_text(change(path.read_text()))


@pytest.mark.parametrize("name", ["shard", "pack"])
def test_verify_names_the_damage_and_a_rerun_rebuilds_only_that(name, vocab):
    write("a.gz", gzip.compress(jsonl(stories(400)).encode()))
    commands = {
        "shard": ["shard", "a.gz", "--vocab", vocab, "--shard-size", "6kB"],
        "pack": ["pack", "shard", "--file-size", "3kB"],
    }
    for out, command in commands.items():
        run(*command, "-o", out)
    assert run_json("verify", name)["ok"]
    before = contents(name)
    flipped, gone, *rest = sorted(Path(name).glob("*.tokens.npy"))
    overwrite(flipped, 130, b"\xff")
    gone.unlink()
    report = run_json("verify", name, status=1)
    assert sorted(entry["file"] for entry in report["damaged"]) == [str(flipped), str(gone)]
    assert run_json(*commands[name], "-o", name)[
        "shards_reused" if name == "shard" else "files_reused"
    ] == len(rest)
    assert contents(name) == before


@pytest.mark.parametrize(("role", "problem"), [("tokens", "holds the id 65,535"), ("offsets", "do not rise")])
def test_verify_checks_values_as_well_as_checksums(role, problem):
    numbered_shards([3, 4, 5])
    (path,) = Path("shards").glob(f"*.{role}.npy")
    old = file_checksum(path)
    overwrite(path, 136, b"\xff\xff")
    edit_manifest("shards", lambda text: text.replace(old, file_checksum(path)))
    (found,) = verify(Path("shards"), 1, Reporter())["damaged"]
    assert problem in found["problem"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: os.truncate(path, 130), "has 130 bytes"),
        (lambda path: overwrite(path, 22, b"i"), "not the array"),
        (
            lambda path: edit_manifest(
                "shards", lambda text: text.replace('"tok_format": 1', '"tok_format": 2')
            ),
            "Upgrade tok",
        ),
        (
            lambda path: edit_manifest(
                "shards", lambda text: text.replace(path.name, f"../shards/{path.name}")
            ),
            "is damaged",
        ),
        (lambda path: edit_manifest("shards", lambda text: text[:200]), "is damaged"),
    ],
)
def test_opening_refuses(damage, message):
    numbered_shards([3, 4])
    damage(*Path("shards").glob("*.tokens.npy"))
    with pytest.raises(tok.TokError, match=message):
        tok.open("shards")


def test_offsets_past_four_billion_tokens():
    from tok.store.npy import header

    last = numbered_shards([1, 3])[1]
    manifest, total = json.loads(Path("shards/manifest.json").read_text()), 2**32 + 10
    shard = manifest["shards"][0]
    tokens, offsets = (Path("shards", name) for name, _, _ in shard["files"][:2])
    overwrite(tokens, 0, header("<u2", (total,)))
    overwrite(tokens, 128 + 2 * (total - 3), np.array(last, "<u2").tobytes())
    overwrite(offsets, 128, np.array([0, total - 3, total]).tobytes())
    shard["tokens"], shard["files"][0][1] = [total], tokens.stat().st_size
    write("shards/manifest.json", json.dumps(manifest))
    assert (len(tok.open("shards")[0]), tok.open("shards")[1].tolist()) == (total - 3, last)
    assert tok.Dataset("shards", tok.Documents(5))[1]["input_ids"].tolist() == [2, *last, 3]
    shutil.rmtree("shards")


def test_megatron_s_files():
    first, second = numbered_shards([2, 1], shard_size=1)
    run("export", "shards", "--to", "megatron", "-o", "out/m")
    assert np.fromfile("out/m.bin", "<u2").tolist() == [*first, 3, *second, 3]
    assert Path("out/m.idx").read_bytes() == b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ2i2q3q", 1, 8, 2, 3, 3, 2, 0, 6, 0, 1, 2
    )
    assert "--force" in run("export", "shards", "--to", "megatron", "-o", "out/m", status=1).stderr


def test_llmc_s_and_nanogpt_s_files(monkeypatch):
    stream = [i for ids in numbered_shards([5, 0, 30, 2]) for i in (*ids, 3)]
    monkeypatch.setattr(exporting, "LLMC_FILE_TOKENS", 16)
    monkeypatch.setattr(exporting, "BLOCK_TOKENS", 7)
    for to in ("nanogpt", "llmc"):
        names = exporting.export(Path("shards"), to, to, None, None, False, Reporter())["files"]
    assert np.fromfile("nanogpt.bin", "<u2").tolist() == stream
    assert [np.fromfile(name, "<i4", 256).tolist() for name in names] == [
        [20240520, 1, n] + [0] * 253 for n in (16, 16, 9)
    ]
    assert [i for name in names for i in np.fromfile(name, "<u2", offset=1024)] == stream


def test_ids_that_do_not_fit_are_refused():
    documents = numbered_shards([3], pieces=70_000)
    for to in ("llmc", "nanogpt"):
        assert "16 bits" in run("export", "shards", "--to", to, "-o", "x", status=1).stderr
    assert run_json("export", "shards", "--to", "megatron", "-o", "x")["dtype"] == "int32"
    assert np.fromfile("x.bin", "<i4").tolist() == [*documents[0], 3]
