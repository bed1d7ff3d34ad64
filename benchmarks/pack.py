"""`tok pack` against `tok shard` and TRL, and the memory of both at ten times the corpus."""

import functools
import json
import os
import shutil
import time
from pathlib import Path

from benchmarks.harness import (
    OUT,
    UNCASED,
    Results,
    corpus,
    english_shards,
    interleaved,
    peer,
    race,
    run,
    tok_command,
    tokenizer,
)
from tok.tokens.shards.reader import ShardReader


def copy_seconds(shards: Path) -> float:
    """The physical limit: the same tokens, read and written to the same disk."""
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    os.sync()
    started = time.perf_counter()
    for index, shard in enumerate(ShardReader(shards).manifest.shards):
        with open(shutil.copyfile(shards / shard.files[0].name, OUT / str(index)), "rb") as copy:
            os.fsync(copy.fileno())
    return time.perf_counter() - started


def measure(results: Results) -> None:
    def commands(copies: int) -> dict:
        return {
            "shard": tok_command(
                "shard", corpus("english", copies), "--vocab", tokenizer(UNCASED), "--workers=2"
            ),
            "pack": tok_command("pack", english_shards(copies), "--seq-len=1024", "--workers=2", "--json"),
        }

    efficiency = json.loads(run(commands(1)["pack"]).output)["efficiency"]
    results.target("best-fit efficiency, english, rows of 1,024", efficiency, 0.999, 0.9995, "%")
    contenders = {name: lambda c=command: run(c).seconds for name, command in commands(4).items()}
    seconds = interleaved(contenders | {"copy": functools.partial(copy_seconds, english_shards(4))}, 7)
    results.target(
        "`tok pack`'s time, against `tok shard`'s",
        seconds["pack"] / seconds["shard"],
        1,
        0.5,
        "×",
        lower=True,
    )

    long_rows = {
        length: tok_command("pack", english_shards(4), "--seq-len", length, "--workers=2")
        for length in ("1024", "1000000")
    }
    by_length = race(long_rows, 7)
    results.target(
        "`tok pack --seq-len 1000000`, time against 1,024",
        by_length["1000000"] / by_length["1024"],
        2,
        1,
        "×",
        lower=True,
    )

    ours = json.loads(run([*commands(4)["pack"], "--frame=document"]).output)
    their_seconds, rows, tokens = map(
        float, run(peer(None, "pack", english_shards(4), 1024)).output.split()[-3:]
    )
    assert tokens == ours["tokens"]
    results.tables["Packing english × 4 into rows of 1,024"] = [
        ["program", "seconds", "efficiency"],
        ["`tok pack`, whole process, to disk", f"{seconds['pack']:.2f}", f"{ours['efficiency']:.3%}"],
        [
            "TRL's `pack_dataset` (`bfd_split`), the call alone, in memory, one run",
            f"{their_seconds:.2f}",
            f"{tokens / rows / 1024:.3%}",
        ],
        ["a plain copy of the tokens, synced", f"{seconds['copy']:.2f}", ""],
    ]

    table = results.tables["Two workers, at ten times the corpus (one run)"] = [
        ["corpus", "command", "seconds", "peak memory"]
    ]
    peaks = []
    for copies in (4, 40):
        for name, command in commands(copies).items():
            done = run(command)
            peaks.append(done.peak_memory / 1e6)
            table.append(
                [f"english × {copies}", f"`tok {name}`", f"{done.seconds:.1f}", f"{peaks[-1]:.0f} MB"]
            )
    shortest = run(tok_command("pack", english_shards(1), "--seq-len=1", "--strategy=concat", "--workers=2"))
    results.target("`tok pack --seq-len 1`, memory", shortest.peak_memory / 1e6, 500, 200, " MB", lower=True)
    results.target("peak anonymous memory of either", max(peaks), 500, 200, " MB", lower=True)
