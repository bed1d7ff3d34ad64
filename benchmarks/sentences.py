"""`Vocab.encode` and `Vocab.decode` of one sentence at a time, against tiktoken with the same vocabulary.

Each round takes sentences that neither side has seen, so tok's word cache knows only their common words.
"""

import base64
import functools
import itertools
import json
import re
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import tiktoken

import tok
from benchmarks.harness import WORK, Results, corpus
from benchmarks.vocabularies import vocabulary

VOCABULARIES = ("GPT-2", "SmolLM3")
CORPORA = ("prose", "languages")
ROUNDS, SENTENCES_PER_ROUND = 15, 2000
SENTENCE = re.compile(r"[^\s.!?。][^.!?。]{30,250}[.!?。]")


def encoding_of(name: str) -> tiktoken.Encoding:
    """Return the vocabulary as tiktoken's, by way of `tok export`."""
    ranks_file = WORK / "vocabularies" / f"{name}.tiktoken"
    exported = tok.export(vocabulary(name), to="tiktoken", out=ranks_file, force=True)
    lines = map(bytes.split, ranks_file.read_bytes().splitlines())
    return tiktoken.Encoding(
        name,
        pat_str=exported["pat_str"],
        mergeable_ranks={base64.b64decode(piece): int(rank) for piece, rank in lines},
        special_tokens=exported["special_tokens"],
    )


@functools.cache
def batches_of(name: str) -> list[list[str]]:
    """Return different sentences from all over a corpus, for each round and for one before them."""
    with corpus(name).open("rb") as file:
        texts = (" ".join(json.loads(line)["text"].split()) for line in itertools.islice(file, 0, None, 5))
        sentences = list(dict.fromkeys(sentence for text in texts for sentence in SENTENCE.findall(text)))
    count = (ROUNDS + 1) * SENTENCES_PER_ROUND
    chosen = sentences[:: len(sentences) // count][:count]
    return [chosen[start :: ROUNDS + 1] for start in range(ROUNDS + 1)]


def microseconds_each(function: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    started = time.thread_time()
    for one in inputs:
        function(one)
    return (time.thread_time() - started) / len(inputs) * 1e6


def race(ours: Callable[[Any], Any], theirs: Callable[[Any], Any], batches: list[list[Any]]) -> list[float]:
    """Return the median microseconds of each, and the median of the rounds' ratios. They take turns to go first."""
    warm_up, *timed = batches
    assert list(map(ours, warm_up)) == list(map(theirs, warm_up))
    rounds = []
    for number, batch in enumerate(timed):
        order = (ours, theirs) if number % 2 else (theirs, ours)
        taken = {function: microseconds_each(function, batch) for function in order}
        rounds.append((taken[ours], taken[theirs], taken[theirs] / taken[ours]))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def measure(results: Results) -> None:
    table = results.tables["One sentence at a time"] = [
        ["vocabulary", "corpus", "tokens in a sentence", "call", "tok (µs)", "tiktoken (µs)", "ratio"]
    ]
    ratios: dict[str, list[float]] = {"encode": [], "decode": []}
    for name in VOCABULARIES:
        encoding = encoding_of(name)
        for text in CORPORA:
            sentences = batches_of(text)
            # The whole comparison has a Vocab of its own, so that it warms no cache that is timed.
            checked, vocab = tok.load_vocab(vocabulary(name)), tok.load_vocab(vocabulary(name))
            ids = [list(map(checked.encode, batch)) for batch in sentences]
            assert ids == [list(map(encoding.encode_ordinary, batch)) for batch in sentences]
            assert sentences == [list(map(checked.decode, batch)) for batch in ids]
            tokens = statistics.mean(len(one) for batch in ids for one in batch)
            races = {
                "encode": race(vocab.encode, encoding.encode_ordinary, sentences),
                "decode": race(vocab.decode, encoding.decode, ids),
            }
            for call, (ours, theirs, ratio) in races.items():
                ratios[call].append(ratio)
                table.append(
                    [name, text, f"{tokens:.0f}", call, f"{ours:.2f}", f"{theirs:.2f}", f"{ratio:.1f}×"]
                )
                print(*table[-1], sep=" | ", flush=True)
    for call, floor in (("encode", 1), ("decode", 0.7)):
        what = f"`Vocab.{call}` of one sentence, against tiktoken: the lowest of {len(ratios[call])}"
        results.target(what, min(ratios[call]), floor, 2, "×")
