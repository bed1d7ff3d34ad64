"""`tok shard` with WordPiece against the other tokenizers, as whole processes from JSON Lines to ids on disk."""

import sys

import numpy as np

from benchmarks.harness import (
    MULTILINGUAL,
    OUT,
    UNCASED,
    WORK,
    Command,
    Results,
    all_ids,
    corpus,
    interleaved,
    peer,
    race,
    run,
    tok_command,
    tokenizer,
)
from tok.reports.bench.measure import read_plainly, run_process


def agreement(commands: dict[str, Command]) -> dict[str, str]:
    """Each one's peak memory, and whether its ids are tok's. This also warms the caches."""
    notes = {}
    for name, command in commands.items():
        memory = f"{run(command).peak_memory / 1e6:,.0f} MB"
        if name == "tok":
            ours = all_ids(OUT / "tok-out/shards")
        agrees = name == "tok" or np.array_equal(np.load(OUT / "ids.npy"), ours)
        notes[name] = memory if agrees else f"{memory}, other ids"
    return notes


def measure(results: Results) -> None:
    table = results.tables["Sharding with WordPiece, whole process"] = [
        ["corpus", "program", "MB/s", "seconds", "peak memory"]
    ]

    def compare(
        title: str, path, model: str, peers: dict[str, tuple[str | None, str]], rounds: int
    ) -> dict[str, float]:
        commands = {"tok": tok_command("shard", path, "--vocab", tokenizer(model))}
        commands |= {
            name: peer(venv, "shard", kind, tokenizer(model), path) for name, (venv, kind) in peers.items()
        }
        notes = agreement(commands)
        assert "other" not in notes.get("nanotoken", "")
        seconds, megabytes = race(commands, rounds), path.stat().st_size / 1e6
        table.extend(
            [f"{title}, {megabytes:.0f} MB", n, f"{megabytes / s:.1f}", f"{s:.2f}", notes[n]]
            for n, s in seconds.items()
        )
        return seconds

    nanotoken = {"nanotoken": ("fast", "nanotoken")}
    for name, copies, model, floor in (("english", 4, UNCASED, 2), ("multilingual", 20, MULTILINGUAL, 1.5)):
        path = corpus(name, copies)
        seconds = compare(f"{name} × {copies}", path, model, nanotoken, 5)
        results.target(
            f"`tok shard`, {name}, against nanotoken", seconds["nanotoken"] / seconds["tok"], floor, 4, "×"
        )
        results.bars[f"shard, {name} × {copies} (MB/s)"] = {
            n: path.stat().st_size / 1e6 / s for n, s in seconds.items()
        }
        plain = read_plainly([path])
        table.append(
            [
                table[-1][0],
                "a plain read, warm",
                f"{plain.bytes / plain.seconds / 1e6:,.0f}",
                f"{plain.seconds:.3f}",
                "",
            ]
        )
    quick = nanotoken | {"tokie": ("fast", "tokie"), "tokenizers 1.0": ("fast", "tokenizers")}
    slow = {"tokenizers 0.23": (None, "tokenizers"), "datatrove": ("training", "datatrove")}
    compare("english", corpus("english"), UNCASED, quick, 3)
    compare("multilingual", corpus("multilingual"), MULTILINGUAL, quick, 3)
    (head := WORK / "corpora" / "english-head.jsonl").write_bytes(
        corpus("english").read_bytes()[:10_000_000].rpartition(b"\n")[0]
    )
    compare("english's start", head, UNCASED, slow, 1)

    starts = {"tok": [tok_command()[0], "--help"], "typer": [sys.executable, "-c", "import typer"]}
    seconds = interleaved(
        {name: lambda c=command: run_process(c, OUT).seconds for name, command in starts.items()}, 9
    )
    results.target(
        "`tok --help`, against importing typer", seconds["tok"] / seconds["typer"], 2, None, "×", lower=True
    )
