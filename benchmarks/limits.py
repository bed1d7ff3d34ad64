"""Inputs of awkward shapes: a table in memory, a very wide table, very long documents and a very long conversation."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tok
from benchmarks.harness import (
    OUT,
    WORK,
    Results,
    all_ids,
    corpus,
    race,
    run,
    speed_up,
    tok_command,
    tokenizer,
)

FOLDER = WORK / "limits"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COLUMNS, ROWS, MEMORY = 200, 60_000, 200_000_000
DOCUMENT_CHARACTERS, TURNS = 53_000_000, 2000


def measure_tables(results: Results, texts: list[str]) -> None:
    import datasets
    import polars

    table, vocab = pa.table({"id": range(len(texts)), "text": texts}), tok.load_vocab(tokenizer(MODEL))
    pq.write_table(table, file := FOLDER / "texts.parquet")

    def seconds(source: object) -> float:
        shutil.rmtree(OUT, ignore_errors=True)
        started = time.perf_counter()
        tok.shard(source, vocab, out=OUT)
        return time.perf_counter() - started

    seconds(file)
    expected = all_ids(OUT)
    frames = {
        "pandas": table.to_pandas(),
        "Polars": polars.from_arrow(table),
        "`datasets`": datasets.Dataset(table),
    }
    for name, frame in frames.items():
        seconds(frame)
        assert np.array_equal(all_ids(OUT), expected), name
        ratio = speed_up(lambda frame=frame: seconds(frame), lambda: seconds(file), 9)
        results.target(f"sharding a table of {name} in memory, against its Parquet file", ratio, 0.97, 1, "×")


def measure_wide_table(results: Results, texts: list[str]) -> None:
    generator = np.random.default_rng(0)
    others = {
        f"c{n}": pa.array(generator.integers(0, 1 << 60, ROWS)).cast("string") for n in range(1, COLUMNS)
    }
    pq.write_table(pa.table({"text": texts[:ROWS], **others}), file := FOLDER / "wide.parquet")
    memory = run(tok_command("clean", file, "--memory", MEMORY)).peak_memory
    what = f"memory of `tok clean` on {COLUMNS} columns, as a share of `--memory 200MB`"
    results.target(what, memory / MEMORY, 1, None, "%", lower=True)


def measure_long_documents(results: Results, texts: list[str]) -> None:
    whole = "\n".join(texts)
    documents = (whole[start:][:DOCUMENT_CHARACTERS] for start in (0, 5_000_000, 10_000_000))
    file = write_lines("long.jsonl", [{"text": text} for text in documents])
    comparing = run(tok_command("compare", tokenizer(MODEL), "--on", file)).peak_memory
    sharding = run(tok_command("shard", file, "--vocab", tokenizer(MODEL))).peak_memory
    what = "memory of `tok compare` on three documents of 53 MB, against `tok shard`"
    results.target(what, comparing / sharding, 2, 1, "×", lower=True)


def measure_long_conversation(results: Results, texts: list[str]) -> None:
    commands = {}
    for turns in (TURNS, 10 * TURNS):
        messages = [{"role": ("user", "assistant")[n % 2], "content": texts[n][:300]} for n in range(turns)]
        file = write_lines("chat.jsonl", [{"messages": messages}])
        shards = tok.shard(file, MODEL, chat=True, out=FOLDER / f"chat-{turns}", force=True).out
        commands[str(turns)] = tok_command("decode", shards, "--jsonl")[:-1]  # it has no -q
    short, long = race(commands, 5).values()
    what = f"`tok decode` of ten times {TURNS:,} turns ({short:.1f} s), in times as long"
    results.target(what, long / short, 10, None, "×", lower=True)


def write_lines(name: str, records: list[object]) -> Path:
    path = FOLDER / name
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def measure(results: Results) -> None:
    FOLDER.mkdir(exist_ok=True)
    with corpus("english").open() as lines:
        texts = [json.loads(line)["text"] for line in lines]
    for part in (measure_tables, measure_wide_table, measure_long_documents, measure_long_conversation):
        part(results, texts)
