"""Pairs and tagged words: preparing them against `datasets.map`, and their batches against the collators."""

import functools
import itertools
import json
import os
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, DataCollatorForTokenClassification, DataCollatorWithPadding

import tok
from benchmarks.harness import CASED, WORK, Results, corpus, interleaved, peer, run, tok_command
from benchmarks.peers.fine_tuning import MAX_LENGTH, prepare
from benchmarks.sentences import SENTENCE
from benchmarks.tasks import batches_a_second

RECORDS, BATCH_SIZE = 200_000, 32
FOLDER = WORK / "fine-tuning"
PAIR = ("premise", "hypothesis")
FLAGS = {
    "pairs": ["--field=premise", "--field=hypothesis", "--keep=label"],
    "tags": ["--field=tokens", "--tags=ner_tags"],
}
COLLATORS = {"pairs": DataCollatorWithPadding, "tags": DataCollatorForTokenClassification}


def sentences() -> Iterator[str]:
    with corpus("prose").open("rb") as file:
        for line in file:
            yield from SENTENCE.findall(" ".join(json.loads(line)["text"].split()))


def record(kind: str, sentence: str, following: str) -> dict[str, Any]:
    """Return real text with made-up labels, in the shape of MNLI or of CoNLL-2003."""
    if kind == "pairs":
        return {"premise": sentence, "hypothesis": following, "label": len(sentence) % 3}
    words = re.findall(r"\w+|\S", sentence)
    return {"tokens": words, "ner_tags": [1 + len(word) % 8 if word.istitle() else 0 for word in words]}


def records_file(kind: str) -> Path:
    path = FOLDER / f"{kind}.jsonl"
    if not path.exists():
        neighbours = list(itertools.islice(itertools.pairwise(sentences()), RECORDS))
        assert len(neighbours) == RECORDS
        path.write_text("".join(json.dumps(record(kind, *two)) + "\n" for two in neighbours))
    return path


def race_batches(results: Results, kind: str, model: str, shards: Path) -> None:
    """The collator gets its rows from a list in memory, which is faster than from `datasets`."""
    rows = prepare(kind, model, str(records_file(kind)), 0, str(FOLDER / "cache")).to_list()
    collator = COLLATORS[kind](AutoTokenizer.from_pretrained(model))
    keys = ["input_ids", "token_type_ids", "attention_mask", "labels"]

    def loader(shuffle: bool = True, **options: Any) -> tok.Loader:
        task = tok.Documents(MAX_LENGTH, field=PAIR if kind == "pairs" else None, **options)
        return tok.Loader(shards, BATCH_SIZE, task=task, keys=keys, shuffle=shuffle, device="cpu")

    in_order = loader(shuffle=False, pad_to="longest"), DataLoader(rows, BATCH_SIZE, collate_fn=collator)
    for ours, theirs in zip(*in_order, strict=True):
        assert ours.keys() == theirs.keys() and all(torch.equal(ours[key], theirs[key]) for key in keys)
    loaders = {
        "the collator": DataLoader(rows, BATCH_SIZE, True, collate_fn=collator),
        "padded to the longest": loader(pad_to="longest"),
        "padded to 128": loader(),
        "in buckets": loader(buckets="auto"),
    }
    rates = interleaved({name: functools.partial(batches_a_second, one) for name, one in loaders.items()}, 7)
    table = results.tables.setdefault("Pairs and tags: batches of 32 a second", [["records", *rates]])
    table.append([kind, *(f"{rate:,.0f}" for rate in rates.values())])
    ratio = rates["padded to the longest"] / rates["the collator"]
    results.target(f"batches of {kind}, equal to the collator's, against it", ratio, 10, 40, "×")


def race_preparing(results: Results, kind: str, model: str, shard: list[str]) -> None:
    """The peer runs with the tokenizer's threads and with a process on each core, and the faster counts."""
    after_imports: dict[str, list[float]] = {"threads": [], "processes": []}

    def theirs(way: str) -> float:
        processes = len(os.sched_getaffinity(0)) if way == "processes" else 0
        timing = run(peer(None, "fine_tuning", kind, model, records_file(kind), processes))
        after_imports[way].append(float(timing.output))
        return timing.seconds

    contenders = {way: functools.partial(theirs, way) for way in after_imports}
    seconds = interleaved({"tok": lambda: run(tok_command(*shard)).seconds, **contenders}, 3)
    best = min(after_imports, key=seconds.__getitem__)
    header = ["records", "tok", "`datasets.map`", "the same, after its imports", "its faster way"]
    times = seconds["tok"], seconds[best], statistics.median(after_imports[best])
    table = results.tables.setdefault("Pairs and tags: seconds to prepare 200,000", [header])
    table.append([kind, *(f"{value:.2f}" for value in times), best])
    results.target(f"preparing {kind}, against `datasets.map`", seconds[best] / seconds["tok"], 5, 20, "×")


def measure(results: Results) -> None:
    model = str(FOLDER / "model")  # a local copy, so that neither side waits for the hub
    AutoTokenizer.from_pretrained(CASED).save_pretrained(model)
    for kind, flags in FLAGS.items():
        shard, shards = ["shard", str(records_file(kind)), f"--vocab={model}", *flags], FOLDER / kind
        run(tok_command(*shard, f"--out={shards}", "--force"))
        race_batches(results, kind, model, shards)
        race_preparing(results, kind, model, shard)
