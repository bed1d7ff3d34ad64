"""What compression, Parquet and printing cost, beside plain sharding."""

import json
import sys
import time
from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq
from xopen import xopen

from benchmarks.harness import UNCASED, WORK, Results, corpus, interleaved, run, tok_command, tokenizer

FILES = 16
READ = """
import glob, sys, time, numpy
from concurrent.futures import ThreadPoolExecutor
started = time.perf_counter()  # pyarrow's import counts, as it does in `tok shard`
from pyarrow.parquet import ParquetFile  # read_table would import pandas too
with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda path: ParquetFile(path).read(["text"]), glob.glob(f"{sys.argv[1]}/*")))
print(time.perf_counter() - started)
"""


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def decompress(kind: str) -> None:
    for path in (WORK / "formats" / kind).iterdir():
        with xopen(path, "rb", threads=0) as file:
            while file.read(1 << 20):
                pass


def write_files() -> None:
    lines = corpus("english", 4).read_bytes().splitlines(keepends=True)
    for kind in ("jsonl", "jsonl.gz", "jsonl.zst", "txt", "parquet"):
        (WORK / "formats" / kind).mkdir(parents=True, exist_ok=True)
    for index in range(FILES):
        part = lines[index::FILES]
        texts = [json.loads(line)["text"].replace("\n", " ").replace("\r", " ") for line in part]
        pq.write_table(pa.table({"text": texts}), WORK / "formats" / "parquet" / f"{index}.parquet")
        (WORK / "formats" / "txt" / f"{index}.txt").write_text("\n".join(texts))
        for kind in ("jsonl", "jsonl.gz", "jsonl.zst"):
            with xopen(WORK / "formats" / kind / f"{index}.{kind}", "wb", threads=0) as file:
                file.write(b"".join(part))


def measure(results: Results) -> None:
    write_files()
    tokens = set()

    def shard(kind: str) -> float:
        done = run(tok_command("shard", WORK / "formats" / kind, "--vocab", tokenizer(UNCASED), "--json"))
        tokens.add(json.loads(done.output)["tokens"])
        return done.seconds

    encode = tok_command("encode", WORK / "formats" / "jsonl", "--vocab", tokenizer(UNCASED))
    contenders = {
        f"shard {kind}": lambda k=kind: shard(k)
        for kind in ("jsonl", "jsonl.gz", "jsonl.zst", "txt", "parquet")
    }
    contenders |= {
        f"decompress {kind}": lambda k=kind: seconds_of(lambda: decompress(k))
        for kind in ("jsonl.gz", "jsonl.zst")
    }
    contenders["read parquet"] = lambda: float(
        run([sys.executable, "-c", READ, WORK / "formats" / "parquet"]).output
    )
    contenders["encode jsonl"] = lambda: run(encode, keep_output=False).seconds
    seconds = interleaved(contenders, 9)
    assert len(tokens) == 1
    results.tables[f"Formats: english × 4 in {FILES} files"] = [
        ["step", "seconds"],
        *([n, f"{s:.2f}"] for n, s in seconds.items()),
    ]
    for name, kind, first, plain in (
        ("gzip", "jsonl.gz", "decompress", "jsonl"),
        ("zstd", "jsonl.zst", "decompress", "jsonl"),
        ("Parquet", "parquet", "read", "txt"),
    ):
        apart = seconds[f"{first} {kind}"] + seconds[f"shard {plain}"]
        results.target(
            f"sharding {name}, against the two steps apart", apart / seconds[f"shard {kind}"], 1, None, "×"
        )
    results.target(
        "`tok encode`, against `tok shard`", seconds["shard jsonl"] / seconds["encode jsonl"], 0.5, 1, "×"
    )
