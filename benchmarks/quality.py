"""`tok clean --quality fineweb` against datatrove's four filters: their speed, and where they decide differently."""

import collections
import json
import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from benchmarks.corpora import unpack, write
from benchmarks.harness import OUT, WORK, Command, Results, peer, run, tok_command

# Each package's folder of English pages: political essays, and four manuals.
PAGES = {
    "anarchism": "anarchism",
    "debian-handbook": "debian-handbook/html/en-US",
    "debian-policy": "debian-policy",
    "postgresql-doc-15": "postgresql-doc-15",
    "python-django-doc": "python-django-doc",
}
COPIES = 20


class Decisions(NamedTuple):
    """What one program did with each page, by its id."""

    texts: dict[str, str]  # of those that it kept
    causes: dict[str, str]  # of the others


def extracted() -> Path:
    """Return a file with the main content of each page, the longest first."""
    path = WORK / "corpora" / "english-pages.jsonl"
    if not path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            docs = unpack(list(PAGES), Path(scratch)) / "share/doc"
            pages = [page for folder in PAGES.values() for page in (docs / folder).rglob("*.html")]
            trees = ((page, HTMLTree.parse_from_bytes(page.read_bytes())) for page in pages if page.is_file())
            texts = {
                str(page.relative_to(docs)): extract_plain_text(tree, main_content=True)
                for page, tree in trees
            }
        path.parent.mkdir(parents=True, exist_ok=True)
        names = sorted(texts, key=lambda name: (-len(texts[name]), name))
        write(path, ({"id": name, "text": texts[name]} for name in names if texts[name]))
    return path


def dealt(copies: int) -> Path:
    """Return a folder with an equal share of the pages for each core."""
    folder, cores = WORK / "corpora" / f"english-pages-{copies}", len(os.sched_getaffinity(0))
    shutil.rmtree(folder, ignore_errors=True)
    lines = extracted().read_bytes().splitlines(keepends=True)
    folder.mkdir()
    for part in range(cores):
        (folder / f"{part}.jsonl").write_bytes(b"".join(lines[part::cores]) * copies)
    return folder


def records_in(*paths: Path) -> Iterator[dict[str, Any]]:
    for path in paths:
        yield from map(json.loads, path.read_bytes().splitlines())


def cleaning(folder: Path) -> Command:
    flags = "--quality", "fineweb", "--dedup", "none", "--removed", "removed.jsonl"
    return tok_command("clean", folder, "-o", "kept", *flags)


def kept_texts() -> dict[str, str]:
    return {record["id"]: record["text"] for record in records_in(*OUT.glob("kept/*.jsonl"))}


def decisions_of_tok(folder: Path) -> Decisions:
    ids = {path.name: [record["id"] for record in records_in(path)] for path in folder.iterdir()}
    removed = records_in(OUT / "removed.jsonl")
    return Decisions(
        kept_texts(), {ids[Path(one["file"]).name][one["line"] - 1]: one["cause"] for one in removed}
    )


def decisions_of_datatrove() -> Decisions:
    removed = records_in(*OUT.glob("removed/*/*.jsonl"))
    return Decisions(kept_texts(), {one["id"]: one["metadata"]["filter_reason"] for one in removed})


def compare(ours: Decisions, theirs: Decisions, results: Results) -> None:
    pages = ours.texts.keys() | ours.causes.keys()
    assert pages == theirs.texts.keys() | theirs.causes.keys()
    outcomes = collections.Counter[str]()
    for page in pages:
        if page in ours.texts and page in theirs.texts:
            is_same = ours.texts[page] == theirs.texts[page]
            outcomes[f"both keep it, with {'the same' if is_same else 'another'} text"] += 1
        elif page in ours.texts:
            outcomes[f"only datatrove removes it, for `{theirs.causes[page]}`"] += 1
        elif page in theirs.texts:
            outcomes[f"only tok removes it, for `{ours.causes[page]}`"] += 1
        else:
            outcomes["both remove it"] += 1
    rows = ([outcome, f"{count:,}"] for outcome, count in sorted(outcomes.items()))
    results.tables["FineWeb's rules: decisions"] = [["outcome", "pages"], *rows]
    differing = ours.texts.keys() ^ theirs.texts.keys()
    results.target("their decisions that are the same", 1 - len(differing) / len(pages), 0.95, 0.99, "%")


def measure(results: Results) -> None:
    """The peer is slow, so it runs once, between tok's runs."""
    folder, larger = dealt(1), dealt(COPIES)
    timings = [run(cleaning(folder)).seconds for _ in range(3)]
    their_seconds = run(peer("minhash", "quality", folder)).seconds
    theirs = decisions_of_datatrove()
    timings += [run(cleaning(folder)).seconds for _ in range(2)]
    ours, our_seconds = decisions_of_tok(folder), statistics.median(timings)
    larger_seconds = statistics.median(run(cleaning(larger)).seconds for _ in range(3))
    shutil.rmtree(larger)

    megabytes = extracted().stat().st_size / 1e6
    rows = results.tables["FineWeb's rules: speed"] = [["program", "MB", "seconds", "MB/s"]]
    for program, size, seconds in (
        ("datatrove", megabytes, their_seconds),
        ("tok", megabytes, our_seconds),
        (f"tok, on {COPIES} copies", COPIES * megabytes, larger_seconds),
    ):
        rows.append([program, f"{size:.0f}", f"{seconds:.2f}", f"{size / seconds:.3g}"])
    what = "`tok clean --quality fineweb`, against datatrove's four filters"
    results.target(what, their_seconds / our_seconds, 100, 300, "×")
    by_byte = COPIES * their_seconds / larger_seconds
    results.target(f"the same for each byte, with tok on {COPIES} copies", by_byte, 100, 300, "×")
    compare(ours, theirs, results)
