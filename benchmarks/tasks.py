"""Masked and Translation against a DataLoader with the collators of `transformers`, in batches of 32."""

import itertools
import time
from collections.abc import Iterable

import numpy as np
from torch.utils.data import DataLoader
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, DataCollatorForSeq2Seq

import tok
from benchmarks.harness import UNCASED, WORK, Results, corpus, english_rows, interleaved

PADDING_FREE = "Masked, the keys of a padding-free model"


def batches_a_second(batches: Iterable) -> float:
    count, started = 0, time.perf_counter()
    while True:
        for _ in batches:
            count += 1
            if (elapsed := time.perf_counter() - started) > 0.8:
                return count / elapsed


def measure(results: Results) -> None:
    tokenizer, rows = AutoTokenizer.from_pretrained(UNCASED), english_rows(1, 512)
    plain = tok.Dataset(rows, keys=["input_ids"])
    held = [{"input_ids": plain[index]["input_ids"].copy()} for index in range(10_000)]
    collator = DataCollatorForLanguageModeling(tokenizer)
    loaders = {
        "DataCollatorForLanguageModeling": DataLoader(
            [row["input_ids"] for row in held], 32, True, collate_fn=collator
        ),
        "Masked, the same two keys": tok.Loader(
            rows, 32, task=tok.Masked(), keys=["input_ids", "labels"], device="cpu"
        ),
        PADDING_FREE: tok.Loader(rows, 32, task=tok.Masked(layout="flat"), device="cpu"),
        "Masked, all keys, bool mask": tok.Loader(rows, 32, task=tok.Masked(attention="bool"), device="cpu"),
        "Masked, all keys": tok.Loader(rows, 32, task=tok.Masked(), device="cpu"),
    }

    fields, pairs = ["en", "es"], WORK / "pairs"
    tok.shard(
        corpus("parallel"),
        tok.learn_vocab(corpus("parallel"), 8000, field=fields),
        field=fields,
        out=pairs,
        force=True,
    )
    sides = zip(tok.open(pairs, "en"), tok.open(pairs, "es"), strict=True)
    features = [{"input_ids": en.tolist(), "labels": [*es.tolist(), 3]} for en, es in sides]
    task = tok.Translation("en", "es", 160, 160, buckets="auto", pad_to="bucket", overflow="truncate")
    loaders |= {
        "DataCollatorForSeq2Seq": DataLoader(
            features, 32, True, collate_fn=DataCollatorForSeq2Seq(tokenizer)
        ),
        "Translation, buckets": tok.Loader(pairs, 32, task=task, device="cpu"),
        "Translation": tok.Loader(
            pairs, 32, task=tok.Translation("en", "es", 160, 160, overflow="truncate"), device="cpu"
        ),
    }
    filled = [np.ones((32, 512, 512 * 4), np.uint8) for _ in range(4)]  # as many as the loader has in use
    loaders["a bare `memset` of one float mask"] = (mask.fill(1) for mask in itertools.cycle(filled))
    rates = interleaved(
        {name: lambda loader=loader: batches_a_second(loader) for name, loader in loaders.items()}, 7
    )
    results.tables["Tasks (masked rows of 512)"] = [
        ["loader", "batches/s"],
        *([n, f"{r:,.0f}"] for n, r in rates.items()),
    ]
    for name in ("Masked, the same two keys", "Masked, all keys"):
        results.target(
            f"{name}, against its collator",
            rates[name] / rates["DataCollatorForLanguageModeling"],
            5,
            20,
            "×",
        )
    speedup = rates[PADDING_FREE] / rates["DataCollatorForLanguageModeling"]
    results.target(f"{PADDING_FREE}, against its collator", speedup, 10, 30, "×")
    for name in ("Translation", "Translation, buckets"):
        results.target(
            f"{name}, against its collator", rates[name] / rates["DataCollatorForSeq2Seq"], 5, 20, "×"
        )
    masks = [
        batch[key]
        for batch in tok.Loader(pairs, 32, task=task)
        for key in ("attention_mask", "decoder_attention_mask")
    ]
    padding = 1 - sum(mask.sum() for mask in masks) / sum(mask.size for mask in masks)
    results.target("padding on parallel, with automatic buckets", padding, 0.2, 0.1, "%", lower=True)
