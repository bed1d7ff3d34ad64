"""`tok import` of Megatron's, llm.c's and flat files."""

import os
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import tok
from fixtures.imported.make import DOCUMENTS
from helpers.support import ROOT, contents, ids_in, numbered_shards, run, run_json, wordpiece, write
from tok.base.progress import Reporter
from tok.reports.verification import verify
from tok.stages.export import token_files

WRITTEN = ROOT / "tests" / "fixtures" / "imported"
VOCAB = wordpiece([f"w{n}" for n in range(70)])
START, END = 2, 3


def imported(inputs, kind, **options):
    result = tok.import_ids(inputs, VOCAB, from_=kind, out="in", force=True, **options)
    assert not verify(Path("in"), 1, Reporter())["damaged"]
    documents = ids_in("in")
    assert (result.documents, result.tokens) == (len(documents), sum(map(len, documents)))
    return documents


def flat(name, ids, dtype="<u2", header=b""):
    return write(name, header + np.array(ids, dtype).tobytes())


def llmc(name, ids, magic=20240520, version=1, dtype="<u2"):
    return flat(name, ids, dtype, struct.pack("<256i", magic, version, len(ids), *[0] * 253))


@pytest.fixture
def small_blocks(monkeypatch):
    for module in ("flat", "megatron"):
        monkeypatch.setattr(f"tok.stages.importing.kinds.{module}.BLOCK_TOKENS", 17)
    monkeypatch.setattr("tok.stages.importing.kinds.megatron.DOCUMENTS_AT_ONCE", 5)
    monkeypatch.setattr(token_files, "LLMC_FILE_TOKENS", 50)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("megatron", "megatron"),
        ("megatron.idx", "megatron"),
        ("sentences.bin", "megatron"),
        ("datatrove.ds", "npy"),
    ],
)
def test_files_that_the_formats_own_writers_made(name, kind):
    assert imported(WRITTEN / name, kind) == imported(WRITTEN / name, kind, shard_size=6) == DOCUMENTS
    assert tok.open("in").locate(2) == (name if kind == "npy" else f"{name.partition('.')[0]}.bin", 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["megatron", "llmc", "nanogpt"])
def test_an_export_and_an_import_give_the_same_documents(kind, seed, small_blocks):
    rng = random.Random(seed)
    documents = numbered_shards(
        [seed, *(rng.choice((0, 1, 2, 16, 17, 120)) for _ in range(20)), seed, 1, seed]
    )
    tok.export("shards", to=kind, out="out/x")
    for size in (34, 100, 10**6):
        assert imported("out", kind, shard_size=size) == documents


@pytest.mark.parametrize("size", [2, 6, 1000])
@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        ([END, 5, 6, END, END, 7], [[5, 6], [], [7]]),
        ([5, END, 6, 7], [[5], [6, 7]]),
        ([START, 5, START, END, START, END, START, 6, END], [[5, START], [], [6]]),
        ([START, 5, 6, START, 7], [[5, 6], [7]]),
        ([5, 6, 7, 8], [[5, 6, 7, 8]]),
    ],
)
def test_the_frame_is_stripped_wherever_files_and_jobs_are_cut(stream, expected, size, small_blocks):
    llmc("cut/a.bin", stream[:3])
    llmc("cut/b.bin", stream[3:])
    assert imported("cut", "llmc", shard_size=size) == expected
    assert imported(llmc("wide.bin", stream, 20240801, 7, "<u4"), "llmc", shard_size=size) == expected
    np.save("numpy.npy", np.array(stream, ">i8"))
    assert imported("numpy.npy", "npy", shard_size=size) == expected
    assert imported(flat("olmo.npy", stream, "<u4"), "npy", dtype="uint32", shard_size=size) == expected


def test_flat_files_do_not_run_on_and_one_with_no_separator_gets_a_warning():
    result = tok.import_ids([flat("a.bin", [5, 6]), flat("b.bin", [7])], VOCAB, from_="nanogpt", out="in")
    assert ids_in("in") == [[5, 6], [7]]
    assert "no end token" in result.warnings[0]


