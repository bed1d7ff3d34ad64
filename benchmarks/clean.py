"""`tok clean` against datatrove, a script around rensa and `tok shard`; at ten times the size; and what it finds."""

import json
import os
import random
import statistics
from pathlib import Path

import tok
from benchmarks.harness import (
    OUT,
    UNCASED,
    WORK,
    Command,
    Results,
    corpus,
    peer,
    race,
    run,
    tok_command,
    tokenizer,
)

DATATROVE_BYTES = 10_000_000
SMALL_MEMORY = 300_000_000
SIMILARITIES, PAIRS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95), 2000


def cleaning(path: Path, *flags: object) -> Command:
    return tok_command("clean", path, "-o", "clean", "--json", *flags)


def against(name: str, path: Path, results: Results, floor: float, goal: float) -> None:
    """The peer is slow, so it runs once, between tok's runs."""
    ours = [run(cleaning(path, "--dedup", "near")) for _ in range(2)]
    theirs = run(peer("minhash", "clean", name, path))
    ours.append(run(cleaning(path, "--dedup", "near")))
    report, kept = json.loads(ours[0].output), int(theirs.output.split()[-1])
    assert abs(kept - report["kept"]) < 0.1 * report["documents"], (kept, report)
    seconds = statistics.median(done.seconds for done in ours)
    rows = results.tables.setdefault(
        "Removing near duplicates", [["program", "documents", "removed", "seconds", "memory (MB)"]]
    )
    for program, left, taken, memory in (
        ("tok", report["kept"], seconds, ours[0].peak_memory),
        (name, kept, theirs.seconds, 0),
    ):
        counts = f"{report['documents']:,}", f"{report['documents'] - left:,}"
        rows.append([program, *counts, f"{taken:.1f}", f"{memory / 1e6:.0f}" if memory else ""])
    results.target(f"`tok clean --dedup near`, against {name}", theirs.seconds / seconds, floor, goal, "×")


def head_in_parts(path: Path) -> Path:
    folder, cores = WORK / "corpora" / "prose-head", len(os.sched_getaffinity(0))
    folder.mkdir(exist_ok=True)
    with path.open("rb") as source:
        for part in range(cores):
            (folder / f"{part}.jsonl").write_bytes(b"".join(source.readlines(DATATROVE_BYTES // cores)))
    return folder


def enciphered(path: Path, copies: int) -> Path:
    """Each copy has its vowels permuted in another way, so no copy duplicates another."""
    out = path.with_name(f"{path.stem}-enciphered-{copies}.jsonl")
    if not out.exists():
        data = path.read_bytes().replace(b'{"text":', b"\0")
        with out.open("wb") as file:
            for vowels in ("aeio", "eaoi", "ioae", "oiea", "aioe", "eoia", "iaeo", "oeai", "aoei", "eiao")[
                :copies
            ]:
                cipher = bytes.maketrans(b"aeio", vowels.encode())
                file.write(data.translate(cipher).replace(b"\0", b'{"text":'))
    return out


def measure(results: Results) -> None:
    prose = corpus("prose")
    against("rensa", prose, results, 2, 5)
    against("datatrove", head_in_parts(prose), results, 20, 100)
    seconds = race(
        {"clean": cleaning(prose), "shard": tok_command("shard", prose, "--vocab", tokenizer(UNCASED))}, 9
    )
    results.target(
        "`tok clean --dedup exact`, against `tok shard` with WordPiece",
        seconds["shard"] / seconds["clean"],
        1,
        2,
        "×",
    )

    flags = "--dedup", "near", "--memory", SMALL_MEMORY
    commands = {str(copies): cleaning(enciphered(prose, copies), *flags) for copies in (1, 10)}
    seconds = race(commands, 3)
    results.target(
        "`--dedup near` on ten times the corpus, in times as long",
        seconds["10"] / seconds["1"],
        11,
        None,
        "×",
        True,
    )
    share = run(commands["10"]).peak_memory / SMALL_MEMORY
    results.target("its memory, as a share of `--memory 300MB`", share, 1, None, "%", True)

    copies = WORK / "corpora" / "one-page.jsonl"
    page = json.loads(max(prose.read_bytes()[:100_000].splitlines()[:-1], key=len))["text"][:600]
    copies.write_text("".join(json.dumps({"text": f"{page} {number}"}) + "\n" for number in range(10**6)))
    done = run(cleaning(copies, *flags))
    removed = f"{sum(json.loads(done.output)['removed'].values()):,}"
    row = [
        "tok, on near copies of one page",
        "1,000,000",
        removed,
        f"{done.seconds:.1f}",
        f"{done.peak_memory / 1e6:.0f}",
    ]
    results.tables["Removing near duplicates"].append(row)
    measure_recall(results, prose)


def shingles(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[at:] for at in range(5)), strict=False))


def planted(words: list[str], similarity: float, generator: random.Random) -> list[str] | None:
    """With words replaced here and there until its exact Jaccard similarity is that, give or take 0.01."""
    copy, own = list(words), shingles(words)
    while (now := len(own & (theirs := shingles(copy))) / len(own | theirs)) > similarity + 0.01:
        for _ in range(max(1, int(len(words) * (now - similarity) / 20))):
            copy[generator.randrange(len(copy))] = f"x{generator.randrange(10**9)}"
    return copy if now >= similarity - 0.01 else None


def measure_recall(results: Results, prose: Path) -> None:
    with prose.open() as lines:
        texts = (json.loads(line)["text"].lower().split() for line in lines if 2000 < len(line) < 6000)
        documents = [[word for word in text if word.isascii() and word.isalpha()] for text in texts]
    generator, found = random.Random(0), []
    for similarity in SIMILARITIES:
        pairs: list[tuple[list[str], list[str]]] = []
        while len(pairs) < PAIRS:
            words = [
                f"{word}{len(pairs)}" for word in generator.choice(documents)
            ]  # no two pairs share a word
            if len(words) > 200 and (copy := planted(words, similarity, generator)):
                pairs.append((words, copy))
        texts_of_pairs = [" ".join(words) for pair in pairs for words in pair]
        found.append(
            tok.clean(texts_of_pairs, out=OUT / "recall", dedup="near", force=True).removed["near"] / PAIRS
        )
    results.tables["Pairs found at `--similarity 0.8`"] = [
        ["Jaccard similarity", *map(str, SIMILARITIES)],
        [f"of {PAIRS:,} pairs", *(f"{share:.1%}" for share in found)],
    ]
    results.target("pairs found at a similarity of 0.9", found[SIMILARITIES.index(0.9)], 0.97, None, "%")
    results.target("pairs found at a similarity of 0.5", found[0], 0.01, None, "%", True)
