"""What would cap `tok shard` on two cores, on a cluster, and with very many files."""

import os
import shutil
import sys
from pathlib import Path

import msgspec

import tok
from benchmarks.harness import (
    OUT,
    UNCASED,
    WORK,
    Results,
    corpus,
    english_shards,
    interleaved,
    run,
    tokenizer,
)
from tok.run.cluster import connected
from tok.storage.folders.manifest import encode_manifest
from tok.tokens.shards.reader import ShardReader

MANY = 100_000
PLAN = """
import sys, time
from tok.base.progress import Reporter
from tok.corpus.reading.jobs import divide_into_jobs
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import open_corpus
started = time.perf_counter()
corpus = open_corpus(sys.argv[1], CorpusOptions(), None, Reporter())
assert len(corpus.sources) == 100_000
assert [job.identity() for job in divide_into_jobs(corpus.sources, 256_000_000, corpus.reading)]
print(time.perf_counter() - started)
"""
OPEN = """
import sys, time, tok
tok.open
started = time.perf_counter()
assert len(tok.open(sys.argv[1])) % 100_000 == 0
print(time.perf_counter() - started)
"""


def shard_seconds(path: Path, **options: object) -> float:
    shutil.rmtree(OUT, ignore_errors=True)
    os.sync()
    return tok.shard(path, tokenizer(UNCASED), out=OUT, **options).seconds


def one_document() -> Path:
    """Sharding it is all start-up: loading the vocabulary, and committing a folder."""
    (path := WORK / "one-document.jsonl").write_text('{"text": "one"}\n')
    return path


def many_files() -> Path:
    folder = WORK / "many-files"
    if not (folder / "99" / f"{MANY - 1}.txt").exists():
        for number in range(MANY):
            (folder / f"{number // 1000:02}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number // 1000:02}" / f"{number}.txt").write_text("a document\n")
    return folder


def many_shards() -> Path:
    """One real shard's entry and files, listed that many times."""
    folder = shutil.copytree(english_shards(1), WORK / "many-shards", dirs_exist_ok=True)
    manifest = ShardReader(english_shards(1)).manifest
    manifest.shards = [
        msgspec.structs.replace(manifest.shards[0], job=f"{number:016x}") for number in range(MANY)
    ]
    (folder / "manifest.json").write_bytes(encode_manifest(manifest))
    return folder


def measure(results: Results) -> None:
    # An odd number of copies, so that no two shards are equal: one would replace the other, at a cost.
    path, larger = corpus("english", 4), corpus("english", 11)
    seconds = interleaved(
        {
            "one worker": lambda: shard_seconds(larger, workers=1),
            "two workers": lambda: shard_seconds(larger, workers=2),
            "start-up: one document": lambda: shard_seconds(one_document()),
        },
        7,
    )
    one, two, start = seconds.values()
    results.target(
        "`tok shard`, two workers against one, start-up aside", (one - start) / (two - start), 1.7, 1.95, "×"
    )
    results.tables["Two cores: sharding english × 11, imports aside"] = [
        ["how", "seconds"],
        *([name, f"{value:.2f}"] for name, value in seconds.items()),
    ]

    with connected("local", None):
        shard_seconds(path, ray="local", shard_size="32MB")  # starts the workers
        seconds = interleaved(
            {
                name: lambda ray=ray: shard_seconds(larger, ray=ray)
                for name, ray in (("threads", None), ("ray", "local"))
            },
            3,
        )
    results.target("Ray against threads, start-up aside", seconds["threads"] / seconds["ray"], 0.8, 0.95, "%")

    for what, code, folder in (
        ("planning 100,000 files", PLAN, many_files()),
        ("opening 100,000 shards", OPEN, many_shards()),
    ):
        done = sorted(
            (run([sys.executable, "-c", code, folder]) for _ in range(3)), key=lambda r: float(r.output)
        )[1]
        results.target(what, float(done.output), 10, 2, " s", lower=True)
        results.target(f"{what}, memory", done.peak_memory / 1e6, 200, None, " MB", lower=True)
