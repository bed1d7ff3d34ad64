"""`tok bench`, at its full length, against a stopwatch on the real commands over the whole corpus."""

import functools
import json
import shutil
import statistics
import time

import tok
from benchmarks.harness import WORK, Results, corpus, tok_command
from tok.reports.bench.measure import run_process

HOME = WORK / "stopwatch"


def seconds_of(*arguments: object) -> float:
    return run_process(tok_command(*arguments), HOME).seconds


def epoch_seconds() -> float:
    started = time.perf_counter()
    with tok.Loader(HOME / "tok-out/packed", 32) as loader:
        for _ in loader:
            pass
    return time.perf_counter() - started


def measure(results: Results) -> None:
    real = {
        "vocab": functools.partial(seconds_of, "vocab", corpus("english", 11), "--fraction", 0.01),
        "shard": functools.partial(seconds_of, "shard"),
        "pack": functools.partial(seconds_of, "pack"),
        "load": epoch_seconds,
    }
    rounds = []
    for _ in range(3):
        shutil.rmtree(HOME, ignore_errors=True)
        HOME.mkdir()
        timed = {name: command() for name, command in real.items()}
        done = run_process(tok_command("bench", "--json"), HOME)
        said = {stage["name"]: stage["projected_seconds"] for stage in json.loads(done.output)["stages"]}
        rounds.append({name: (said[name], timed[name]) for name in real} | {"bench": (20, done.seconds)})
    results.tables["`tok bench` against a stopwatch, on english × 11"] = [
        ["stage", "it expects (s)", "the stopwatch (s)"],
        *(
            [name, *(f"{statistics.median(one[name][side] for one in rounds):.1f}" for side in (0, 1))]
            for name in rounds[0]
        ),
    ]
