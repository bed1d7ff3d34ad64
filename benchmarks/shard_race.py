"""The race that the sharding suites share: tok and its peers as whole processes, from JSON Lines to ids on disk.

Just before each run, the program runs on one short document. That is its start-up, and every figure is given with and
without it.
The first round compares the peers' ids with tok's. Later rounds run only the peers that could decide the result.
"""

import json
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.harness import OUT, WORK, Command, Results, all_ids, peer, run, tok_command
from tok.base.errors import TokError
from tok.reports.bench.measure import Timing, read_plainly

# It has several scripts, digits and a word that no vocabulary holds, so that lazy tables are built for it too.
SHORT_DOCUMENT = "It's 1,024 Zxqvjk\n\n    naïve e\u0301 слово λέξη كلمة शब्द 言葉です 낱말 🙂."
SHORT_CORPUS = WORK / "one-document.jsonl"
CLOSE = 1.25  # a peer within this factor of the fastest one is timed again
HOPELESS = 1.5  # a peer beyond this factor of the fastest one is not run on further corpora

Program = Callable[[Path], Command]  # gives its command for a corpus


@dataclass
class Race:
    """The runs of each program on one corpus, and on the short document."""

    corpus: Path
    starts: dict[str, list[float]] = field(default_factory=dict)  # seconds, one for each run
    runs: dict[str, list[Timing]] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)  # on the peers whose ids differ from tok's

    @property
    def title(self) -> str:
        return f"{self.corpus.stem}, {self.corpus.stat().st_size / 1e6:,.0f} MB"

    @property
    def peers(self) -> list[str]:
        return [name for name in self.runs if name != "tok"]

    def start_up(self, name: str) -> float:
        return statistics.median(self.starts[name])

    def add_run(self, name: str, program: Program) -> None:
        self.starts.setdefault(name, []).append(run(program(SHORT_CORPUS), False).seconds)
        self.runs.setdefault(name, []).append(run(program(self.corpus), False))

    def seconds(self, name: str, whole: bool = True) -> float:
        """Return the median time of the whole process, or of each run less the start-up that was timed with it."""
        pairs = zip(self.runs[name], self.starts[name], strict=True)
        return statistics.median(one.seconds - (0 if whole else start) for one, start in pairs)

    def rate(self, name: str, whole: bool = True) -> float:
        """Return the MB/s."""
        return self.corpus.stat().st_size / 1e6 / self.seconds(name, whole)

    def peak_megabytes(self, name: str) -> float:
        return max(one.peak_memory for one in self.runs[name]) / 1e6

    def fastest(self, whole: bool = True) -> str:
        return min(self.peers, key=lambda name: self.seconds(name, whole))

    def ratio(self, whole: bool = True, against: str | None = None) -> float:
        """Return how many times as fast tok is as that peer, or else as the fastest."""
        return self.seconds(against or self.fastest(whole), whole) / self.seconds("tok", whole)

    def lag(self, name: str) -> float:
        """Return a peer's time over the fastest peer's, with or without start-up, whichever suits it better."""
        return min(self.ratio(whole, name) / self.ratio(whole) for whole in (True, False))

    def labelled(self, name: str) -> str:
        """Return the program's name, with what a reader must know of its figures."""
        remarks = [self.remarks[name]] if name in self.remarks else []
        if len(self.runs[name]) == 1:
            remarks.append("one run")
        return f"{name} ({'; '.join(remarks)})" if remarks else name


def peer_program(venv: str | None, kind: str, vocabulary: str | Path) -> Program:
    return lambda corpus: peer(venv, "shard", kind, vocabulary, corpus)


def race(
    vocabulary: str | Path,
    peers: Mapping[str, Program],
    corpora: Sequence[Path],
    rounds: int,
    peers_once: bool = False,
) -> list[Race]:
    """Return a race for each corpus. A peer that refuses the vocabulary is in none of them."""
    programs = {"tok": lambda corpus: tok_command("shard", corpus, "--vocab", vocabulary)}
    SHORT_CORPUS.write_text(json.dumps({"text": SHORT_DOCUMENT}, ensure_ascii=False) + "\n")
    run(programs["tok"](SHORT_CORPUS))  # untimed, like each peer's first run, which warms the caches
    programs |= {name: program for name, program in peers.items() if _works(name, program(SHORT_CORPUS))}

    races, entrants = [Race(corpus) for corpus in corpora], programs
    for one in races:
        _first_round(one, entrants)
        hopeless = [name for name in one.peers if one.lag(name) > HOPELESS]
        entrants = {name: program for name, program in entrants.items() if name not in hopeless}
    for number in range(1, rounds):
        for one in races:
            close = [name for name in one.peers if one.lag(name) <= CLOSE and not peers_once]
            for name in ["tok", *close][:: -1 if number % 2 else 1]:
                one.add_run(name, programs[name])
    return races


def _works(name: str, command: Command) -> bool:
    try:
        run(command)
    except TokError as error:
        print(f"{name} refuses the vocabulary: {str(error)[-200:]!r}", flush=True)
        return False
    return True


def _first_round(one: Race, programs: Mapping[str, Program]) -> None:
    read_plainly([one.corpus])
    for name, program in programs.items():
        one.add_run(name, program)
        if name == "tok":
            ours = all_ids(OUT / "tok-out/shards")
            continue
        theirs = np.load(OUT / "ids.npy", mmap_mode="r")
        if not np.array_equal(theirs, ours):
            one.remarks[name] = f"other ids, {len(theirs) / len(ours) - 1:+.3%}"


def note_target(results: Results, what: str, ratios: Sequence[float], floor: float, goal: float) -> None:
    results.target(f"{what}: the lowest of {len(ratios)}", min(ratios), floor, goal, "×")
    if len(ratios) > 3:
        results.target(f"{what}: their median", statistics.median(ratios), floor, goal, "×")
