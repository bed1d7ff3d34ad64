"""A plan from start to end, and the account of what was read."""

import collections
import itertools
import pickle

import numpy as np
import pytest

import tok
from helpers.loading import packed_folders, pairs_of

KEYS = ["source", "row"]
PLAN = [
    tok.Phase({"web": 0.8, "code": 0.2}, tokens=800),
    tok.Phase({"books": 0.5, "web": 0.5}, rows=60, ramp=True),
    tok.Phase({"web": 0.3, "code": 0.3, "books": 0.4}, tokens="0.4K"),
]


@pytest.fixture
def folders():
    packed_folders(web=200, code=13, books=17)


def test_one_loop_is_the_whole_plan_and_each_source_goes_on_where_it_stopped(folders):
    loader, phases, read = tok.Loader(PLAN, 10, keys=KEYS), [], []
    for stop in (7, None):  # a second loop goes on
        for batch in itertools.islice(loader, stop):
            phases.append(loader.phase)
            read += pairs_of([batch])
    assert (len(loader), phases) == (21, [0] * 10 + [1] * 6 + [2] * 5)
    sources = np.array(read)[:, 0].reshape(21, 10)
    assert all(np.bincount(batch).tolist() == [8, 2] for batch in sources[:10])
    assert all(np.bincount(batch).tolist() == [3, 3, 4] for batch in sources[16:])
    for source, count in enumerate((200, 13, 17)):
        rows = [row for origin, row in read if origin == source]
        laps = [rows[at : at + count] for at in range(0, len(rows), count)]
        assert all(len(set(lap)) == len(lap) for lap in laps)
    with pytest.warns(UserWarning, match="read to its end"):
        assert list(loader) == []
    with pytest.raises(tok.TokError, match="plan has ended"):
        loader.next_batch()
    with pytest.raises(tok.UsageError, match="no epoch 1"):
        loader.set_epoch(1)


def test_a_plan_resumes_with_another_world_and_batch_size(folders):
    whole = pairs_of(tok.Loader(PLAN, 1, keys=KEYS))
    loader = tok.Loader(PLAN, 7, keys=KEYS, rank=0, world_size=2)
    pairs_of(loader, 9)
    ranks = [tok.Loader(PLAN, 3, keys=KEYS, rank=rank, world_size=3, drop_last=False) for rank in range(3)]
    for resumed in ranks:
        resumed.load_state_dict(loader.state_dict())
        assert (resumed.phase, resumed.stats()["sources"]) == (1, loader.stats()["sources"])
    steps = zip(*ranks, strict=True)
    assert [pair for step in steps for pair in pairs_of(step) if pair != (-1, -1)] == whole[126:]


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize(
    ("folder", "task"),
    [
        ("{}", tok.Masked()),
        ("{}-shards", tok.Documents(8, buckets="auto")),
        ("{}-shards", tok.Translation("text", "text", 8, 8)),
    ],
)
def test_a_plan_of_two_folders_gives_the_batches_of_their_mixture_for_any_task(folders, folder, task):
    weights = {folder.format("web"): 2, folder.format("code"): 1}
    plan, mixture = (tok.Loader(data, 3, task=task) for data in (tok.Phase(weights, rows=213), weights))
    for planned, mixed in zip(plan, mixture, strict=True):
        assert all(np.array_equal(planned[key], mixed[key]) for key in mixed)


@pytest.mark.parametrize(
    ("data", "task"),
    [
        ("web", None),
        ({"web": 1, "code": 2, "books": 3}, tok.Masked()),
        (PLAN, None),
        ({"web-shards": 1, "code-shards": 2}, tok.Documents(8, buckets="auto")),
    ],
)
def test_the_account_and_any_step_s_batch_follow_from_the_position(folders, data, task):
    def make(rank):
        return tok.Loader(
            data, 7, task=task, keys=[*KEYS, "input_ids"], rank=rank, world_size=2, shuffle_buffer=50
        )

    ranks, counted, idle = [make(0), make(1)], collections.Counter(), make(1)
    for step in range(15 if data is PLAN else 35):
        batches = [loader.next_batch() for loader in ranks]
        counted.update(source for source, _ in pairs_of(batches))
        account = ranks[0].stats()["sources"]
        assert [source["rows"] for source in account.values()] == [counted[s] for s in range(len(account))]
        for loader in (idle, ranks[1]):
            assert all(
                np.array_equal(values, batches[1][key]) for key, values in loader.batch_at(step).items()
            )
    name, first = next(iter(account.items()))
    assert first == {
        "rows": counted[0],
        "tokens": 8 * counted[0] if name == "web" else None,
        "passes": counted[0] / 200,
    }
    assert idle.state_dict() == make(1).state_dict()
    if data is PLAN:
        with pytest.raises(tok.UsageError, match="no step 15"):
            idle.batch_at(15)


def test_a_loader_in_a_data_loader_says_what_to_do(make):
    from torch.utils.data import DataLoader

    for misuse in (lambda: next(iter(DataLoader(make(), 2))), lambda: pickle.dumps(make())):
        with pytest.raises(tok.UsageError, match="as_torch_dataset"):
            misuse()
