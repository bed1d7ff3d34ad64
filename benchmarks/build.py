"""`tok build`: against the same commands by hand, with nothing to do, with one more source, and from a crawl to rows."""

import json
import shutil
import statistics
from pathlib import Path

import numpy as np

import tok
from benchmarks.clean import enciphered
from benchmarks.crawl import crawl
from benchmarks.harness import OUT, WORK, Results, corpus, interleaved, peer, run, tok_command, tokenizer
from tok.reports.bench.measure import run_process

HOME = WORK / "build"
SOURCES, IDLE_SOURCES = 10, 50
SETTINGS = (
    '[clean]\ndedup = "near"\n[vocab]\nmodel = "bpe"\nsize = 32768\nfraction = 0.01\n[pack]\nseq-len = 2048\n'
)
CRAWL = 'lang = "en,de"\nquality = "fineweb"\nrepeated-lines = 100\nredact = "email,ip"\ndedup = "near"\n'
CRAWL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
END = 0  # the id of its <|endoftext|>


def divided(path: Path, count: int) -> list[Path]:
    """Return files with equal runs of the lines of this one."""
    lines = path.read_bytes().splitlines(keepends=True)
    files = [HOME / f"{path.stem}-{count}" / f"{number}.jsonl" for number in range(count)]
    files[0].parent.mkdir(parents=True, exist_ok=True)
    for number, file in enumerate(files):
        file.write_bytes(b"".join(lines[len(lines) * number // count : len(lines) * (number + 1) // count]))
    return files


def build_file(name: str, inputs: list[Path]) -> Path:
    sources = "".join(f'[source.s{number}]\ninput = "{path}"\n' for number, path in enumerate(inputs))
    (path := HOME / f"{name}.toml").write_text(sources + SETTINGS)
    return path


def building(file: Path) -> list[str | Path]:
    return list(tok_command("build", file, "-o", "out", "--json"))


def by_hand(inputs: list[Path]) -> float:
    """Return the seconds of the commands that a shell loop would run."""
    homes = [f"out/sources/s{number}" for number in range(len(inputs))]
    cleaned = [f"{home}/clean" for home in homes]
    commands = [
        [
            "clean",
            path,
            "--dedup",
            "near",
            "-o",
            cleaned[number],
            *(f"--after={one}" for one in cleaned[:number]),
        ]
        for number, path in enumerate(inputs)
    ]
    commands.append(
        ["vocab", *cleaned, "--model", "bpe", "--size", 32768, "--fraction", 0.01, "-o", "out/vocab"]
    )
    for home in homes:
        commands.append(["shard", f"{home}/clean", "--vocab", "out/vocab", "-o", f"{home}/shards"])
        commands.append(["pack", f"{home}/shards", "--seq-len", 2048, "-o", f"{home}/packed"])
    first, *others = (tok_command(*command) for command in commands)
    return run(first).seconds + sum(run_process(command, OUT).seconds for command in others)


def manifests_of_rows() -> dict[str, bytes]:
    return {path.parts[-3]: path.read_bytes() for path in OUT.glob("out/sources/*/packed/manifest.json")}


def against_the_commands(results: Results) -> None:
    inputs = divided(enciphered(corpus("prose"), SOURCES), SOURCES)
    nine, ten = build_file("nine", inputs[:-1]), build_file("ten", inputs)
    by_hand(inputs)
    expected = manifests_of_rows()
    run(building(ten))
    assert manifests_of_rows() == expected and len(expected) == SOURCES

    def add_the_tenth() -> float:
        run(building(nine))
        done = run_process(building(ten), OUT)
        assert {step["source"] for step in json.loads(done.output)["steps"] if step["ran"]} == {"s9", None}
        return done.seconds

    hand, whole, tenth = "the same 31 commands by hand", "`tok build`", "adding the tenth source to nine"
    seconds = interleaved(
        {hand: lambda: by_hand(inputs), whole: lambda: run(building(ten)).seconds, tenth: add_the_tenth}, 3
    )
    seconds["`tok report`"] = statistics.median(
        run_process(tok_command("report", "out", "-o", "card.html"), OUT).seconds for _ in range(3)
    )
    results.tables["A build of ten sources, each of 104 MB"] = [
        ["what", "seconds"],
        *([name, f"{taken:.1f}"] for name, taken in seconds.items()),
    ]
    results.target(
        "`tok build`, against the same commands by hand", seconds[hand] / seconds[whole], 1, 1.3, "×"
    )
    share = seconds[tenth] / seconds[whole]
    results.target(
        "adding a tenth source to nine, as a share of the whole build", share, 0.25, 0.12, "%", True
    )


def with_nothing_to_do(results: Results) -> None:
    command = building(build_file("idle", divided(corpus("prose"), IDLE_SOURCES)))
    run(command)
    again = [run_process(command, OUT) for _ in range(7)]
    assert not any(step["ran"] for done in again for step in json.loads(done.output)["steps"])
    seconds = statistics.median(done.seconds for done in again)
    results.target(f"a build with nothing to do, on {IDLE_SOURCES} sources", seconds, 2, 0.5, " s", True)


def from_a_crawl(results: Results) -> None:
    vocab, file = tokenizer(CRAWL_MODEL), HOME / "crawl.toml"
    file.write_text(
        f'[source.web]\ninput = "{crawl("crawl")}"\n{CRAWL}'
        f'[shard]\nvocab = "{vocab}"\neos = "<|endoftext|>"\n[pack]\nseq-len = 2048\n'
    )
    theirs = peer("crawl", "crawl", "to_tokens", crawl("crawl"), vocab)
    their_lengths: list[int] = []

    def run_and_check_theirs() -> float:
        """The two keep other pages, as benchmarks/crawl.py explains. So tok's ids are compared on datatrove's."""
        taken = run(theirs).seconds
        ids = np.concatenate([np.fromfile(path, np.uint16) for path in OUT.glob("tokens/*.ds")])
        documents = [one.tolist() for one in np.split(ids, np.flatnonzero(ids == END)[:-1] + 1)]
        tok.shard(OUT / "out", vocab, out=OUT / "theirs")
        assert sorted(documents) == sorted([*one.tolist(), END] for one in tok.open(OUT / "theirs"))
        their_lengths[:] = map(len, documents)
        return taken

    def run_ours() -> float:
        return statistics.median(run(building(file)).seconds for _ in range(3))

    their_seconds, seconds = interleaved({"datatrove": run_and_check_theirs, "tok": run_ours}, 3).values()
    (source,) = tok.report(OUT / "out").sources
    results.tables["From a crawl to tokens"] = [
        ["program", "pages", "tokens", "seconds"],
        ["tok, to packed rows", f"{source.documents:,}", f"{source.tokens:,}", f"{seconds:.1f}"],
        [
            "datatrove, to its token files",
            f"{len(their_lengths):,}",
            f"{sum(their_lengths):,}",
            f"{their_seconds:.1f}",
        ],
    ]
    what = "WARC to packed rows, against datatrove to its token files"
    results.target(what, their_seconds / seconds, 15, 40, "×")


def measure(results: Results) -> None:
    HOME.mkdir(parents=True, exist_ok=True)
    against_the_commands(results)
    with_nothing_to_do(results)
    from_a_crawl(results)
    shutil.rmtree(HOME)
