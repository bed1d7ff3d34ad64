"""The state of any mixture goes on under a plan, whose first phase then deals as that mixture did."""

import json

import pytest

import tok
from helpers.loading import packed_folders, pairs_of
from helpers.support import numbered_shards

pytestmark = pytest.mark.filterwarnings("ignore:an epoch of a weighted mixture")

SIZES = {"a": 31, "b": 10, "c": 13, "d": 7}
THREE, FOUR = {"a": 5, "b": 3, "c": 2}, {"a": 0.4, "b": 0.1, "c": 0.3, "d": 0.2}
BUCKETS = {"task": tok.Documents(30, buckets="auto")}
LATER = tok.Phase({"d": 2, "a": 1, "b": 1, "c": 1}, rows=240, ramp=True)


@pytest.fixture
def folders():
    packed_folders(**SIZES)


@pytest.fixture
def shards():
    for name, size in SIZES.items():
        numbered_shards([n * 7 % 26 for n in range(size)], name)


def make(data, batch_size=4, **options):
    return tok.Loader(data, batch_size, keys=["source", "row", "input_ids"], shuffle_buffer=16, **options)


def take(loader, steps):
    return [as_lists(loader.next_batch()) for _ in range(steps)]


def as_lists(batch):
    return {key: values.tolist() for key, values in batch.items()}


def saved(loader):
    return json.loads(json.dumps(loader.state_dict()))


def state_after(data, steps, **options):
    loader = make(data, **options)
    take(loader, steps)
    return saved(loader)


def weights_of(data):
    return data if isinstance(data, dict) else {name: SIZES[name] for name in data}


def check_that_it_goes_on(data, steps, options):
    """The first phase lasts three epochs, and the plan is made anew from its own state at every step."""
    mixture = make(data, **options)
    take(mixture, steps)
    state, last = saved(mixture), 3 * len(mixture)
    plan = [tok.Phase(weights_of(data), rows=last * 4 * mixture.world_size), LATER]
    for step in range(steps, last):
        planned = make(plan, **options)
        planned.load_state_dict(state)
        assert take(planned, 1) == take(mixture, 1) == [as_lists(planned.batch_at(step))]
        drawn = mixture.stats()["sources"]
        assert {name: planned.stats()["sources"][name] for name in drawn} == drawn
        state = saved(planned)
    assert state["version"] == 4


@pytest.mark.parametrize("steps", [0, 3, 15])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (THREE, {}),
        (FOUR, {"shuffle": False}),
        (["a", "b", "c"], {}),
        (FOUR, {"lanes": 4, "rank": 1, "world_size": 2}),
        ({"a": 1}, {"lanes": 3}),
        (["a", "b"], {"lanes": 3}),
        ({"a": 31, "b": 10}, {"lanes": 3}),
    ],
)
def test_the_first_phase_gives_the_mixture_s_batches(folders, data, options, steps):
    check_that_it_goes_on(data, steps, options)


@pytest.mark.parametrize("steps", [0, 3, 13, 15])
@pytest.mark.parametrize("data", [{"a": 1}, THREE])
def test_it_does_so_with_buckets(shards, data, steps):
    check_that_it_goes_on(data, steps, BUCKETS)


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("data", [FOUR, list(SIZES)])
def test_no_source_repeats_or_skips_a_row_at_the_boundary(folders, data, lanes):
    options = {"lanes": lanes, "drop_last": False}
    mixture = make(data, **options)
    read = pairs_of(iter(mixture.next_batch, None), 20)
    planned = make([tok.Phase(weights_of(data), rows=len(read) + 6), LATER], 5, **options)
    planned.load_state_dict(saved(mixture))
    following = pairs_of(planned)
    assert following[:6] == pairs_of(iter(mixture.next_batch, None), 2)[:6]
    unending = pairs_of(make(tok.Phase(dict.fromkeys(SIZES, 1), rows=2000), **options))
    for source, name in enumerate(SIZES):
        rows = [pair for pair in read + following if pair[0] == source]
        assert rows == [pair for pair in unending if pair[0] == source][: len(rows)]
        assert planned.stats()["sources"][name]["rows"] == len(rows)


def test_the_rows_that_the_mixture_dropped_are_not_counted_later(folders):
    mixture = make(THREE)
    read = pairs_of(iter(mixture.next_batch, None), 30)
    planned = make([tok.Phase(THREE, rows=len(read)), LATER])
    planned.load_state_dict(saved(mixture))
    sources = [source for source, _ in read + pairs_of(planned)]
    assert [one["rows"] for one in planned.stats()["sources"].values()] == list(map(sources.count, range(4)))


def test_each_state_brings_its_own_way_to_a_loader_that_is_running(folders):
    plan = [tok.Phase(FOUR, rows=99)]
    loader = make(plan)
    take(loader, 2)
    for data in (FOUR, plan):
        loader.load_state_dict(state_after(data, 2))
        assert take(loader, 9) == take(make(data), 11)[2:]
        loader.set_epoch(0)
        take(loader, 2)
    assert take(make(FOUR), 11)[2:] != take(make(plan), 11)[2:]


def test_a_plan_that_cannot_continue_the_mixture_is_refused(folders):
    state = state_after(THREE, 5)
    for phase, words in (
        (tok.Phase(THREE | {"c": 3}, rows=99), "phase 0 had the weights"),
        (tok.Phase(THREE, rows=19), "now has 19, and 20 rows"),
        (tok.Phase({"b": 3, "a": 5, "c": 2}, rows=99), "other data than the plan begins with"),
    ):
        with pytest.raises(tok.TokError, match=words):
            make(phase).load_state_dict(state)
    planned = make(tok.Phase(THREE, rows=99))
    planned.load_state_dict(state)
    for damage in ({"dealing": "by lot"}, {"dropped_rows": 54}, {"epoch_rows": 0}):
        with pytest.raises(tok.TokError, match="damaged"):
            planned.load_state_dict(saved(planned) | damage)


def test_with_lanes_a_list_is_not_taken_for_a_mixture_of_its_sizes(folders):
    state, weights = state_after(["a", "b"], 3, lanes=3), weights_of(["a", "b"])
    with pytest.raises(tok.TokError, match="different orders"):
        make(weights, lanes=3).load_state_dict(state)
    unmarked = {key: value for key, value in state.items() if key != "dealing"}
    with pytest.raises(tok.TokError, match="does not say"):
        make(tok.Phase(weights, rows=99), lanes=3).load_state_dict(unmarked)
    listed = make(["a", "b"], lanes=3)
    listed.load_state_dict(unmarked)
    assert saved(listed) == state


def test_buckets_that_cannot_go_on_exactly_are_refused(shards):
    for rows, options, words in (
        (99, {"drop_last": False}, "short batch"),
        (99, {"batch_size": 2}, "batch_size at 4"),
        (20, {}, "32 rows of the plan have been read"),
    ):
        with pytest.raises(tok.TokError, match=words):
            make(tok.Phase(THREE, rows=rows), **BUCKETS, **options).load_state_dict(
                state_after(THREE, 5, **BUCKETS)
            )