STREAM = [5, 6, 7, END] * 10


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: flat("x.bin", [*STREAM, 75]), "nanogpt", "x.bin, at byte 80: 75 is not an id"),
        (lambda: flat("x.bin", STREAM, "<u4"), "nanogpt", "(?s)x.bin, at byte 2.*dtype='uint32'"),
        (lambda: flat("x.bin", STREAM, "<i8"), "nanogpt", "dtype='int64'"),
        (lambda: write("x.bin", b"\5\0\3"), "nanogpt", "3 bytes, which is no whole number of uint16"),
        (lambda: llmc("x.bin", STREAM), "nanogpt", "from_='llmc'"),
        (lambda: flat("x.bin", STREAM * 20), "llmc", "does not begin as llm.c's"),
        (
            lambda: os.truncate(llmc("x.bin", STREAM), 1030),
            "llmc",
            "1,030 bytes, and its header calls for 1,104",
        ),
        (lambda: flat("x.bin", STREAM), "megatron", "needs its .idx"),
    ],
)
def test_a_wrong_file_is_named_with_the_place_and_the_cause(make, kind, message):
    make()
    with pytest.raises(tok.TokError, match=message):
        tok.import_ids("x.bin", VOCAB, from_=kind, out="in")
    assert not Path("in/manifest.json").exists()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("megatron.bin", lambda data: data[:-2], "megatron.bin is cut short"),
        ("megatron.idx", lambda data: data[:-8], "megatron.idx is cut short"),
        ("megatron.idx", lambda data: data[:34] + b"\5" + data[35:], "documents 1 to 4 does not add up"),
        (
            "megatron.bin",
            lambda data: data[:12] + b"\xff" + data[13:],
            "megatron.bin, document 3: 255 is not an id",
        ),
    ],
)
def test_damage_to_megatron_s_files(name, change, message):
    shutil.copytree(WRITTEN, "data")
    write(f"data/{name}", change(Path("data", name).read_bytes()))
    with pytest.raises(tok.TokError, match=message):
        tok.import_ids("data/megatron", VOCAB, from_="megatron", out="in")


@pytest.mark.parametrize("tick", [-1, 60], ids=["by hint", "by content"])
def test_parts_reruns_and_changes(tick, monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", tick)
    stream = [token for number in range(5, 45) for token in (number, 6, END)]
    flat("x.bin", stream)

    def again(out="in", **options):
        return tok.import_ids("x.bin", VOCAB, from_="nanogpt", out=out, **{"shard_size": 60} | options)

    again("whole", workers=1)
    assert again(part="1/2").jobs_missing == 2
    assert again(part="0/2").jobs_missing == 0
    assert contents("in") == contents("whole")
    assert again().shards_reused == 4
    with pytest.raises(tok.TokError, match="force=True"):
        again(shard_size=100)
    flat("x.bin", [50, *stream[1:]])
    with pytest.raises(tok.TokError, match=r"(?s)x\.bin has changed.*force=True"):
        again()
    assert again(force=True).shards_reused == 3
    assert ids_in("in")[0] == [50, 6]


def test_the_command_keeps_splits_apart_and_shows_a_document():
    VOCAB.save("v")
    flat("data/train.bin", STREAM)
    flat("data/val.bin", [8, 9, END])
    write("data/meta.pkl", "not ids")
    command = ["import", "data", "--from", "nanogpt", "--vocab", "v"]
    shown = run(*command).stderr
    assert "'w0 w1 w2'" in shown
    assert "meta.pkl" in shown
    assert ids_in("tok-out/shards-validation") == [[8, 9]]
    assert run_json(*command, "--split", "all", "-o", "all")["documents"] == 11
    assert run_json("pack", "--seq-len", 5)["splits"]["validation"]["tokens"] == 4
