"""Ids that are all in the vocabulary, and still cannot be what was meant."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import chat_vocab
from helpers.support import ids_in, jsonl, wordpiece, write

PADS_WITH_0 = wordpiece([f"w{n}" for n in range(500)])
IDS = [10, 11, 464]


def test_a_type_that_is_too_narrow_for_the_vocabulary():
    large = wordpiece([f"w{n}" for n in range(128_251)])
    np.save("a.npy", np.array(IDS, "<u2"))
    write("a.bin", np.array(IDS, "<u2").tobytes())
    pq.write_table(pa.table({"input_ids": pa.array([IDS], pa.list_(pa.uint16()))}), "a.parquet")
    tok.shard(["w1 w2"], PADS_WITH_0, out="small")
    for kind in ("megatron", "llmc"):
        tok.export("small", to=kind, out=f"{kind}/a")
    for source, options in (
        ("a.npy", {"from_": "npy"}),
        ("a.bin", {"from_": "nanogpt", "dtype": "uint16"}),
        ("a.parquet", {"from_": "ids"}),
        ("megatron/a", {"from_": "megatron"}),
        ("llmc", {"from_": "llmc"}),
    ):
        with pytest.raises(tok.TokError, match=f"{source}.* as uint16.* has 128,256 pieces"):
            tok.import_ids(source, large, out="in", **options)
    # Read at the vocabulary's own width, pairs of 16-bit ids are no ids.
    write("a.bin", np.array(IDS * 2, "<u2").tobytes())
    with pytest.raises(tok.TokError, match="is not an id"):
        tok.import_ids("a.bin", large, from_="nanogpt", out="in")


@pytest.mark.parametrize("name", ["a.bin", "a.npy"])
def test_a_file_that_was_not_filled(name):
    vocab, kind = chat_vocab(), "npy" if name.endswith("npy") else "nanogpt"
    assert 0 not in (vocab.pad_id, vocab.eos_id)

    def imported(zeros, vocab=vocab):
        ids = np.array([20, 21, vocab.eos_id, 22] + [0] * zeros, "<u2")
        np.save(name, ids) if kind == "npy" else write(name, ids.tobytes())
        return tok.import_ids(name, vocab, from_=kind, out="in", force=True).tokens

    assert imported(4095) == 4098
    with pytest.raises(tok.TokError, match=f"{name} ends in 4,096 zeros or more"):
        imported(4096)
    assert imported(4096, PADS_WITH_0) > 0


def test_a_page_with_a_bad_checksum():
    table = pa.table({"input_ids": [[300] * 50]})
    pq.write_table(table, "a.parquet", write_page_checksum=True, compression="none", use_dictionary=False)
    data, value = Path("a.parquet").read_bytes(), (300).to_bytes(8, "little")
    write("a.parquet", data.replace(value * 9, value * 8 + (301).to_bytes(8, "little"), 1))
    assert 301 in pq.read_table("a.parquet")["input_ids"][0].as_py()
    with pytest.raises(tok.TokError, match=r"a\.parquet.*CRC"):
        tok.import_ids("a.parquet", PADS_WITH_0, from_="ids", out="in")


def test_a_whole_number_may_be_spelled_with_a_point():
    records = [{"input_ids": [464.0, 11.0], "labels": [-100.0, 11.0]}]
    write("a.jsonl", jsonl(records))
    pq.write_table(pa.Table.from_pylist(records), "a.parquet")
    for name in ("a.jsonl", "a.parquet"):
        tok.import_ids(name, PADS_WITH_0, from_="ids", out="in", force=True)
        assert (ids_in("in"), tok.open("in").mask(0).tolist()) == ([[464, 11]], [False, True])
