"""The race of benchmarks/families.py on 1 GB that does not repeat.

Start-up counts for little at this size, so the peers are those that are the fastest there without it.
"""

from benchmarks.families import BPE, Races, note_tables, peers_of, races_of, ratios
from benchmarks.harness import Results, corpus, run, tok_command
from benchmarks.shard_race import note_target, race
from benchmarks.vocabularies import HUB, vocabulary

CODE = ("code-large",)
BOTH = ("code-large", "languages-large")
RACES = {  # the peers, the corpora and the rounds
    "GPT-2": (("gigatoken", "snaptokens"), BOTH, 3),
    "Pythia": (("gigatoken",), BOTH, 3),
    "SmolLM2": (("tokie",), CODE, 1),
    "SmolLM3": (("gigatoken",), BOTH, 3),
    "Llama 4": (("gigatoken",), BOTH, 3),
    "Mistral": (("gigatoken",), CODE, 1),
    "T5": (("sentencepiece",), CODE, 1),
}


def measure(results: Results) -> None:
    races: Races = {}
    for name, (chosen, corpora, rounds) in RACES.items():
        peers = {kind: program for kind, program in peers_of(name).items() if kind in chosen}
        races |= races_of(name, peers, corpora, rounds)
    note_tables(results, "Sharding 1 GB", races)
    what = "`tok shard`, {}, 1 GB, whole process, against the fastest peer"
    note_target(results, what.format("BPE"), ratios(races, BPE), 1.5, 3)
    results.target(what.format("T5"), min(ratios(races, ["T5"])), 3, 8, "×")

    # tok then loads the hub's client and asks the hub for the revision, while the peer is still given a path.
    peers = {"gigatoken": peers_of("SmolLM3")["gigatoken"]}
    for text, rounds, floor, goal in (("languages", 7, 2.3, 4), ("languages-large", 3, 1.5, 3)):
        (one,) = race(HUB["SmolLM3"], peers, [corpus(text)], rounds)
        what = f"`tok shard --vocab {HUB['SmolLM3']}`, {one.title}, whole process, against gigatoken"
        results.target(what, one.ratio(), floor, goal, "×")

    flags = ("--vocab", vocabulary("Llama 4"), "--workers", 2)
    peak = max(run(tok_command("shard", corpus(text), *flags)).peak_memory for text in BOTH) / 1e6
    what = "peak memory with two workers and 200,000 pieces, on 1 GB"
    results.target(what, peak, 400, 250, " MB", lower=True)
