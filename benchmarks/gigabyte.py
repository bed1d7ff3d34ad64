"""The race of benchmarks/families.py on 1 GB, once each, against the peer that was the faster there.

The code does not repeat. The prose and the languages are ten copies, which is easier on every program's cache.
"""

from benchmarks.families import BPE, HEADER, note_targets, race
from benchmarks.harness import Results, corpus

TOKENIZERS = "tokenizers 1.0"


def measure(results: Results) -> None:
    code = corpus("code-large")
    bpe = {(name, code): TOKENIZERS if name == "SmolLM2" else "gigatoken" for name in BPE}
    bpe |= {
        (name, corpus(text, 10)): "gigatoken"
        for name in ("GPT-2", "SmolLM3")
        for text in ("prose", "languages")
    }
    races = {(name, path): race(name, path, 1, program) for (name, path), program in bpe.items()}
    unigram = race("T5", code, 1, TOKENIZERS)
    results.tables["Sharding 1 GB, whole process"] = [
        row[:-1] for row in (HEADER, *(r.row for r in (*races.values(), unigram)))
    ]
    note_targets(results, "`tok shard`, BPE, 1 GB, against the fastest peer", list(races.values()), 1.5, 3)
    results.target("`tok shard`, T5, 1 GB, against `tokenizers` 1.0", unigram.ratio, 3, 8, "×")
    peak = races["Llama 4", code].peak_memory / 1e6
    results.target("peak memory with 200,000 pieces, on 1 GB", peak, 500, 250, " MB", lower=True)
