from pathlib import Path

import pytest

import tok
from helpers.loading import packed_folders, pairs_of
from helpers.support import write

PLAN = """
[[phase]]
tokens = "0.4k"
weights = { "../a" = 0.75, "../b" = 0.25 }

[[phase]]
rows = 30
ramp = true
[phase.weights]
"../b" = 1
"""


@pytest.mark.parametrize(
    ("tokens", "rows"),
    [
        (8, 1),
        (9, 2),
        (1e9, 125_000_000),
        ("10B", 1_250_000_000),
        ("1.5 t", 187_500_000_000),
        ("8,000", 1000),
        ("8_000", 1000),
        ("8e3", 1000),
    ],
)
def test_lengths_as_people_write_them(tokens, rows):
    assert tok.Phase({"a": 1}, tokens=tokens).length(8) == rows


@pytest.mark.parametrize(
    "tokens", [0, -5, True, "", "ten", "1,5B", "1,500B", "10GB", "1.000.000", float("inf"), "1e30"]
)
def test_lengths_that_are_none_or_ambiguous(tokens):
    with pytest.raises(tok.UsageError, match="tokens cannot be"):
        tok.Phase({"a": 1}, tokens=tokens)


@pytest.mark.parametrize("saved", [PLAN, "\ufeff" + PLAN.replace("\n", "\r\n")])
def test_a_file_is_the_same_plan_with_paths_relative_to_it(saved):
    packed_folders(a=30, b=9)
    plan = [tok.Phase({"a": 3, "b": 1}, tokens=400), tok.Phase(Path("b"), rows=30, ramp=True)]
    loaders = [tok.Loader(data, 4, keys=["source", "row"]) for data in (plan, write("runs/plan.toml", saved))]
    assert pairs_of(loaders[0]) == pairs_of(loaders[1])
    assert loaders[0].state_dict() == loaders[1].state_dict()
    assert list(loaders[1].stats()["sources"]) == ["../a", "../b"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"0.4k"', "10B", r"plan.toml is not TOML: .*line 3"),
        ("0.25", "-1", r"plan.toml, phase 0: the weight of ../b cannot be -1"),
        ("rows =", "row =", "phase 1: there is no key 'row'"),
        ("rows = 30", "", "phase 1: a phase needs one length"),
        ('"../b" = 1', "web.v2 = 1", "the dot after 'web'"),
        ('"../b" = 1', '"../b" = 0', "no weight above 0"),
        ("ramp = true", 'ramp = "no"', "ramp cannot be 'no'"),
        ("\n[[phase]]\ntokens", "seed = 1\n[[phase]]\ntokens", "has 'seed'"),
        (PLAN, "[phase]\nrows = 1", r"no \[\[phase\]\] table"),
    ],
)
def test_a_fault_in_a_file_is_named(old, new, words):
    with pytest.raises(tok.TokError, match=words):
        tok.Loader(write("plan.toml", PLAN.replace(old, new)), 4)
