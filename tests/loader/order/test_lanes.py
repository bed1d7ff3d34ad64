"""Lanes: the order depends on their number and not on the world size, and ranks keep to their own files."""

import itertools
import json

import pytest

import tok
from helpers.support import ROOT, run
from tok.tokens.packed.reader import Packed

KEYS = {"keys": ["source", "row"], "shuffle_buffer": 100}


def pairs(batches):
    return [
        pair
        for batch in batches
        for pair in zip(batch["source"].tolist(), batch["row"].tolist(), strict=True)
    ]


def data_of(kind, built):
    first, second = built / "packed", built / "packed-validation"
    phases = [
        tok.Phase({first: 3, second: 1}, rows=1001),
        tok.Phase({first: 1, second: 2}, rows=700, ramp=True),
    ]
    return {"folder": first, "list": [first, second], "mixture": {first: 3, second: 1}, "plan": phases}[kind]


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("lanes", [2, 7])
def test_each_lane_is_an_equal_part_of_the_files(built, lanes, shuffle):
    loader = tok.Loader(built / "packed", 50, lanes=lanes, shuffle=shuffle, drop_last=False, **KEYS)
    starts, epochs = Packed(built / "packed").starts, [[row for _, row in pairs(loader)] for _ in range(2)]
    assert (epochs[0] != epochs[1]) == shuffle
    for rows in epochs:
        assert sorted(rows) == list(range(starts[-1]))
        files = [set(starts.searchsorted(rows[lane::lanes], "right").tolist()) for lane in range(lanes)]
        assert sum(map(len, files)) <= len(starts) - 1 + lanes - 1
        assert all(not files[a] & files[b] for a, b in itertools.combinations(range(lanes), 2) if b - a > 3)
        assert all((sorted(rows[lane::lanes]) != rows[lane::lanes]) == shuffle for lane in range(lanes))


@pytest.mark.filterwarnings("ignore:an epoch of a weighted mixture")
@pytest.mark.parametrize("kind", ["folder", "list", "mixture", "plan"])
def test_any_world_size_resumes_one_order_whose_sources_repeat_no_row_early(built, kind):
    data, options = data_of(kind, built), {"lanes": 4, "drop_last": False, **KEYS}
    whole = tok.Loader(data, 35, **options)
    order = pairs(whole)
    counts = [len(tok.Dataset(built / name)) for name in ("packed", "packed-validation")]
    for source, read in enumerate(one["rows"] for one in whole.stats()["sources"].values()):
        rows = [row for own, row in order if own == source]
        assert len(rows) == read and (kind not in ("folder", "list") or read == counts[source])
        laps = [rows[at : at + counts[source]] for at in range(0, read, counts[source])]
        assert all(len(set(lap)) == len(lap) for lap in laps)
    if kind == "mixture":
        assert abs(sum(source for source, _ in order[:400]) - 100) <= 4

    for world, start in ((4, 0), (3, 35), (8, 1001)):
        state = json.loads(json.dumps(whole.state_dict() | {"rows": start}))
        for rank in range(world):
            loader = tok.Loader(data, 5, rank=rank, world_size=world, **options)
            loader.load_state_dict(state)
            own = [pair for place, pair in enumerate(order) if place >= start and place % world == rank]
            assert [pair for pair in pairs(loader) if pair[1] >= 0] == own


def test_in_a_mixture_a_rank_keeps_to_its_share_of_the_files(built):
    starts, files = Packed(built / "packed").starts, []
    for rank in range(2):
        loader = tok.Loader(data_of("mixture", built), 50, lanes=2, rank=rank, world_size=2, **KEYS)
        files.append(
            set(starts.searchsorted([row for source, row in pairs(loader) if not source], "right").tolist())
        )
    assert len(files[0] & files[1]) <= 1 < min(map(len, files))


def test_a_state_keeps_its_lanes_and_an_earlier_tok_cannot_take_it_for_its_own(built):
    with_lanes, plain = (tok.Loader(built / "packed", 8, lanes=lanes) for lanes in (2, 1))
    assert (with_lanes.state_dict()["version"], "lanes" in plain.state_dict()) == (3, False)
    for saver, loader in ((with_lanes, plain), (plain, with_lanes)):
        with pytest.raises(tok.TokError, match="saved with lanes"):
            loader.load_state_dict(saver.state_dict())
    with pytest.raises(tok.UsageError, match="lanes are for packed rows"):
        tok.Loader(built / "shards", 8, task=tok.Documents(8), lanes=2)


def test_a_step_is_decoded_by_rank(built):
    flags = ["--step", 3, "--batch-size", 3, "--world-size", 2, "--lanes", 4, "--jsonl"]
    shown = map(json.loads, run("decode", built / "packed", *flags).stdout.splitlines())
    loaders = [
        tok.Loader(built / "packed", 3, lanes=4, rank=rank, world_size=2, keys=["row"]) for rank in range(2)
    ]
    expected = [(loader.rank, row) for loader in loaders for row in loader.batch_at(3)["row"].tolist()]
    assert [(line["rank"], line["row"]) for line in shown] == expected


def test_the_first_state_with_lanes_resumes():
    fixtures = ROOT / "tests" / "fixtures"
    saved = json.loads((fixtures / "state_3/expected.json").read_text())
    loader = tok.Loader(fixtures / "state_1/packed", 4, keys=["row"], lanes=3, shuffle_buffer=8)
    loader.load_state_dict(saved["state"])
    assert [row for _ in range(len(loader)) for row in loader.next_batch()["row"].tolist()] == saved[
        "following"
    ]
