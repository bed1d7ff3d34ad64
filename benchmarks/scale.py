"""What would cap `tok shard` on a larger machine, on a cluster, and with very many files."""

import os
import shutil
import subprocess
import sys
import time
import types
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import msgspec
import numpy as np
import xxhash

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
    tok_command,
    tokenizer,
)
from tok import _native
from tok.corpus.formats import lines as line_blocks
from tok.run.cluster import connected
from tok.stages.shard.encoding import plain_text
from tok.storage.folders.manifest import encode_manifest
from tok.tokens.shards.reader import ShardReader
from tok.vocab.engines.core import CoreEngine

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


def two_processes(path: Path) -> float:
    """Seconds for two processes of one worker, which share nothing, to shard half of it each."""
    shutil.rmtree(OUT, ignore_errors=True)
    os.sync()
    command = tok_command("shard", path, "--vocab", tokenizer(UNCASED), "-o", OUT, "--workers", 1, "--json")
    parts = [subprocess.Popen([*command, "--part", f"{i}/2"], stdout=subprocess.PIPE) for i in (0, 1)]
    return max(msgspec.json.decode(part.communicate()[0])["seconds"] for part in parts)


def cpu_seconds(path: Path) -> np.ndarray:
    """In all, and outside the calls that are known to release the GIL and to run on any number of threads."""
    free: list[float] = []

    def watched(function: Callable) -> Callable:
        def call(*arguments: object, **options: object) -> object:
            started = time.thread_time()
            result = function(*arguments, **options)
            free.append(time.thread_time() - started)
            return result

        return call

    calls = [
        (CoreEngine, "encode"),
        (plain_text, "documents_spelling_special"),
        (line_blocks, "checksum"),  # xxhash releases it for a block, and for each update
        *((_native, name) for name in ("split_lines", "outline", "count")),
        *((os, name) for name in ("open", "close", "stat", "pread", "pwrite", "fsync", "replace")),
    ]

    def hasher(make: Callable = xxhash.xxh3_64) -> object:
        inner = make()
        return types.SimpleNamespace(update=watched(inner.update), hexdigest=inner.hexdigest)

    shutil.rmtree(OUT, ignore_errors=True)
    os.sync()
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(xxhash, "xxh3_64", hasher))
        for owner, name in calls:
            stack.enter_context(mock.patch.object(owner, name, watched(getattr(owner, name))))
        started = time.process_time()
        tok.shard(path, tokenizer(UNCASED), out=OUT, workers=1)
        total = time.process_time() - started
    return np.array([total, total - sum(free)])


def gil_share(path: Path) -> float:
    total, held = cpu_seconds(path) - cpu_seconds(one_document())
    return held / total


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
            "two processes of one worker, with `--part`": lambda: two_processes(larger),
            "start-up: one document": lambda: shard_seconds(one_document()),
        },
        7,
    )
    one, two, _, start = seconds.values()
    results.target(
        "`tok shard`, two workers against one, start-up aside", (one - start) / (two - start), 1.7, 1.95, "×"
    )
    results.tables["Two cores: sharding english × 11, imports aside"] = [
        ["how", "seconds"],
        *([name, f"{value:.2f}"] for name, value in seconds.items()),
    ]

    (small := WORK / "small-files").mkdir(exist_ok=True)
    lines = path.read_bytes().splitlines(keepends=True)
    for at in range(0, len(lines), 500):
        (small / f"{at:07}.jsonl").write_bytes(b"".join(lines[at : at + 500]))
    shares = interleaved(
        {"one large file": lambda: gil_share(path), "1,286 small files": lambda: gil_share(small)}, 5
    )
    for name, share in shares.items():
        results.target(
            f"CPU time that is serial or holds the GIL, {name}", share, 0.12, 0.04, "%", lower=True
        )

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
