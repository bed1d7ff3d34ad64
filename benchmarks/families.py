"""`tok shard` with BPE and Unigram against the fastest peers, on 100 MB, with and without start-up."""

from collections.abc import Sequence

from benchmarks.harness import Results, corpus
from benchmarks.shard_race import Program, Race, note_target, peer_program, race
from benchmarks.vocabularies import SENTENCEPIECE, sentencepiece_model, vocabulary

BPE = ("GPT-2", "Pythia", "SmolLM2", "SmolLM3", "Llama 4", "Mistral")
CORPORA = ("prose", "languages", "code")
WITHOUT_GIGATOKEN = ("SmolLM2", *SENTENCEPIECE)  # where it runs, tokie is well behind it
SLOW_PEERS = ("Mistral", *WITHOUT_GIGATOKEN)  # are far behind tok with these, and are timed once
ROUNDS, ROUNDS_IF_CLOSE = 3, 7

Races = dict[tuple[str, str], Race]  # by the names of the vocabulary and the corpus


def peers_of(name: str) -> dict[str, Program]:
    path = vocabulary(name)
    peers = {"tokenizers 1.0": peer_program("bpe", "tokenizers", path)}
    if name in SENTENCEPIECE:
        peers["sentencepiece"] = peer_program("bpe", "sentencepiece", sentencepiece_model(name))
    else:
        peers |= {kind: peer_program("bpe", kind, path) for kind in ("gigatoken", "snaptokens")}
    if name in WITHOUT_GIGATOKEN:
        peers["tokie"] = peer_program("fast", "tokie", path)
    return peers


def races_of(name: str, peers: dict[str, Program], corpora: Sequence[str], rounds: int) -> Races:
    races = race(vocabulary(name), peers, [corpus(text) for text in corpora], rounds, name in SLOW_PEERS)
    for one in races:
        print(*whole_row(name, one), *without_start_up_row(name, one)[2:], sep=" | ", flush=True)
    return {(name, text): one for text, one in zip(corpora, races, strict=True)}


def whole_row(name: str, one: Race) -> list[str]:
    fastest = one.fastest()
    others = (f"{one.labelled(other)}: {one.rate(other):.1f}" for other in one.peers if other != fastest)
    return [
        *(name, one.title, f"{one.rate('tok'):.0f}", f"{one.peak_megabytes('tok'):.0f}"),
        *(one.labelled(fastest), f"{one.rate(fastest):.1f}", f"{one.peak_megabytes(fastest):,.0f}"),
        *(f"{one.ratio():.1f}×", "; ".join(others)),
    ]


def without_start_up_row(name: str, one: Race) -> list[str]:
    fastest = one.fastest(whole=False)
    return [
        *(name, one.title, f"{one.rate('tok', whole=False):.0f}", f"{one.start_up('tok'):.2f}"),
        *(one.labelled(fastest), f"{one.rate(fastest, whole=False):.1f}", f"{one.start_up(fastest):.2f}"),
        f"{one.ratio(whole=False):.1f}×",
    ]


def note_tables(results: Results, title: str, races: Races) -> None:
    subject = ["vocabulary", "corpus"]
    results.tables[f"{title}, whole process"] = [
        [*subject, "tok (MB/s)", "tok (MB)", "fastest peer", "its MB/s", "its MB", "ratio", "others (MB/s)"],
        *(whole_row(name, one) for (name, _), one in races.items()),
    ]
    results.tables[f"{title}, start-up taken off"] = [
        [*subject, "tok (MB/s)", "its start-up (s)", "fastest peer", "its MB/s", "its start-up (s)", "ratio"],
        *(without_start_up_row(name, one) for (name, _), one in races.items()),
    ]


def ratios(races: Races, names: Sequence[str], whole: bool = True) -> list[float]:
    return [one.ratio(whole) for (name, _), one in races.items() if name in names]


def measure(results: Results) -> None:
    races: Races = {}
    for name in (*BPE, *SENTENCEPIECE):
        races |= races_of(name, peers_of(name), CORPORA, ROUNDS if name in SLOW_PEERS else ROUNDS_IF_CLOSE)
    note_tables(results, "Sharding with BPE and Unigram", races)
    what = "`tok shard`, {}, 100 MB, {}, against the fastest peer"
    note_target(results, what.format("BPE", "whole process"), ratios(races, BPE), 2.3, 4)
    note_target(results, what.format("BPE", "start-up taken off"), ratios(races, BPE, whole=False), 1.7, 3)
    note_target(results, what.format("Unigram", "whole process"), ratios(races, SENTENCEPIECE), 3, 8)
    for text in CORPORA:
        one = races["SmolLM3", text]
        results.bars[f"shard, SmolLM3, {text} (MB/s)"] = {name: one.rate(name) for name in one.runs}
