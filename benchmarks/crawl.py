"""From WARC files to clean text: against a bare loop of the two libraries, against datatrove, and at ten times the size."""

import json
import os
import shutil
import statistics
from pathlib import Path

from benchmarks import crawl_corpus
from benchmarks.harness import OUT, WORK, Command, Results, peer, race, run, tok_command

STEPS = "--lang en,de --quality fineweb --repeated-lines 100 --redact email,ip --dedup near"
SMALL_MEMORY = 500_000_000


def crawl(name: str) -> Path:
    folder = WORK / "corpora" / name
    if not folder.exists():
        crawl_corpus.main(folder.parent)
    return folder


def two_crawls() -> Path:
    """Return a folder with two of the ten, on which start-up counts for little."""
    folder = WORK / "corpora" / "crawl-2"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in crawl("crawl-10").glob("[01]-*"):
        os.link(path, folder / path.name)
    return folder


def cleaning(folder: Path, flags: str, *more: object) -> Command:
    return tok_command("clean", folder, "-o", "out", "--json", *flags.split(), *more)


def texts_in(name: str) -> dict[str, str]:
    """Return, by its URL, each text that is not blank in a folder of the last run."""
    lines = (line for path in (OUT / name).glob("*.jsonl") for line in path.read_bytes().splitlines())
    return {
        record.get("metadata", record)["url"]: record["text"]
        for record in map(json.loads, lines)
        if record["text"].strip()
    }


def against_the_loop(results: Results) -> None:
    run(peer(None, "crawl", "loop", crawl("crawl")))
    expected = texts_in("out")
    run(cleaning(crawl("crawl"), "--dedup none"))
    assert texts_in("out") == expected
    printed = run(tok_command("cat", crawl("crawl"))).output.encode().splitlines()
    texts = (json.loads(line)["text"] for line in printed)
    assert sorted(filter(str.strip, texts)) == sorted(expected.values())

    folder, loop = two_crawls(), "a bare loop of FastWARC and Resiliparse"
    kept = "--keep", "url", "--keep", "date", "--keep", "id"
    commands = {
        "`tok clean --dedup none`": cleaning(folder, "--dedup none"),
        "`tok cat`": tok_command("cat", folder, *kept),
    }
    seconds = race(commands | {loop: peer(None, "crawl", "loop", folder)}, 5)
    results.tables[f"WARC to text, on {2 * len(expected):,} pages"] = [
        ["program", "seconds", "pages a second"],
        *([name, f"{taken:.1f}", f"{2 * len(expected) / taken:,.0f}"] for name, taken in seconds.items()),
    ]
    for name in commands:
        results.target(
            f"WARC to text with {name}, against {loop}", seconds[loop] / seconds[name], 0.7, 0.9, "×"
        )


def against_datatrove(results: Results) -> None:
    """The peer is slow, so it runs once, between tok's runs."""
    command = cleaning(crawl("crawl"), STEPS)
    ours = [run(command).seconds for _ in range(2)]
    their_seconds = run(peer("crawl", "crawl", "datatrove", crawl("crawl"))).seconds
    their_filtered, their_kept = texts_in("filtered"), texts_in("out")
    ours.append(run(command).seconds)
    kept, seconds = texts_in("out"), statistics.median(ours)

    # datatrove takes any pair with an equal band for duplicates, so it removes more. The steps before must agree.
    run(cleaning(crawl("crawl"), "--lang en,de --quality fineweb --dedup none"))
    filtered = texts_in("out")
    in_both = len(filtered.keys() & their_filtered.keys())
    assert in_both > 0.95 * max(len(filtered), len(their_filtered)), (len(filtered), len(their_filtered))
    results.tables["From a crawl to clean text"] = [
        ["program", "pages that pass the filters", "of which both pass", "pages kept", "seconds"],
        ["tok", f"{len(filtered):,}", f"{in_both:,}", f"{len(kept):,}", f"{seconds:.1f}"],
        [
            "datatrove",
            f"{len(their_filtered):,}",
            f"{in_both:,}",
            f"{len(their_kept):,}",
            f"{their_seconds:.1f}",
        ],
    ]
    results.target(f"`tok clean {STEPS}`, against datatrove", their_seconds / seconds, 15, 40, "×")


def at_ten_times(results: Results) -> None:
    """The large crawl runs once, between the runs of the small one."""
    small, large = (cleaning(crawl(name), STEPS, "--memory", SMALL_MEMORY) for name in ("crawl", "crawl-10"))
    first, tenfold, *others = map(run, (small, large, small, small))
    kept = [json.loads(done.output)["kept"] for done in (first, tenfold)]
    assert 9 < kept[1] / kept[0] < 11, kept
    seconds = statistics.median(done.seconds for done in (first, *others))
    results.target(
        "the same on ten times the crawl, in times as long", tenfold.seconds / seconds, 11, None, "×", True
    )
    share = tenfold.peak_memory / SMALL_MEMORY
    results.target("its memory, as a share of `--memory 500MB`", share, 1, None, "%", True)


def measure(results: Results) -> None:
    against_the_loop(results)
    against_datatrove(results)
    at_ten_times(results)
