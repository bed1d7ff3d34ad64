"""The stated limits, at their full size. Only memory and outcomes are asserted; times belong to benchmarks/."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.support import TOK, numbered_shards, run, run_json, shell, write
from tok.reports.bench.measure import run_process

pytestmark = pytest.mark.slow


def measured(*arguments):
    done = run_process([*TOK, *map(str, arguments), "--json", "--workers=2"], Path())
    return json.loads(done.output), done.peak_memory


def descriptors(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def test_one_document_of_200_megabytes(vocab):
    path = write("a.jsonl", b'{"text": "' + b"the sailor\\n" * 16_666_666 + b'"}\n')
    report, memory = measured("shard", path, "--vocab", vocab)
    assert (report["documents"], report["tokens"], memory < 1e9) == (1, 33_333_332, True)
    assert measured("pack")[0]["rows"] == -(-33_333_332 // 510)
    path.unlink()


def test_an_endless_line_is_refused_in_bounded_memory(vocab):
    done = shell(
        f"ulimit -v 2000000; tok shard - --vocab {vocab} < <(echo a; tr '\\0' x < /dev/zero)", status=1
    )
    assert "<stdin>:2: a document is larger than the limit of 256 MB" in done.stderr


def test_ten_million_tiny_documents(vocab):
    report, memory = measured("shard", write("a.txt", b"the\n" * 10_000_000), "--vocab", vocab)
    assert (report["documents"], memory < 500e6) == (10_000_000, True)
    report, memory = measured("pack")
    assert (report["tokens"], memory < 500e6) == (30_000_000, True)


def test_a_hundred_thousand_files_with_64_descriptors(vocab):
    for n in range(100_000):
        write(f"c/{n // 1000:02}/{n:05}.txt", "the sailor\n")
    assert run_json("shard", "c", "--vocab", vocab, preexec_fn=descriptors(64))["documents"] == 100_000
    run("pack", preexec_fn=descriptors(64))
    assert tok.open("tok-out/shards").locate(54_321) == ("54/54321.txt", 1)


def test_ten_thousand_packed_files_with_256_descriptors(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr("tok.stages.pack.job.RUNS_IN_A_FILE", 1)
    numbered_shards([6] * 10_000)
    assert tok.pack("shards", 8, out="packed", file_size=12, workers=1).files == 10_000
    code = "import tok; print(len({r for b in tok.Loader('packed', 100, keys=['row']) for r in b['row']}))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], preexec_fn=descriptors(256), timeout=200)
        == b"10000\n"
    )


def test_fifty_million_distinct_words_within_the_default_memory():
    with open("a.txt", "wb") as file:
        for start in range(0, 50_000_000, 1_000_000):
            numbers = (start + np.arange(1_000_000)) * 1_000_003 % 26**7
            words = (numbers[:, None] // 26 ** np.arange(8) % 26 + 97).astype(np.uint8)
            words[:, 7], words[99::100, 7] = 32, 10
            file.write(words.tobytes())
    report, memory = measured("vocab", "a.txt")
    assert (report["size"], report["words"], report["held_out"]["unknown_rate"]) == (30_000, 50_000_000, 0)
    assert (memory < 2e9, "dropped the rarest" in report["warnings"][0]) == (True, True)
    Path("a.txt").unlink()


def test_comparing_on_three_very_long_documents(vocab):
    path = write("a.jsonl", (b'{"text": "' + b"the sailor " * 4_818_181 + b'"}\n') * 3)
    report, memory = measured("compare", vocab, "--on", path)
    assert (report["results"][0]["tokens"], memory < 700e6) == (6 * 4_818_181, True)
    path.unlink()


def test_cleaning_a_table_of_200_columns_within_the_least_memory():
    numbers = np.random.default_rng(0).integers(0, 1 << 60, (200, 60_000))
    table = pa.table({f"c{n}": pa.array(column).cast("string") for n, column in enumerate(numbers)})
    pq.write_table(table, "a.parquet")
    _, memory = measured("clean", "a.parquet", "--field=c0", "--memory=200MB")
    assert pq.read_table("tok-out/clean").equals(table) and memory < 200e6
