"""`tok vocab` against the trainer of `tokenizers` and TensorFlow Text, with every tenth document held out."""

import json
import statistics
from pathlib import Path

from tokenizers import Tokenizer

import tok
from benchmarks.harness import OUT, WORK, Results, corpus, peer, run, tok_command
from tok.reports.bench.measure import read_plainly

CASES = [
    ("english", "text", 8000, "uncased", 0.08, 0.11),
    ("english", "text", 30_000, "uncased", 0.08, 0.11),
    ("parallel", "es", 8000, "uncased", 0.08, 0.2),
    ("multilingual", "text", 30_000, "cased", 0, 0.1),
]


def divide(name: str, field: str) -> tuple[Path, list[str]]:
    lines = corpus(name).read_bytes().splitlines(keepends=True)
    train = WORK / "corpora" / f"{name}-nine-tenths.jsonl"
    train.write_bytes(b"".join(line for number, line in enumerate(lines) if number % 10))
    return train, [json.loads(line)[field] for line in lines[::10]]


def count_words(texts: list[str], vocab: tok.Vocab) -> int:
    splitter = Tokenizer.from_str(vocab.source.decode())
    return sum(
        len(splitter.pre_tokenizer.pre_tokenize_str(splitter.normalizer.normalize_str(text)))
        for text in texts
    )


def measure(results: Results) -> None:
    table = results.tables["Vocabularies, on held-out documents"] = [
        ["corpus", "learner", "pieces", "tokens per word", "unknown", "seconds"]
    ]
    for name, field, size, casing, floor, goal in CASES:
        train, held = divide(name, field)
        # The peers strip accents whenever they lower-case.
        normalizing = [f"--{casing}", *(["--strip-accents"] if casing == "uncased" else [])]
        learners = {
            "tok": (
                tok_command("vocab", train, "--field", field, "--size", size, *normalizing, "-o", "v"),
                "v",
            ),
            "tokenizers 0.23": (
                peer(None, "vocab", "tokenizers", train, field, size, casing),
                "tokenizer.json",
            ),
        }
        if name == "parallel":
            learners["TensorFlow Text"] = (
                peer("tensorflow", "vocab", "tensorflow", train, field, size, casing),
                "vocab.txt",
            )
        timed = (name, size) == ("english", 30_000)
        times, vocabs = {learner: [] for learner in learners}, {}
        for _ in range(3 if timed else 1):
            for learner, (command, output) in learners.items():
                done = run(command)
                times[learner].append(float(done.output) if learner == "TensorFlow Text" else done.seconds)
                vocabs[learner] = tok.load_vocab(OUT / output)
        seconds, words = (
            {learner: statistics.median(found) for learner, found in times.items()},
            count_words(held, vocabs["tok"]),
        )
        splits, unknown = {}, {}
        for learner, vocab in vocabs.items():
            ids = [index for encoded in vocab.encode(held) for index in encoded]
            splits[learner], unknown[learner] = len(ids) / words - 1, ids.count(vocab.unk_id)
            figures = (
                f"{len(vocab):,}",
                f"{1 + splits[learner]:.4f}",
                f"{unknown[learner] / len(ids):.4%}",
                f"{seconds[learner]:.1f}",
            )
            table.append([name + f" {field}" * (field != "text"), learner, *figures])
        assert (
            len(vocabs["tok"]) == len(vocabs["tokenizers 0.23"])
            and unknown["tok"] <= unknown["tokenizers 0.23"]
        )
        fewer = 1 - splits["tok"] / splits["tokenizers 0.23"]
        results.target(
            f"fewer splits than the `tokenizers` trainer, {table[-1][0]}, {size:,}", fewer, floor, goal, "%"
        )
        if timed:
            results.target(
                "`tok vocab`, english, 30,000, against that trainer",
                seconds["tokenizers 0.23"] / seconds["tok"],
                4,
                10,
                "×",
            )
            table.append([name, "a plain read, warm", "", "", "", f"{read_plainly([train]).seconds:.2f}"])
            results.bars["vocab, english, 30,000 (MB/s)"] = {
                n: train.stat().st_size / 1e6 / s for n, s in seconds.items()
            }
        if name == "parallel":
            done = run(tok_command("vocab", corpus(name, 161), "--field", field, "--size", size, "--json"))
            assert json.loads(done.output)["documents"] > 5_000_000
            table.append(["parallel es × 161", "tok", f"{size:,}", "", "", f"{done.seconds:.1f}"])
            results.target(
                "five million sentences, against TensorFlow on 28,000",
                seconds["TensorFlow Text"] / done.seconds,
                1,
                10,
                "×",
            )
