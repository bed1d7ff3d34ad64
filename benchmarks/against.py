"""Race HEAD against another commit, to see whether a change has cost any speed.

    python -m benchmarks.against COMMIT [NAME ...]

Both are installed alike, and must write the same data. It prints each race's ratio, and fails if one is below 0.97.
"""

import functools
import hashlib
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.chat import MODEL, conversations
from benchmarks.commits import LOAD, command
from benchmarks.harness import (
    HERE,
    OUT,
    UNCASED,
    Results,
    corpus,
    english_rows,
    english_shards,
    run,
    speed_up,
    tokenizer,
)
from benchmarks.reading import write_inputs

ROUNDS = 16  # an even number, so that each goes first as often


def races() -> dict[str, tuple[object, ...]]:
    """Return the arguments of each race, by its name."""
    english, wordpiece = corpus("english", 4), ("--vocab", tokenizer(UNCASED))
    with corpus("english").open() as lines:
        inputs = write_inputs([" ".join(json.loads(line)["text"].split()) for line in lines] * 2)
    return {
        "vocab": ("vocab", english),
        "vocab-bpe": ("vocab", corpus("prose"), "--model", "bpe"),
        "shard": ("shard", english, *wordpiece),
        "shard-bpe": ("shard", corpus("prose"), "--vocab", tokenizer(MODEL)),
        **{name.replace(" ", "-"): ("shard", path, *wordpiece) for name, path in inputs.items()},
        "where": ("shard", inputs["jsonl"], *wordpiece, "--where", "score >= 9000"),
        "chat": (
            "shard",
            conversations(100_000),
            "--chat",
            "--vocab",
            MODEL,
            "--chat-option=date=2025-01-01",
        ),
        "pack": ("pack", english_shards(4), "--seq-len", 1024),
        "clean": ("clean", corpus("prose")),
        "clean-near": ("clean", corpus("prose"), "--dedup", "near"),
        "clean-parquet": ("clean", inputs["parquet"]),
        "export": ("export", english_shards(4), "--to", "megatron", "-o", "tok-out/exported/x"),
        "load": ("-c", LOAD, english_rows(4)),
    }


def written() -> dict[Path, str]:
    files = (path for path in OUT.glob("tok-out/*/[!.]*") if path.name != "manifest.json")
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def seconds(commit: str, arguments: tuple[object, ...]) -> float:
    done = run(command(commit, *arguments))
    return float(done.output) if arguments[0] == "-c" else done.seconds


def main(other: str, names: list[str]) -> None:
    commits = subprocess.check_output(["git", "rev-parse", "HEAD", other], cwd=HERE, text=True).split()
    results, known = Results(), races()
    for name in names or known:
        contenders = [functools.partial(seconds, commit[:7], known[name]) for commit in commits]
        files = []
        for contender in contenders:
            contender()
            files.append(written())
        assert files[0] == files[1] and (files[0] or name == "load"), name
        results.target(f"{name}, against {other}", speed_up(*contenders, ROUNDS), 0.97, 1, "×")
    sys.exit(any("missed" in target[-1] for target in results.targets))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
