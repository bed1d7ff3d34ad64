"""How `tok bench` scales its sample up to the corpus."""

import json
import random
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

import tok
from tok.reports.bench.preparing import Preparing, TimedCommand
from tok.reports.bench.subject import Subject, find_subject, take_sample

RECORDS = 40_000


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "jsonl.zst", "csv", "parquet"])
def test_the_sample_s_share_is_its_share_of_the_records(suffix):
    draw = random.Random(0).randbytes
    rows = [{"text": draw(200).hex(" ", 2), "meta": draw(150).hex()} for _ in range(RECORDS)]
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    else:
        lines = (
            ["text,meta", *(",".join(row.values()) for row in rows)]
            if suffix == "csv"
            else map(json.dumps, rows)
        )
        with xopen(f"a.{suffix}", "wt", threads=0) as file:
            file.write("\n".join(lines))
    tok.learn_vocab(f"a.{suffix}", 100, fraction=0.001, out="out/vocab")
    sample = take_sample(find_subject(Path("out")), 7_000_000, Path(), [])
    records = sample.files[0].read_bytes().count(b"\n")
    assert records < RECORDS / 2
    assert sample.corpus_share == pytest.approx(records / RECORDS, rel=0.1)  # decompressors read ahead


@pytest.mark.parametrize(("growing", "added"), [(None, 0.18), (0.005, 0.045)])
def test_only_the_growing_part_of_a_command_is_scaled_up(growing, added):
    program = [sys.executable, "-c", "print('{\"seconds\": 0.02}')"]
    command = TimedCommand("x", [], size=1, share=0.1, tokens=1, growing_seconds=growing)
    stage = Preparing(Subject(None, None, None), program, Path(), 1).command(command, 0)
    assert stage.projected_seconds == pytest.approx(stage.seconds + added)
