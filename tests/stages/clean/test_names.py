"""The names of cleaned files sort in the input's order, and name no split by accident."""

import random
from pathlib import Path

import pytest

import tok
from helpers.support import jsonl, read, write

NAMES = [
    "a",
    "a1",
    "a10",
    "a2",
    "A-b",
    "ab",
    "é",
    "b.c",
    "dev0",
    "1test2",
    "x" * 200,
    "x" * 199 + "y",
    "tra.in",
]


@pytest.mark.parametrize("seed", range(5))
def test_any_names_in_any_order(seed):
    generator = random.Random(seed)
    names = generator.sample(NAMES, len(NAMES))
    inputs = [write(f"{n % 2}/{name}.jsonl", jsonl([f"{n} one", f"{n} two"])) for n, name in enumerate(names)]
    tok.clean(inputs, out="clean", file_size=10, split="all")
    files = [path.name for path in Path("clean").glob("part-*")]
    for key in (str, lambda name: name.replace("-", "")):
        assert read(*(Path("clean", name) for name in sorted(files, key=key))) == read(*inputs)
    assert read("clean", split="train") == read(*inputs)
