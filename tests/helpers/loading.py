"""What the loader's tests share."""

import itertools

import numpy as np

import tok
from helpers.support import numbered_shards


def rows(batches, count=None):
    return [batch["row"].tolist() for batch in itertools.islice(batches, count)]


def flat(batches):
    return [row for batch in rows(batches) for row in batch]


def joined(loader, *keys):
    batches = list(loader)
    return [np.concatenate([batch[key] for batch in batches]) for key in keys]


def packed_folders(**counts):
    """For each name a folder of so many rows of 8, with one document in each."""
    for name, count in counts.items():
        numbered_shards([6] * count, f"{name}-shards")
        tok.pack(f"{name}-shards", 8, out=name)


def pairs_of(batches, count=None):
    """Each row's source and number."""
    lines = (
        zip(b["source"].tolist(), b["row"].tolist(), strict=True) for b in itertools.islice(batches, count)
    )
    return [pair for batch in lines for pair in batch]
