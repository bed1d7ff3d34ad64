"""Release aab278a gave a row to every conversation. Its states still give the same batches.

That release wrote the three states here, after one batch, and the rows that follow them. In fixtures/release_2/chats,
a row of 34 tokens reaches every answer, and one of 30 misses seven of the 24.
"""

import shutil

import pytest

import tok
from helpers.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::tok.TokWarning")
ORDER = {"shuffle": True, "seed": 5, "shuffle_buffer": 16}
PLAN = [tok.Phase("shards-es", rows=8), tok.Phase("chats", rows=20)]
PHASES = {"weights": [[1, 0], [0, 1]], "phase_rows": [8, 20], "ramps": [False, False]}
RUNS = {
    "folder": ("chats", {"version": 1, "data": "35f731353b1333ce", "weights": [1]}),
    "list": (["chats", "shards-es"], {"version": 1, "data": "9bb84cafd29b6f35", "weights": [8, 21]}),
    "plan": (PLAN, {"version": 2, "data": ["40a61dadc0e35c2f", "41163d774c890947"], **PHASES}),
}
FOLLOWING = {
    "folder": [[16, 21, 14, 4], [6, 13, 9, 8]],
    "list": [[61, 5, 58, 3], [12, 15, 34, 0]],
    "plan": [[16, 55, 57, 4], [11, 15, 22, 16]],
}


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    for name in ("chats", "shards-es"):
        shutil.copytree(ROOT / "tests/fixtures/release_2" / name, name)


def resumed(name, length):
    data, state = RUNS[name]
    task = {"name": "Documents", "max_length": length, "field": None, "buckets": None, "pad_to": "bucket"}
    loader = tok.Loader(data, 4, task=tok.Documents(length), keys=["row"], **ORDER)
    loader.load_state_dict({**state, "task": task, **ORDER, "epoch": 0, "rows": 4})
    return loader


def rows_of(loader, batches=2):
    return [loader.next_batch()["row"].tolist() for _ in range(batches)]


@pytest.mark.parametrize("name", RUNS)
def test_where_rows_are_cut_but_none_is_left_out_nothing_changes(name):
    assert rows_of(resumed(name, 34)) == FOLLOWING[name]


@pytest.mark.parametrize("name", RUNS)
def test_rows_that_a_new_run_leaves_out_stay_in_an_old_one(name):
    with pytest.warns(tok.TokWarning, match="this run keeps their rows"):
        loader = resumed(name, 30)
    assert rows_of(loader, 1) == FOLLOWING[name][:1]

    again, afresh = (
        tok.Loader(RUNS[name][0], 4, task=tok.Documents(30), keys=["row"], **ORDER) for _ in "ab"
    )
    again.load_state_dict(loader.state_dict())
    assert rows_of(again, 1) == FOLLOWING[name][1:]
    assert (again.stats()["too_long"], afresh.stats()["too_long"]) == (0, 7)
    again.load_state_dict(afresh.state_dict())
    assert rows_of(again, 4) == rows_of(afresh, 4)
