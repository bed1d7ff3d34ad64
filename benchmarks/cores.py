"""How many cores each stage can keep busy: derived from CPU times on any machine, and measured on this one's cores.

A ceiling is a run's CPU time, over the longer of two times that more cores cannot shorten. One is the parent's own,
followed by the last job of each round. The other is spent under the output folder's lock, which jobs take in turn.
"""

import collections
import itertools
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.chat import conversations
from benchmarks.harness import HERE, OUT, WORK, Results, corpus, interleaved, peer, run, tok_command
from benchmarks.vocabularies import vocabulary
from tok.run.machine import usable_cores
from tok.stages.vocab.command import MOST_WORKERS_IN_TURN

MANY_WORKERS = 64
SMALL_FILE_BYTES = 230_000
CIPHERS = (b"ilos", b"lois", b"osil", b"silo", b"lsio")  # of letters that no key or escape has
SCRATCH = WORK / "cores"
HEADER = [
    "what",
    "CPU (s)",
    "the parent (s)",
    "last jobs (s)",
    "locks (s)",
    "cores, derived",
    "MB for each worker",
]


def probed(arguments: list[object]) -> collections.Counter:
    """Return the sums of what the probe noted, and as "last jobs" the sum of each round's last job.

    With many workers, any of the jobs that they took last may end last, so the longest of those counts.
    """
    notes = WORK / "probe.jsonl"
    done = run([sys.executable, HERE / "probe.py", notes, *map(str, arguments), "-o", "out", "-q"])
    sums, rounds = collections.Counter(memory=done.peak_memory), collections.defaultdict(list)
    last_begun = collections.defaultdict(float)
    for noted in map(json.loads, notes.read_text().splitlines()):
        if "job" in noted:
            rounds[noted["round"]].append(noted["job"])
        elif "begun" in noted:
            last_begun[noted["round"]] = max(last_begun[noted["round"]], noted["begun"])
        else:
            sums.update(noted)
    sums["parent"] += sum(last_begun.values())
    if rounds:  # A job also has a share of what its own thread did not do, such as syncing and rendering.
        last = sum(max(jobs[-MANY_WORKERS:]) for jobs in rounds.values())
        sums["last jobs"] = last * sums["children"] / sum(map(sum, rounds.values()))
    print({name: round(seconds, 2) for name, seconds in sums.items()}, flush=True)
    return sums


def derive(results: Results, what: str, arguments: list[object], floor: int, goal: int) -> None:
    """The parent is timed with many workers. All else is timed with few, since many would evict each other's caches."""
    fewest = MOST_WORKERS_IN_TURN + 1 if arguments[0] == "vocab" else 2  # that run in forks
    many, few = (probed([*arguments, "--workers", workers]) for workers in (MANY_WORKERS, fewest))
    last_jobs = few["last jobs"]
    total = few["own"] + few["children"]
    ceiling = total / max(many["parent"] + last_jobs, few["locks"])
    seconds = (f"{value:.2f}" for value in (many["parent"], last_jobs, few["locks"]))
    results.tables.setdefault("The ceiling on cores", [HEADER]).append(
        [what, f"{total:.0f}", *seconds, f"{ceiling:.0f}", f"{many['memory'] / MANY_WORKERS / 1e6:.0f}"]
    )
    print(*results.tables["The ceiling on cores"][-1], sep=" | ")
    results.target(f"cores kept busy, derived: {what}", ceiling, floor, goal, "")


def pieces(size: int, enciphered: bool = False) -> Iterator[bytes]:
    """Yield five copies of 2 GB, in whole lines. Enciphered, few documents of one are like those of another."""
    for letters, name in itertools.product(CIPHERS, ("languages-large", "code-large")):
        cipher = bytes.maketrans(CIPHERS[0], letters) if enciphered else None
        with corpus(name).open("rb") as file:
            while data := file.read(size) + file.readline():
                yield data.translate(cipher)


@contextmanager
def written(contents: Iterator[bytes], pieces_in_a_file: int) -> Iterator[Path]:
    """Yield a folder with those pieces, which is deleted afterwards, since each takes 10 GB."""
    folder = SCRATCH / "corpus"
    shutil.rmtree(folder, ignore_errors=True)
    for number, data in enumerate(contents):
        index = number // pieces_in_a_file
        path = folder / f"{index // 1000:03}" / f"{index:06}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(data)
    yield folder
    shutil.rmtree(folder)


def measure_ceilings(results: Results) -> None:
    vocab = ["--vocab", vocabulary("SmolLM3")]
    with written(pieces(10_000_000), 130) as large:
        derive(results, "counting words, 10 GB", ["vocab", large, "--model", "bpe"], 32, 128)
        derive(results, "`tok shard`, 10 GB in large files", ["shard", large, *vocab], 64, 256)
    shards = (OUT / "out").rename(SCRATCH / "shards")
    derive(results, "`tok pack` of those shards", ["pack", shards, "--seq-len", 4096], 32, 128)
    shutil.rmtree(shards)
    with written(pieces(SMALL_FILE_BYTES), 1) as small:
        derive(results, "`tok shard`, 10 GB in files of 230 kB", ["shard", small, *vocab], 64, 256)
    with written(pieces(10_000_000, enciphered=True), 130) as distinct:
        derive(results, "`tok clean --dedup near`, 10 GB", ["clean", distinct, "--dedup", "near"], 32, 128)
    with written(itertools.repeat(conversations(100_000).read_bytes(), 11), 11) as chats:
        chat = ["--vocab", "HuggingFaceTB/SmolLM3-3B", "--chat"]
        derive(results, "`tok shard --chat`, 1 GB", ["shard", chats, *chat], 32, 128)


def measure_curve(results: Results) -> None:
    """Race gigatoken on 1, 2, 4 and so on of this machine's cores, with no flag. 16 or more get 10 GB."""
    allowed = sorted(os.sched_getaffinity(0))[: usable_cores()]
    counts = sorted({*(1 << power for power in range(len(allowed).bit_length())), len(allowed)})
    rows = [["cores", "tok (MB/s)", "gigatoken (MB/s)", "ratio"]]
    with written(itertools.islice(pieces(10_000_000), None if len(allowed) >= 16 else 100), 10**6) as folder:
        (path,) = folder.glob("*/*")
        commands = {
            "tok": tok_command("shard", path, "--vocab", vocabulary("SmolLM3")),
            "gigatoken": peer("bpe", "shard", "gigatoken", vocabulary("SmolLM3"), path),
        }
        megabytes = path.stat().st_size / 1e6
        for count in counts:
            on_cores = ["taskset", "--cpu-list", ",".join(map(str, allowed[:count]))]
            timers = {
                name: lambda c=[*on_cores, *command]: run(c).seconds for name, command in commands.items()
            }
            ours, theirs = interleaved(timers, 3).values()
            rows.append(
                [str(count), f"{megabytes / ours:.0f}", f"{megabytes / theirs:.0f}", f"{theirs / ours:.1f}×"]
            )
    results.tables[f"Sharding {megabytes / 1000:.0f} GB on more and more cores, whole process, measured"] = (
        rows
    )


def measure(results: Results) -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    measure_curve(results)
    measure_ceilings(results)
