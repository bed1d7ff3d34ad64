"""`tok shard` with BPE and Unigram against the fastest peers, as whole processes from JSON Lines to ids on disk.

The first round runs every peer, and compares its ids with tok's. Later rounds run tok and the fastest peer in turn.
"""

import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import OUT, Command, Results, all_ids, corpus, peer, run, tok_command
from benchmarks.vocabularies import SENTENCEPIECE, sentencepiece_model, vocabulary
from tok.base.errors import TokError
from tok.reports.bench.measure import Timing, read_plainly

BPE = ("GPT-2", "Pythia", "SmolLM2", "SmolLM3", "Llama 4", "Mistral")
CORPORA = ("prose", "languages", "code")
HEADER = [
    "vocabulary",
    "corpus",
    "tok (MB/s)",
    "tok (MB)",
    "fastest peer",
    "its MB/s",
    "its MB",
    "ratio",
    "the other",
]
LONG_SECONDS = 12  # a peer that takes longer is timed once


@dataclass(frozen=True)
class Race:
    ratio: float
    rates: dict[str, float]  # MB/s
    peak_memory: int
    row: list[str]


def peers_of(name: str, path: Path) -> dict[str, Command]:
    peers = {"tokenizers 1.0": peer("bpe", "shard", "tokenizers", vocabulary(name), path)}
    if name in SENTENCEPIECE:
        return peers | {
            "sentencepiece": peer("bpe", "shard", "sentencepiece", sentencepiece_model(name), path)
        }
    return {"gigatoken": peer("bpe", "shard", "gigatoken", vocabulary(name), path)} | peers


def race(name: str, path: Path, rounds: int, only: str | None = None) -> Race:
    megabytes = read_plainly([path]).bytes / 1e6
    commands = {"tok": tok_command("shard", path, "--vocab", vocabulary(name))}
    runs: dict[str, list[Timing]] = {"tok": [run(commands["tok"])]}
    ours, remarks = all_ids(OUT / "tok-out/shards"), {}
    for program, command in peers_of(name, path).items():
        if only not in (None, program):
            continue
        try:
            runs[program], commands[program] = [run(command)], command
        except (TokError, subprocess.CalledProcessError):
            remarks[program] = f"{program} fails"
            continue
        theirs = np.load(OUT / "ids.npy", mmap_mode="r")
        agreed = np.array_equal(theirs, ours)
        remarks[program] = program if agreed else f"{program} (other ids, {len(theirs) / len(ours) - 1:+.3%})"
    fastest = min(list(runs)[1:], key=lambda program: runs[program][0].seconds)
    for _ in range(rounds - 1):
        runs["tok"].append(run(commands["tok"], False))
        if runs[fastest][0].seconds < LONG_SECONDS:
            runs[fastest].append(run(commands[fastest], False))

    rates = {
        program: megabytes / statistics.median(r.seconds for r in found) for program, found in runs.items()
    }
    memory = {program: max(r.peak_memory for r in found) for program, found in runs.items()}
    others = [
        f"{said}: {rates[p]:.1f}" if p in rates else said for p, said in remarks.items() if p != fastest
    ]
    ratio = rates["tok"] / rates[fastest]
    row = [name, f"{path.stem}, {megabytes:,.0f} MB", f"{rates['tok']:.0f}", f"{memory['tok'] / 1e6:.0f}"]
    row += [
        remarks[fastest],
        f"{rates[fastest]:.1f}",
        f"{memory[fastest] / 1e6:,.0f}",
        f"{ratio:.1f}×",
        "".join(others),
    ]
    print(*row, sep=" | ", flush=True)
    return Race(ratio, rates, memory["tok"], row)


def note_targets(results: Results, what: str, races: list[Race], floor: float, goal: float) -> None:
    ratios = [one.ratio for one in races]
    results.target(f"{what}: the lowest of {len(ratios)}", min(ratios), floor, goal, "×")
    if len(ratios) > 2:
        results.target(f"{what}: their median", statistics.median(ratios), floor, goal, "×")


def measure(results: Results) -> None:
    races = {(name, text): race(name, corpus(text), 3) for name in (*BPE, *SENTENCEPIECE) for text in CORPORA}
    results.tables["Sharding with BPE and Unigram, whole process"] = [
        HEADER,
        *(one.row for one in races.values()),
    ]
    for what, names, floor, goal in (("BPE", BPE, 1.5, 3), ("Unigram", SENTENCEPIECE, 3, 8)):
        chosen = [one for (name, _), one in races.items() if name in names]
        note_targets(results, f"`tok shard`, {what}, 100 MB, against the fastest peer", chosen, floor, goal)
    for text in CORPORA:
        results.bars[f"shard, SmolLM3, {text} (MB/s)"] = races["SmolLM3", text].rates
