"""The scoring sample, against sorting all the documents."""

import pickle
import random

import numpy as np
import pytest

from tok._native import Texts
from tok.stages.vocab import sample


def lowest(documents):
    kept, characters = [], 0
    for _, *fields in sorted(documents):
        if len(kept) == sample.MOST_DOCUMENTS or characters >= sample.MOST_CHARACTERS:
            break
        kept.append(tuple(fields))
        characters += sum(map(len, fields))
    return kept


@pytest.mark.parametrize("seed", range(30))
def test_the_documents_with_the_lowest_lots_stay_in_whatever_blocks_they_come(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(sample, "MOST_DOCUMENTS", rng.choice([5, 1000]))
    monkeypatch.setattr(sample, "MOST_CHARACTERS", rng.choice([1, 60, 10**6]))
    monkeypatch.setattr(sample, "DOCUMENT_CHARACTERS", 6)
    lots = [rng.getrandbits(64) for _ in range(rng.choice([3, 500]))]  # few of them give many ties
    scoring, documents = sample.ScoringSample(), []
    for _ in range(rng.choice([0, 1, 20])):
        size = rng.randrange(10)
        drawn = np.array(rng.choices(lots, k=size), np.uint64)
        fields = [["".join(rng.choices("aé", k=rng.randrange(9))) for _ in range(size)] for _ in range(2)]
        documents += [(lot, a[:6], b[:6]) for lot, a, b in zip(drawn.tolist(), *fields, strict=True)]
        wanted = scoring.wants(drawn)
        draws = sample.draws_of(drawn[wanted], [Texts.from_strings(texts).take(wanted) for texts in fields])
        scoring.add(pickle.loads(pickle.dumps(draws)))
    found = zip(scoring.texts([0]).strings(), scoring.texts([1]).strings(), strict=True)
    assert sorted(found) == sorted(lowest(documents))
    assert bool(scoring.draws()) == bool(documents)
