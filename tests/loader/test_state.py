import json
from dataclasses import replace

import pytest

import tok
from helpers.loading import flat, packed_folders, pairs_of, rows
from helpers.support import ROOT, numbered_shards


@pytest.mark.parametrize("drop_last", [True, False])
def test_resuming_at_any_step_twice_in_a_row(make, drop_last):
    loader = make(900, drop_last=drop_last)
    states, expected = [], []
    for _ in range(3 * len(loader)):
        states.append(json.dumps(loader.state_dict()))
        expected.append(loader.next_batch()["row"].tolist())
    assert max(map(len, states)) < 300
    for step, state in enumerate(states[:-2]):
        for ahead in (0, 1):
            resumed = make(900, drop_last=drop_last)
            resumed.load_state_dict(json.loads(state))
            assert resumed.state_dict() == json.loads(state)
            assert next(iter(resumed))["row"].tolist() == expected[step + ahead]
            state = json.dumps(resumed.state_dict())


def test_resuming_with_another_world_and_batch_size(make):
    whole = flat(make(drop_last=False))
    loader = make(10, rank=1, world_size=3)
    assert rows(loader, 7)[-1] == whole[190:200]
    ranks = [make(16, rank=rank, world_size=2, drop_last=False) for rank in range(2)]
    for resumed in ranks:
        resumed.load_state_dict(loader.state_dict())
    steps = zip(*map(rows, ranks), strict=True)
    assert [row for step in steps for batch in step for row in batch if row >= 0] == whole[210:]


def test_a_foreign_state_is_refused(make, built):
    state = make().state_dict()
    for other in (make(data=built / "concat"), make(seed=1), make(shuffle_buffer=9), make(task=tok.Masked())):
        with pytest.raises(tok.TokError, match="saved"):
            other.load_state_dict(state)
    for broken in ({}, state | {"rows": -1}, state | {"version": 2}):
        with pytest.raises(tok.TokError):
            make().load_state_dict(broken)


def test_an_option_that_a_state_lacks_has_its_default_and_a_form_refuses_none(make, built):
    state = make(task=tok.Masked()).state_dict()
    assert list(state["task"]) == ["name", "probability", "whole_word", "fixed"]
    make(task=tok.Masked(attention="bool", layout="flat", position_offset=2)).load_state_dict(state)

    def pairs(**options):
        return make(data=built / "pairs", task=tok.Translation("en", "es", 40, 40, **options))

    state = pairs().state_dict()
    assert state["task"].pop("source_eos") is False
    pairs().load_state_dict(state)
    for saved, loader in ((state, pairs(source_eos=True)), (pairs(source_eos=True).state_dict(), pairs())):
        with pytest.raises(tok.TokError, match="saved with the task's source_eos"):
            loader.load_state_dict(saved)


def after(plan, steps, **options):
    loader = tok.Loader(plan, 4, keys=["source", "row"], **options)
    return pairs_of(loader, steps), json.loads(json.dumps(loader.state_dict()))


FIRST, RAMP = tok.Phase({"a": 3, "b": 1}, rows=40), tok.Phase({"a": 1, "b": 1}, rows=40, ramp=True)
LAST, NEW = tok.Phase({"b": 1, "c": 2}, rows=40), tok.Phase({"d": 1, "a": 1}, rows=24)


@pytest.fixture
def folders():
    packed_folders(a=30, b=9, c=11, d=7)


def test_a_state_resumes_under_a_plan_whose_past_is_the_same(folders):
    for steps, changed in (
        (30, [FIRST, RAMP, LAST, NEW]),
        (5, [replace(FIRST, rows=90), RAMP, LAST]),
        (5, [replace(FIRST, rows=20), NEW]),
        (10, [replace(FIRST, rows=41), replace(RAMP, rows=9)]),
        (12, [FIRST, RAMP, NEW, LAST]),
        (25, [replace(FIRST, weights={"./a": 0.75, "b": 0.25}), RAMP, replace(LAST, rows=20), NEW]),
        (0, [NEW]),
    ):
        read, state = after([FIRST, RAMP, LAST], steps)
        resumed = tok.Loader(changed, 1, keys=["source", "row"])
        resumed.load_state_dict(state)
        assert read + pairs_of(resumed) == pairs_of(tok.Loader(changed, 1, keys=["source", "row"]))


