"""`tok vocab --model bpe` against gigabpe, which reads only plain text and has only GPT-2's pattern."""

import json
import statistics
from pathlib import Path

import tok
from benchmarks.harness import OUT, Results, peer, run
from benchmarks.learn_bpe import CORPORA, count_tokens, learning
from benchmarks.vocab import divide
from tok.reports.bench.measure import Timing

TABLE, SIZE, ROUNDS = "Learning BPE from a text file", 32_768, 5


def measure(results: Results) -> None:
    results.tables[TABLE] = [["corpus", "learner", "seconds", "memory (MB)", "held-out tokens"]]
    for name in CORPORA:
        race_gigabpe(results, name, *divide(name, "text"))


def race_gigabpe(results: Results, name: str, train: Path, held: list[str]) -> None:
    text_file = train.with_suffix(".txt")
    with train.open("rb") as records, text_file.open("wb") as file:
        file.writelines(json.loads(record)["text"].encode() + b"\n" for record in records)
    learners = {
        "tok": (learning(text_file, SIZE, "--pattern", "gpt2"), "v"),
        "gigabpe": (peer("bpe", "bpe", "gigabpe", text_file, SIZE, "gpt2"), "tokenizer.json"),
    }
    runs: dict[str, list[Timing]] = {learner: [] for learner in learners}
    vocabs = {}
    for _ in range(ROUNDS):
        for learner, (command, output) in learners.items():
            runs[learner].append(run(command))
            vocabs[learner] = tok.load_vocab(OUT / output)
    text_file.unlink()

    # Both learned from lines, so they are scored on lines.
    lines = [line for text in held for line in text.split("\n")]
    tokens = {learner: count_tokens(vocab, lines) for learner, vocab in vocabs.items()}
    assert len(vocabs["tok"]) - 1 == len(vocabs["gigabpe"]) == SIZE
    assert tokens["tok"] <= 1.01 * tokens["gigabpe"]
    seconds = {learner: statistics.median(one.seconds for one in done) for learner, done in runs.items()}
    for learner, done in runs.items():
        memory = max(one.peak_memory for one in done)
        figures = f"{seconds[learner]:.2f}", f"{memory / 1e6:,.0f}", f"{tokens[learner]:,}"
        results.tables[TABLE].append([name, learner, *figures])
    what = f"learning BPE from a text file, {name}, {SIZE:,}, against gigabpe"
    results.target(what, seconds["gigabpe"] / seconds["tok"], 3.5, 6, "×")
