import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash

import tok
from helpers.support import ROOT, contents, jsonl, numbered_shards, run, run_json, stories, write
from tok.base.progress import Reporter
from tok.reports.verification import verify


def file_checksum(path):
    data = path.read_bytes()
    return xxhash.xxh3_64_hexdigest(data[128:] + data[:128])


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
                "shards", lambda text: text.replace('"tok_format": 1', '"tok_format": 99')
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
    from tok.tokens.npy import header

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


def set_key(*place, to):
    def change(text):
        manifest = inner = json.loads(text)
        for key in place[:-1]:
            inner = inner[key]
        inner[place[-1]] = to(inner[place[-1]])
        return json.dumps(manifest)

    return change


def more(count):
    return count + 1


@pytest.mark.parametrize(
    ("folder", "change"),
    [
        ("vocab", set_key("size", to=more)),
        ("vocab", set_key("roles", "eos", to=str.lower)),
        ("shards", set_key("tokens", to=more)),
        ("shards", set_key("documents", to=more)),
        ("shards", set_key("fields", to=lambda fields: fields[:1])),
        ("shards", set_key("vocabs", 1, "ids", "eos", to=more)),
        ("shards", set_key("vocabs", 0, "size", to=more)),
        ("shards", set_key("shards", 0, "unknown", 0, to=more)),
        ("shards", set_key("shards", 0, "stretches", 0, 5, to=more)),
        ("shards", set_key("shards", 0, "tokens", to=lambda tokens: tokens[::-1])),
        ("packed", set_key("rows", to=more)),
        ("packed", set_key("files", 0, "cut", to=more)),
        ("packed", set_key("files", 0, "documents", to=more)),
        ("packed", set_key("recipe", "seq_len", to=more)),
        (
            "packed",
            lambda text: text.replace('"eos":"[SEP]"', '"eos":"[MASK]"').replace('"eos":3', '"eos":4'),
        ),
        (
            "concat",
            lambda text: text.replace('"bos":"[CLS]"', '"bos":"[MASK]"').replace('"bos":2', '"bos":4'),
        ),
        (
            "packed",
            lambda text: text.replace('"pad":"[PAD]"', '"pad":"[MASK]"').replace('"pad":0', '"pad":4'),
        ),
    ],
)
def test_what_can_be_derived_is_checked_in_a_manifest_with_no_seal(folder, change):
    shutil.copytree(ROOT / "tests/fixtures/format-1" / folder, folder)
    edit_manifest(folder, change)
    (found,) = verify(Path(folder), 1, Reporter())["damaged"]
    assert found["file"] == f"{folder}/manifest.json"


def test_the_seal_shows_any_other_edit_and_force_mends_it():
    numbered_shards([3, 4])
    before = contents("shards")
    edit_manifest(
        "shards", lambda text: text.replace('"eos":"[SEP]"', '"eos":"[MASK]"').replace('"eos":3', '"eos":4')
    )
    for stage in (lambda: tok.pack("shards", out="packed"), lambda: numbered_shards([3, 4])):
        with pytest.raises(tok.TokError, match=r"(?s)manifest.json is damaged.*force=True"):
            stage()
    done = run("verify", "shards", status=1)
    assert "manifest.json: it has changed since tok wrote it" in done.stdout
    assert "--force" in done.stderr
    numbered_shards([3, 4], force=True)
    assert contents("shards") == before
    assert not verify(Path("shards"), 1, Reporter())["damaged"]


def test_the_release_s_folders_verify():
    manifests = list((ROOT / "tests/fixtures/state_1").glob("*/manifest.json"))
    assert len(manifests) > 8
    for manifest in manifests:
        shutil.copytree(manifest.parent, manifest.parent.name)
        assert not verify(Path(manifest.parent.name), 1, Reporter())["damaged"]
