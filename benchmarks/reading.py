"""Measure the memory that one huge document takes, and the time to draw a small sample of a large file.

`write_inputs` stores one corpus in each format, for against.py.
"""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from xopen import xopen

from benchmarks.harness import UNCASED, WORK, Results, corpus, race, run, tok_command, tokenizer

FOLDER = WORK / "reading"
HUGE_BYTES = 200_000_000
SAMPLED_COPIES = 2  # of code-large


def write_inputs(texts: list[str]) -> dict[str, Path]:
    """The same documents in each."""
    (FOLDER / "small").mkdir(parents=True, exist_ok=True)
    records = [
        {"id": f"<urn:{number:x}>", "text": text, "url": f"https://example.com/{number}", "score": number / 7}
        for number, text in enumerate(texts)
    ]
    lines = [json.dumps(record) + "\n" for record in records]
    for name in ("a.jsonl", "a.jsonl.zst", "a.jsonl.gz"):
        with xopen(FOLDER / name, "w", threads=0) as file:
            file.writelines(lines)
    for start in range(0, len(lines), 50):
        (FOLDER / "small" / f"{start:07}.jsonl").write_text("".join(lines[start : start + 50]))
    (FOLDER / "a.txt").write_text("\n".join(texts))
    with (FOLDER / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([records[0], *(record.values() for record in records)])
    pq.write_table(pa.Table.from_pylist(records), FOLDER / "a.parquet")
    names = ("a.jsonl", "a.jsonl.zst", "a.jsonl.gz", "a.txt", "a.csv", "a.parquet")
    return {name.removeprefix("a."): FOLDER / name for name in names} | {"small files": FOLDER / "small"}


def measure_memory(results: Results, texts: list[str]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    text = " ".join(texts)
    text = (text * (HUGE_BYTES // len(text) + 1))[:HUGE_BYTES]
    for what, name, content, flags in (
        ("a JSON Lines record", "huge.jsonl", json.dumps({"id": "a", "text": text}), []),
        ("a line", "huge.txt", text, []),
        ("`--docs file`", "huge.txt", text, ["--docs", "file"]),
    ):
        (FOLDER / name).write_text(content)
        done = run(tok_command("shard", FOLDER / name, "--vocab", tokenizer(UNCASED), *flags))
        (FOLDER / name).unlink()
        results.target(
            f"memory for each byte of one huge document, {what}",
            done.peak_memory / HUGE_BYTES,
            4,
            3,
            " B",
            lower=True,
        )


def measure_sampling(results: Results) -> None:
    path = corpus("code-large", SAMPLED_COPIES)
    commands = {"wc -l": ["wc", "-l", path], "tok": tok_command("cat", path, "--fraction", 0.01)}
    records, chosen = int(run(commands["wc -l"]).output.split()[0]), run(commands["tok"]).output.count("\n")
    assert abs(chosen - records / 100) < 5 * (records / 100) ** 0.5
    seconds = race(commands, 9)
    what = f"`tok cat --fraction 0.01` of {path.stat().st_size / 1e9:.1f} GB, in times `wc -l`"
    results.target(what, seconds["tok"] / seconds["wc -l"], 3, 1, "×", True)


def measure(results: Results) -> None:
    with corpus("english").open() as file:
        texts = [" ".join(json.loads(line)["text"].split()) for line in file]
    measure_memory(results, texts)
    measure_sampling(results)