def test_a_change_to_the_past_is_refused_by_name(folders):
    for steps, changed, words in (
        (12, [FIRST, replace(RAMP, rows=50), LAST], "phase 1 is a ramp that has begun, whose length was 40"),
        (12, [FIRST, replace(RAMP, ramp=False), LAST], "phase 1 was a ramp"),
        (12, [replace(FIRST, rows=44), RAMP], "phase 0 had 40 rows and now has 44"),
        (5, [replace(FIRST, rows=19), RAMP], "phase 0 had 40 rows and now has 19"),
        (5, [replace(FIRST, weights={"a": 1, "b": 1})], "phase 0 had the weights 0.75 of source 0"),
        (5, [replace(FIRST, weights={"a": 3, "c": 1})], "source 1 of the plan is now c"),
        (25, [FIRST, RAMP], "phase 2 is gone"),
        (5, {"a": 3, "b": 1}, "saved from a plan"),
    ):
        with pytest.raises(tok.TokError, match=words):
            tok.Loader(changed, 4).load_state_dict(after([FIRST, RAMP, LAST], steps)[1])
    state = after([FIRST], 2)[1]
    for damage in ({"rows": 41}, {"phase_rows": []}, {"weights": [[0, 0]]}, {"weights": "a"}):
        with pytest.raises(tok.TokError, match="damaged"):
            tok.Loader([FIRST], 4).load_state_dict(state | damage)


def test_a_run_without_a_plan_goes_on_under_one(folders):
    for data, weights in (("a", {"a": 1}), ({"a": 3, "b": 10}, {"a": 3, "b": 10})):
        loader = tok.Loader(data, 3, keys=["source", "row"])
        read = pairs_of(iter(loader.next_batch, None), 17)
        plan = [tok.Phase(weights, rows=51), NEW]
        resumed = tok.Loader(plan, 3, keys=["source", "row"])
        resumed.load_state_dict(loader.state_dict())
        assert read + pairs_of(resumed) == pairs_of(tok.Loader(plan, 1, keys=["source", "row"]))


def test_with_buckets_the_past_reaches_to_the_end_of_the_window():
    for name in "ab":
        numbered_shards([n % 26 for n in range(200)], name)
    options = {"task": tok.Documents(30, buckets="auto"), "shuffle_buffer": 32}
    first, second = tok.Phase("a", rows=102), tok.Phase("b", rows=50)
    read, state = after([first], 10, **options)
    for length in (40, 60):
        with pytest.raises(tok.TokError, match="64"):
            tok.Loader([replace(first, rows=length), second], 4, **options).load_state_dict(state)
    plan = [replace(first, rows=70), second]
    resumed = tok.Loader(plan, 4, keys=["source", "row"], **options)
    resumed.load_state_dict(state)
    assert [source["rows"] for source in resumed.stats()["sources"].values()] == [40, 0]
    whole = read + pairs_of(resumed)
    assert whole == after(plan, None, **options)[0]
    assert [source for source, _ in whole[:68] + whole[72:]] == [0] * 68 + [1] * 48


def test_the_first_state_of_a_plan_resumes():
    fixture = ROOT / "tests" / "fixtures" / "state_2"
    saved, loader = (
        json.loads((fixture / "expected.json").read_text()),
        tok.Loader(fixture / "plan.toml", 4, keys=["source", "row"]),
    )
    loader.load_state_dict(saved["state"])
    assert loader.state_dict() | {"data": None} == saved["state"] | {"data": None}
    assert pairs_of(loader) == [tuple(pair) for pair in saved["following"]]
