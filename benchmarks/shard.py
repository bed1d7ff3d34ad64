"""`tok shard` with WordPiece against the other tokenizers, with and without start-up."""

import sys
from pathlib import Path

from benchmarks.harness import (
    MULTILINGUAL,
    OUT,
    UNCASED,
    WORK,
    Results,
    corpus,
    interleaved,
    tok_command,
    tokenizer,
)
from benchmarks.shard_race import Race, note_target, peer_program, race
from tok.reports.bench.measure import read_plainly, run_process

# The venv of each peer, and its name in peers/shard.py.
NANOTOKEN = {"nanotoken": ("fast", "nanotoken")}
QUICK = NANOTOKEN | {"tokie": ("fast", "tokie"), "tokenizers 1.0": ("fast", "tokenizers")}
SLOW = {"tokenizers 0.23": (None, "tokenizers"), "datatrove": ("training", "datatrove")}
HEADER = ["corpus", "program", "MB/s", "seconds", "start-up (s)", "MB/s without it", "peak memory"]


def race_of(path: Path, model: str, peers: dict[str, tuple[str | None, str]], rounds: int) -> Race:
    programs = {name: peer_program(venv, kind, tokenizer(model)) for name, (venv, kind) in peers.items()}
    (one,) = race(tokenizer(model), programs, [path], rounds, peers_once=peers is SLOW)
    for row in rows_of(one):
        print(*row, sep=" | ", flush=True)
    return one


def rows_of(one: Race) -> list[list[str]]:
    return [
        [
            one.title,
            one.labelled(name),
            f"{one.rate(name):.1f}",
            f"{one.seconds(name):.2f}",
            f"{one.start_up(name):.2f}",
            f"{one.rate(name, whole=False):.1f}" if one.seconds(name, whole=False) > 0 else "",
            f"{one.peak_megabytes(name):,.0f} MB",
        ]
        for name in one.runs
    ]


def plain_read_row(one: Race) -> list[str]:
    plain = read_plainly([one.corpus])
    rate = plain.bytes / plain.seconds / 1e6
    return [one.title, "a plain read, warm", f"{rate:,.0f}", f"{plain.seconds:.3f}", "", "", ""]


def english_head() -> Path:
    """Write english's first 10 MB, which is enough for the slow peers."""
    head = WORK / "english-head.jsonl"
    head.write_bytes(corpus("english").read_bytes()[:10_000_000].rpartition(b"\n")[0])
    return head


def measure(results: Results) -> None:
    races = [
        race_of(corpus("prose"), UNCASED, QUICK, 5),
        race_of(corpus("languages"), MULTILINGUAL, QUICK, 5),
        race_of(corpus("languages-large"), MULTILINGUAL, NANOTOKEN, 3),
    ]
    results.tables["Sharding with WordPiece"] = [
        HEADER,
        *(row for one in races for row in rows_of(one)),
        plain_read_row(races[-1]),
        *rows_of(race_of(english_head(), UNCASED, SLOW, 3)),
    ]
    ratios = [one.ratio(against="nanotoken") for one in races]
    note_target(results, "`tok shard`, WordPiece, whole process, against nanotoken", ratios, 2.5, 4)
    for one in races[:2]:
        results.bars[f"shard, WordPiece, {one.corpus.stem} (MB/s)"] = {n: one.rate(n) for n in one.runs}

    starts = {"tok": [tok_command()[0], "--help"], "typer": [sys.executable, "-c", "import typer"]}
    seconds = interleaved(
        {name: lambda c=command: run_process(c, OUT).seconds for name, command in starts.items()}, 9
    )
    results.target(
        "`tok --help`, against importing typer", seconds["tok"] / seconds["typer"], 2, None, "×", lower=True
    )
