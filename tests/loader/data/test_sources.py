import warnings

import pytest

import tok
from helpers.loading import packed_folders, pairs_of
from helpers.support import numbered_shards, wordpiece


def test_a_list_of_folders_gives_every_row_once_and_a_weighted_mixture_says_that_it_does_not():
    packed_folders(a=30, b=91, c=7)
    options = {"keys": ["source", "row"], "drop_last": False}
    every = [(source, row) for source, count in enumerate((30, 91, 7)) for row in range(count)]
    with warnings.catch_warnings(action="error"):
        ranks = [tok.Loader(["a", "b", "c"], 5, rank=rank, world_size=3, **options) for rank in range(3)]
    for _ in range(2):
        assert sorted(pair for loader in ranks for pair in pairs_of(loader) if pair != (-1, -1)) == every
    with pytest.warns(UserWarning, match="give the folders as a list"):
        tok.Loader({"a": 1, "b": 1}, 5, **options)


def test_folders_with_other_start_or_end_tokens_get_a_warning():
    packed_folders(a=9)
    tok.pack("a-shards", 8, out="bare", frame="none")
    with pytest.warns(UserWarning, match=r"end token '\[SEP\]', but bare has the start token none"):
        tok.Loader({"a": 1, "bare": 1}, 2)
    numbered_shards([6] * 9, "other", eos="[MASK]")
    with pytest.warns(UserWarning, match=r"other has .* end token '\[MASK\]'"):
        tok.Loader(["a-shards", "other"], 2, task=tok.Documents(8))


def test_a_fault_in_a_late_phase_is_found_when_the_loader_is_made():
    packed_folders(a=9)
    tok.pack("a-shards", 9, out="longer")
    tok.shard(["a"] * 9, wordpiece(["a"]), out="other-shards")
    tok.pack("other-shards", 8, out="other")
    first = tok.Phase("a", tokens="1T")
    for weights, words in (
        ({"missing": 1}, "missing"),
        ({"a": 1, "longer": 1}, "in phase 1, longer and a differ in their row length: 9 and 8"),
        ({"other": 1}, "differ in their vocabulary"),
        ({"a": 1, "./a": 1}, "phase 1 names the folder ./a twice"),
    ):
        with pytest.raises(tok.TokError, match=words):
            tok.Loader([first, tok.Phase(weights, rows=9)], 2)
    for plan, task, words in (
        ([tok.Phase("a", rows=9, ramp=True)], None, "no earlier weights"),
        ([first, tok.Phase("longer", rows=9, ramp=True)], None, "phase 1 is a ramp, but longer and a differ"),
        ({"a": 1, "longer": 1}, None, "longer and a differ in their row length"),
        ([first, {"a": 1}], None, "no tok.Phase"),
        ([tok.Phase("a-shards", tokens=99)], tok.Documents(8), "differ in length"),
        ("absent.toml", None, "cannot read absent.toml"),
    ):
        with pytest.raises(tok.TokError, match=words):
            tok.Loader(plan, 2, task=task)
