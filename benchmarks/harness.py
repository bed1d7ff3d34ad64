"""What the suites share: the work folder, the peers' venvs, interleaved timing, and result tables."""

import functools
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import tok
from benchmarks import corpora, languages, large_corpora
from tok.reports.bench.measure import Timing, run_process

HERE = Path(__file__).parent.absolute()
WORK = Path(os.environ.get("TOK_BENCHMARK_WORK", HERE / "work")).absolute()
OUT = WORK / "out"
PINS = {
    "fast": ["nanotoken==0.1.0", "tokie==0.1.4", "tokenizers==1.0.0"],
    "training": [
        "torch==2.13.0",
        "datatrove[processing]==0.10.1",
        "orjson",
        "tokenizers==0.23.3",
        "litdata==0.2.76",
        "grain==0.2.19",
    ],
    "zephon": ["torch==2.13.0", "zephon[litdata]==0.2.0", "litdata==0.2.76"],
    "bpe": [
        "gigatoken==0.10.0",
        "tokenizers==1.0.0",
        "sentencepiece==0.2.3",
        "rustbpe==0.1.0",
        "snaptokens==0.2.6",
        "orjson==3.13.0",
        "gigabpe==0.1.0",
        "numpy",
    ],
    "minhash": ["datatrove[processing]==0.10.1", "orjson", "spacy==3.8.21", "rensa==0.5.0"],
    "crawl": [
        "datatrove[processing]==0.10.1",
        "orjson",
        "spacy==3.8.21",
        "warcio==1.8.2",
        "faust-cchardet",
        "python-magic",
        "resiliparse==2.1.0",
        "pycld2==0.42",
        "tokenizers==0.23.3",  # datatrove fails with 1.0
    ],
    "streaming": ["torch==2.14.1", "torchvision==0.29.1", "mosaicml-streaming==0.13.0", "litdata==0.2.78"],
    "tensorflow": ["tensorflow-text==2.22.0"],
}
UNCASED, CASED, MULTILINGUAL = (
    f"google-bert/bert-base-{name}" for name in ("uncased", "cased", "multilingual-cased")
)

Command = Sequence[str | Path]


@dataclass
class Results:
    tables: dict[str, list[list[str]]] = field(default_factory=dict)  # by title; the first row is the header
    targets: list[list[str]] = field(default_factory=list)
    bars: dict[str, dict[str, float]] = field(default_factory=dict)  # for the chart

    def target(
        self, what: str, value: float, floor: float, goal: float | None, unit: str, lower: bool = False
    ) -> None:
        def shown(number: float | None) -> str:
            if number is None:
                return ""
            return f"{round(100 * number, 2):g}%" if unit == "%" else f"{number:.3g}{unit}"

        def meets(bound: float | None) -> bool:
            return bound is not None and (value <= bound if lower else value >= bound)

        verdict = "goal" if meets(goal) else "floor" if meets(floor) else "**missed**"
        self.targets.append([what, shown(value), shown(floor), shown(goal), verdict])
        print(*self.targets[-1], sep=" | ", flush=True)


def corpus(name: str, copies: int = 1) -> Path:
    path = WORK / "corpora" / f"{name}.jsonl"
    if not path.exists():
        if name in large_corpora.NAMES:
            large_corpora.main(corpus("english").parent)
        elif name == languages.NAME:
            languages.main(path.parent)
        else:
            corpora.main(path.parent)
    if copies == 1:
        return path
    repeated = path.with_name(f"{name}-{copies}.jsonl")
    if not repeated.exists() or repeated.stat().st_size != copies * path.stat().st_size:
        with repeated.open("wb") as file:
            file.writelines([path.read_bytes()] * copies)
        os.sync()
    return repeated


@functools.cache
def tokenizer(model: str) -> str:
    return hf_hub_download(model, "tokenizer.json")


@functools.cache
def python_of(venv: str | None) -> Path:
    """None is the project's own, which has `tokenizers` 0.23."""
    if venv is None:
        return Path(sys.executable)
    folder = WORK / "venvs" / venv
    stamp, python = folder / "pins", folder / "bin" / "python"
    if not stamp.exists() or stamp.read_text().split() != PINS[venv]:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PINS[venv]], check=True)
        stamp.write_text("\n".join(PINS[venv]))
    return python


def peer(venv: str | None, script: str, *arguments: object) -> Command:
    return [python_of(venv), HERE / "peers" / f"{script}.py", *map(str, arguments)]


def tok_command(*arguments: object) -> Command:
    return [Path(sys.executable).with_name("tok"), *map(str, arguments), "-q"]


def run(command: Command, keep_output: bool = True) -> Timing:
    """A whole process, in an empty folder OUT, with nothing left for the disk to write."""
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    os.sync()
    return run_process(command, OUT, keep_output)


def interleaved(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each one's median."""
    values: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            values[name].append(measure())
    print({name: [float(f"{value:.3g}") for value in found] for name, found in values.items()}, flush=True)
    return {name: statistics.median(found) for name, found in values.items()}


def race(commands: Mapping[str, Command], rounds: int) -> dict[str, float]:
    """Median seconds."""
    return interleaved(
        {name: lambda c=command: run(c, False).seconds for name, command in commands.items()}, rounds
    )


def speed_up(ours: Callable[[], float], theirs: Callable[[], float], rounds: int) -> float:
    """For a close race: the median of each round's ratio of seconds, which a drifting machine moves far less
    than it moves each one's own median. They take turns to go first."""
    ratios = []
    for number in range(rounds):
        order = (ours, theirs) if number % 2 else (theirs, ours)
        seconds = {measure: measure() for measure in order}
        ratios.append(seconds[theirs] / seconds[ours])
    print([round(ratio, 2) for ratio in ratios], flush=True)
    return statistics.median(ratios)


def all_ids(shards: Path, field: str | None = None) -> np.ndarray:
    return np.concatenate(list(tok.open(shards, field)))


def english_shards(copies: int) -> Path:
    out = WORK / f"english-{copies}-shards"
    tok.shard(corpus("english", copies), tokenizer(UNCASED), out=out, force=True)
    return out


def english_rows(copies: int, seq_len: int = 1024) -> Path:
    out = WORK / f"english-{copies}-rows-{seq_len}"
    tok.pack(english_shards(copies), seq_len, out=out, force=True)
    return out
