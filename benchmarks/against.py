"""Race HEAD against another commit, to see whether a change has cost any speed.

    python -m benchmarks.against COMMIT [NAME ...]

Both are installed alike, and must write the same data. It prints each race's ratio, and fails if one is below 0.97.
"""

import functools
import hashlib
import itertools
import json
import subprocess
import sys
from pathlib import Path

import tok
from benchmarks.chat import MODEL, conversations
from benchmarks.commits import command
from benchmarks.harness import (
    HERE,
    OUT,
    UNCASED,
    WORK,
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
LOAD = """
import sys, time, tok
data = sys.argv[1:]
loader = tok.Loader({})
loader.next_batch()
started = time.perf_counter()
for _ in range({}):
    loader.next_batch()
print(time.perf_counter() - started)
"""
# Commits may differ in the default size of a file, so their outputs are compared at one size.
SAME_FILES = {
    "shard": ["--shard-size=256MB"],
    "import": ["--shard-size=256MB"],
    "clean": ["--file-size=256MB"],
}
WEIGHTS = "dict(zip(data, (5, 3, 2)))"


def loading(arguments: str, batches: int, *folders: Path) -> tuple[object, ...]:
    """Return the race of `tok.Loader(ARGUMENTS)`, in which `data` is the list of these folders."""
    return "-c", LOAD.format(arguments, batches), *folders


def files_of_ids() -> dict[str, Path]:
    """Return the English corpus's ids as Parquet and as JSON Lines."""
    import pyarrow.parquet

    paths = {suffix: WORK / f"english-ids.{suffix}" for suffix in ("parquet", "jsonl")}
    documents = list(tok.open(english_shards(1)))
    pyarrow.parquet.write_table(
        pyarrow.table({"input_ids": documents}), paths["parquet"], row_group_size=1000
    )
    paths["jsonl"].write_text("".join(json.dumps({"input_ids": ids.tolist()}) + "\n" for ids in documents))
    return paths


def exam() -> Path:
    """Return a file of items to exclude: the middle of one document in a hundred of the prose."""
    with corpus("prose").open() as lines:
        texts = [json.loads(line)["text"] for line in itertools.islice(lines, 0, None, 100)]
    path = WORK / "exam.jsonl"
    path.write_text("".join(json.dumps({"text": text[len(text) // 2 :][:500]}) + "\n" for text in texts))
    return path


def races() -> dict[str, tuple[object, ...]]:
    """Return the arguments of each race, by its name."""
    english, wordpiece = corpus("english", 4), ("--vocab", tokenizer(UNCASED))
    with corpus("english").open() as lines:
        inputs = write_inputs([" ".join(json.loads(line)["text"].split()) for line in lines] * 2)
    rows = [english_rows(copies) for copies in (4, 2, 1)]
    return {
        "vocab": ("vocab", english, "--keep-accents"),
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
        "clean-exclude": ("clean", corpus("prose"), "--exclude", exam()),
        "clean-parquet": ("clean", inputs["parquet"]),
        "export": ("export", english_shards(4), "--to", "megatron", "-o", "tok-out/exported/x"),
        **{
            f"import-{suffix}": ("import", path, "--from=ids", *wordpiece)
            for suffix, path in files_of_ids().items()
        },
        "load": loading("data[0], 32", 20_000, *rows),
        "load-masked": loading("data[0], 32, task=tok.Masked(), keys=['input_ids', 'labels']", 2000, *rows),
        "load-mixture": loading(f"{WEIGHTS}, 32", 10_000, *rows),
        "load-plan": loading(f"[tok.Phase({WEIGHTS}, rows='1M')], 32", 10_000, *rows),
        "load-documents": loading(
            "data[0], 32, task=tok.Documents(256, buckets='auto')", 2000, english_shards(4)
        ),
    }


def written() -> list[str]:
    """Return a hash of each data file, in the order of their names."""
    files = (path for path in OUT.glob("tok-out/*/[!.]*") if path.name != "manifest.json")
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(files)]


def seconds(commit: str, arguments: tuple[object, ...]) -> float:
    done = run(command(commit, *arguments))
    return float(done.output) if arguments[0] == "-c" else done.seconds


def main(other: str, names: list[str]) -> None:
    commits = subprocess.check_output(["git", "rev-parse", "HEAD", other], cwd=HERE, text=True).split()
    results, known = Results(), races()
    for name in names or known:
        contenders = [functools.partial(seconds, commit[:7], known[name]) for commit in commits]
        files = []
        for commit in commits:
            seconds(commit[:7], (*known[name], *SAME_FILES.get(known[name][0], ())))
            files.append(written())
        assert files[0] == files[1] and (files[0] or name.startswith("load")), name
        results.target(f"{name}, against {other}", speed_up(*contenders, ROUNDS), 0.97, 1, "×")
    sys.exit(any("missed" in target[-1] for target in results.targets))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
