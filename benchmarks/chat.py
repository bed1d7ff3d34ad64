"""`tok shard --chat` and `tok pack` against TRL's preparation, and Causal with a mask against without."""

import itertools
import json
import random
import statistics
import time
import zlib
from pathlib import Path

import numpy as np

import tok
from benchmarks.harness import OUT, WORK, Results, corpus, interleaved, peer, run, tok_command, tokenizer
from tok.reports.bench.measure import run_process
from tok.tokens.packed.reader import Packed

MODEL, CONVERSATIONS, SEQ_LEN = "HuggingFaceTB/SmolLM3-3B", 100_000, 4096


def conversations(count: int) -> Path:
    """A system message and one to three exchanges, whose words are the english corpus's entries in turn."""
    path = WORK / "corpora" / f"chats-{count}.jsonl"
    if not path.exists():
        with corpus("english").open() as lines:
            texts = itertools.cycle([json.loads(line)["text"] for line in lines])
        generator, records = random.Random(0), []
        for _ in range(count):
            messages = [{"role": "system", "content": "Answer as a dictionary would."}]
            for _ in range(generator.randint(1, 3)):
                messages.append({"role": "user", "content": next(texts)[:150]})
                messages.append({"role": "assistant", "content": next(texts)[:1000]})
            records.append(json.dumps({"messages": messages}) + "\n")
        path.write_text("".join(records))
    return path


def prepare(file: Path) -> float:
    """The seconds of both commands, each a whole process."""
    sharding = run(tok_command("shard", file, "--vocab", MODEL, "--chat"))
    return sharding.seconds + run_process(tok_command("pack", "--seq-len", SEQ_LEN), OUT, True).seconds


def checksums(packed: Packed) -> int:
    """Of each conversation's ids and mask, in any order."""
    total = 0
    for row in map(packed.row, range(len(packed))):
        edges = np.cumsum([0, *row.lengths.tolist()])
        for segment in map(slice, edges[:-1], edges[1:]):
            total += zlib.crc32(row.tokens[segment].astype("<i8").tobytes() + row.mask[segment].tobytes())
    return total


def tokens_a_second(loader: tok.Loader) -> float:
    tokens, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < 0.7:
        tokens += loader.next_batch()["input_ids"].numel()
    return tokens / elapsed


def measure(results: Results, count: int = CONVERSATIONS) -> None:
    file = conversations(count)
    before = [prepare(file) for _ in range(2)]  # TRL takes minutes, so it runs once, between tok's runs
    theirs = run(peer(None, "chat", file, Path(tokenizer(MODEL)).parent, SEQ_LEN))  # the same revision
    their_seconds, their_rows, their_checksums = theirs.output.split()[-3:]
    seconds = statistics.median([*before, *(prepare(file) for _ in range(2))])
    shards, masked = OUT / "tok-out/shards", OUT / "tok-out/packed"
    assert checksums(Packed(masked)) == int(their_checksums)
    results.tables[f"Preparing {count:,} conversations for {MODEL}, in rows of {SEQ_LEN:,}"] = [
        ["program", "seconds", "rows"],
        ["`tok shard --chat` and `tok pack`, whole processes", f"{seconds:.1f}", f"{len(Packed(masked)):,}"],
        [
            "TRL's `SFTTrainer`, without its imports, one run",
            f"{float(their_seconds):.1f}",
            f"{int(their_rows):,}",
        ],
    ]
    results.target(
        "`tok shard --chat` and `tok pack`, against TRL", float(their_seconds) / seconds, 9, 25, "×"
    )

    # The same conversations as plain text, so that the rows and their segments are the same.
    stored = tok.open(shards)
    texts = (stored.vocab.decode(ids) for ids in stored)
    tok.shard(texts, MODEL, out=OUT / "text", parse_special=True)
    tok.pack(OUT / "text", SEQ_LEN, out=OUT / "plain", frame="none")
    loaders = {
        name: tok.Loader(folder, 8, device="cpu")
        for name, folder in (("mask", masked), ("none", OUT / "plain"))
    }
    rates = interleaved(
        {name: lambda loader=loader: tokens_a_second(loader) for name, loader in loaders.items()}, 7
    )
    results.target("`Causal` with a mask, against without", rates["mask"] / rates["none"], 0.85, 0.95, "×")
