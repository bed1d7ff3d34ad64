"""`tok vocab --model bpe` against gigatoken, rustbpe and `BpeTrainer`, with every tenth document held out.

The peers are slow, so each runs once for a corpus and size, between tok's runs, and gives its time and its memory
together. `BpeTrainer` runs only at the largest size: its smaller vocabularies are the beginning of that one.
"""

import json
import statistics
from pathlib import Path

import tok
from benchmarks.harness import OUT, Results, peer, run, tok_command
from benchmarks.vocab import divide
from tok.reports.bench.measure import Timing
from tok.vocab.engines.patterns import PATTERNS

CORPORA = ("prose", "languages", "code")
SIZES = (131_072, 32_768)  # the largest first
PEERS = {"gigatoken": "bpe", "rustbpe": "bpe", "tokenizers": None}  # with their venvs
SMALL_MEMORY = 400_000_000


def measure(results: Results) -> None:
    results.tables["Learning BPE"] = [
        ["corpus", "pieces", "learner", "seconds", "memory (MB)", "held-out tokens"]
    ]
    for name in CORPORA:
        train, held = divide(name, "text")
        trained = None
        for size in SIZES:
            runs, ours, trained = learn_with_each(train, size, trained)
            tokens = {
                "tok": count_tokens(ours, held),
                "tokenizers": count_tokens(cut_to(trained, size), held),
            }
            report(results, name, size, runs, tokens)
        if name == "languages":
            done = run(learning(train, SIZES[0], "--memory", SMALL_MEMORY))
            results.target(
                "memory of BPE, as a share of `--memory 400MB`",
                done.peak_memory / SMALL_MEMORY,
                1,
                None,
                "%",
                True,
            )


def learning(train: Path, size: int, *flags: object) -> list:
    """The peers have no special token, so tok gets one more id for its own."""
    return tok_command("vocab", train, "--model", "bpe", "--size", size + 1, "-o", "v", *flags)


def learn_with_each(
    train: Path, size: int, trained: bytes | None
) -> tuple[dict[str, list[Timing]], tok.Vocab, bytes]:
    runs: dict[str, list[Timing]] = {"tok": []}
    for name, venv in PEERS.items():
        runs["tok"].append(run(learning(train, size)))
        ours = tok.load_vocab(OUT / "v")
        assert len(ours) == size + 1
        if name == "tokenizers" and trained:
            continue
        runs[name] = [run(peer(venv, "bpe", name, train, size, PATTERNS["llama3"].regex))]
        assert int(runs[name][0].output.split()[-1]) == size
        if name == "tokenizers":
            trained = (OUT / "tokenizer.json").read_bytes()
    return runs, ours, trained


def cut_to(trained: bytes, size: int) -> tok.Vocab:
    spec = json.loads(trained)
    model = spec["model"]
    pieces = model["vocab"] = {piece: index for piece, index in model["vocab"].items() if index < size}
    model["merges"] = [pair for pair in model["merges"] if {*pair, "".join(pair)} <= pieces.keys()]
    return tok.Vocab(json.dumps(spec).encode(), {})


def count_tokens(vocab: tok.Vocab, texts: list[str]) -> int:
    return sum(map(len, vocab.encode(texts)))


def report(
    results: Results, name: str, size: int, runs: dict[str, list[Timing]], tokens: dict[str, int]
) -> None:
    seconds = {learner: statistics.median(one.seconds for one in done) for learner, done in runs.items()}
    memory = {learner: max(one.peak_memory for one in done) for learner, done in runs.items()}
    for learner in ("tok", *PEERS):
        figures = (
            [f"{seconds[learner]:.1f}", f"{memory[learner] / 1e6:,.0f}"] if learner in runs else ["", ""]
        )
        held_out = f"{tokens[learner]:,}" if learner in tokens else ""
        results.tables["Learning BPE"].append([name, f"{size:,}", learner, *figures, held_out])

    case, peers = f"{name}, {size:,}", [learner for learner in runs if learner != "tok"]
    fastest, leanest = min(seconds[p] for p in peers), min(memory[p] for p in peers)
    results.target(f"learning BPE, {case}, against the fastest peer", fastest / seconds["tok"], 3, 8, "×")
    results.target(
        f"fewer tokens than `BpeTrainer`, {case}", 1 - tokens["tok"] / tokens["tokenizers"], -0.001, 0.01, "%"
    )
    results.target(
        f"memory of BPE, {case}, as a share of the leanest peer's",
        memory["tok"] / leanest,
        1,
        None,
        "%",
        True,
    )
    if (name, size) == (CORPORA[0], SIZES[0]):
        results.bars[f"BPE vocabulary, {case} (seconds)"] = seconds
