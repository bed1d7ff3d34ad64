import gc
import itertools
import json
import os
import threading
import time

import numpy as np
import pytest

import tok
from support import numbered_shards
from tok.loader.order import BlockOrder, mixture_sources


def rows(batches, count=None):
    return [batch["row"].tolist() for batch in itertools.islice(batches, count)]


def flat(batches):
    return [row for batch in rows(batches) for row in batch]


@pytest.fixture
def make(built):
    def make(batch_size=50, data=built / "packed", **options):
        return tok.Loader(data, batch_size, **{"keys": ["row"], "shuffle_buffer": 512} | options)

    return make


def test_each_row_once_an_epoch_and_epochs_and_seeds_differ(make, built):
    loader, count = make(drop_last=False), len(tok.Dataset(built / "packed"))
    first, second = flat(loader), flat(loader)
    assert sorted(first) == sorted(second) == flat(make(shuffle=False, drop_last=False)) == list(range(count))
    assert len(loader) == loader.num_batches == -(-count // 50)
    assert len(rows(make())) == len(make()) == count // 50
    other = flat(make(seed=1, drop_last=False))
    for a, b in itertools.combinations((first, second, other), 2):
        assert np.mean(np.equal(a, b)) < 0.01


def test_the_order_is_pinned():
    assert BlockOrder([10, 0, 7, 9, 30], 2, 16, (0, 0)).rows(1, np.arange(12)).tolist() == [
        28,
        22,
        39,
        37,
        51,
        38,
        15,
        14,
        17,
        18,
        50,
        49,
    ]


def test_the_order_ignores_workers_prefetching_and_device(make):
    expected = rows(iter(make().next_batch, None), 250)
    for options in (
        {"num_workers": 0},
        {"num_workers": 3, "prefetch_factor": 1},
        {"prefetch_factor": 40},
        {"device": "cpu"},
    ):
        assert rows(iter(make(**options).next_batch, None), 250) == expected


def test_a_window_reads_a_few_large_blocks_and_hints_at_exactly_those():
    order = BlockOrder([31_000] * 2000, 2048, 32_768, (0, 0))
    for window in (0, 3, 1500):
        read = np.sort(order.rows(2, np.arange(window * 32_768, (window + 1) * 32_768)))
        stretches = order.stretches(2, window)
        assert len(stretches) < 75
        assert np.array_equal(read, np.concatenate([np.arange(*stretch) for stretch in sorted(stretches)]))


def test_the_next_window_is_hinted_ahead_from_another_thread(make, monkeypatch):
    hinted = []
    monkeypatch.setattr(
        "tok.loader.rows.PackedRows.read_ahead",
        lambda self, *span: hinted.append((span, threading.get_ident())),
    )
    loader = make(8, num_workers=0, prefetch_factor=1)
    loader.next_batch()
    loader._prefetcher._batches._advisor.shutdown()
    assert {row for span, _ in hinted for row in range(*span)} == {
        row for batch in rows(make(8), 128) for row in batch
    }
    assert threading.get_ident() not in {thread for _, thread in hinted}


def test_a_sorted_corpus_is_mixed_from_the_first_batch():
    from tok.store.packed import Packed

    numbered_shards([30] * 4000)
    tok.pack("shards", 32, out="packed", file_size=20_000)
    packed, first = (
        Packed("packed"),
        tok.Loader("packed", 64, keys=["row"], shuffle_buffer=128).next_batch()["row"],
    )
    assert (
        np.bincount([packed.row(row).documents[0] // 1000 for row in first.tolist()], minlength=4).min() > 4
    )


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


def test_epochs(make):
    reference = make()
    epochs = [rows(reference) for _ in range(3)]
    loader = make()
    iter(loader)  # takes nothing, so changes nothing
    assert rows(loader, 2) == epochs[0][:2]
    assert loader.next_batch()["row"].tolist() == epochs[0][2]
    middle = loader.state_dict()
    assert rows(loader) == epochs[1]
    end = loader.state_dict()
    loader.set_epoch(0)
    assert rows(loader) == epochs[0]
    for state, epoch, expected in (
        (middle, 0, epochs[0][3:]),
        (middle, 1, epochs[1]),
        (middle, 2, epochs[2]),
        (end, None, epochs[2]),
        (end, 1, []),
    ):
        loader.load_state_dict(state)
        if epoch is not None:
            loader.set_epoch(epoch)
        assert rows(loader) == expected
    assert rows(loader) == epochs[2]


def test_a_peek_on_one_rank_warns_once(make):
    loader = make(rank=0, world_size=2)
    with pytest.warns(UserWarning, match="unread") as caught:
        for _ in range(3):
            next(iter(loader))
    assert len(caught) == 1


def test_ranks_are_disjoint_and_filler_carries_no_loss(make, built, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "5")
    keys, batches = ["row", "targets", "labels"], []
    for rank in range(5):
        monkeypatch.setenv("RANK", str(rank))
        batches.append(list(make(400, drop_last=False, keys=keys)))
    assert len({len(steps) for steps in batches}) == 1
    found, targets, labels = (
        np.concatenate([batch[key] for steps in batches for batch in steps]) for key in keys
    )
    assert sorted(found[found >= 0]) == list(range(len(tok.Dataset(built / "packed"))))
    assert (batches[-1][-1]["row"] == -1).all()
    assert (targets[found < 0] == -100).all()
    assert (labels[found < 0] == -100).all()


def test_a_mixture_follows_its_weights_and_each_source_runs_on():
    for name, count in (("a", 30), ("b", 90)):
        numbered_shards([6] * count, name)
        tok.pack(name, 8, out=f"{name}-packed")
    data = {"a-packed": 0.75, "b-packed": 0.25}
    loader = tok.Loader(data, 8, keys=["row", "source", "input_ids"])
    batches = [batch for _ in range(3) for batch in loader]
    assert len(loader) == 15
    assert all(batch["source"].sum() == 2 for batch in batches)
    found, sources = (np.concatenate([batch[key] for batch in batches]) for key in ("row", "source"))
    laps = found[sources == 0].reshape(9, 30)
    assert (np.sort(laps) == np.arange(30)).all()
    assert len({tuple(lap) for lap in laps}) == 9
    assert sorted(found[sources == 1]) == list(range(90))
    last = batches[-1]
    assert all(
        (tok.Dataset(list(data)[s])[r]["input_ids"] == ids).all()
        for r, s, ids in zip(*last.values(), strict=True)
    )
    resumed = tok.Loader({"a-packed": 3, "b-packed": 1}, 8, keys=["row"])
    resumed.load_state_dict(loader.state_dict() | {"rows": 112})
    assert rows(resumed) == rows([last])
    tok.pack("a", 9, out="longer")
    with pytest.raises(tok.TokError, match="row length"):
        tok.Loader({"a-packed": 1, "longer": 1}, 2)


def test_a_mixture_s_counts_are_those_of_counting():
    sources, counts = mixture_sources([5, 1, 11], np.arange(1700))
    assert np.bincount(sources).tolist() == [500, 100, 1100]
    assert all(
        counts[sources == source].tolist() == list(range((sources == source).sum())) for source in range(3)
    )


def test_lists_of_ids():
    loader = tok.Loader([list(range(7)), list(range(7, 14))], 2, seq_len=3, shuffle=False, dtype="int32")
    batches = [loader.next_batch() for _ in range(3)]
    assert (loader.num_batches, batches[0]["targets"].dtype, loader.vocab) == (2, np.int32, None)
    assert [b["input_ids"].tolist() for b in batches] == [
        [[0, 1, 2], [3, 4, 5]],
        [[6, 7, 8], [9, 10, 11]],
        [[0, 1, 2], [3, 4, 5]],
    ]
    assert batches[1]["targets"].ravel().tolist() == list(range(7, 13))
    with pytest.raises(tok.TokError, match="no batch"):
        tok.Loader([[1, 2, 3]], 2, seq_len=3)
    for data in ([[1, -1]], ["text"], [[0.5]]):
        with pytest.raises(tok.UsageError, match="not a list of ids"):
            tok.Loader(data, 1, seq_len=1)


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_batch_is_never_overwritten(make, device):
    loader, kept = make(200, keys=None, device=device), []
    for step in range(300):
        view = loader.next_batch()["targets"][3:5]
        kept += [(view, view.tolist())] * (step % 17 == 0)
    assert all(view.tolist() == copy for view, copy in kept)


def our_threads():
    deadline = time.monotonic() + 10
    while (
        found := [t for t in threading.enumerate() if t.name.startswith("tok-")]
    ) and time.monotonic() < deadline:
        gc.collect()
    return found


def test_closing_or_dropping_leaves_no_thread_or_descriptor(make):
    descriptors = len(os.listdir("/dev/fd"))
    with make(num_workers=3) as loader:
        expected = rows(make(), 2)
        assert rows(loader, 1) == expected[:1]
    assert loader.next_batch()["row"].tolist() == expected[1]
    assert loader.stats()["batches"] == 2
    del loader
    assert (our_threads(), len(os.listdir("/dev/fd"))) == ([], descriptors)


def test_an_idle_loader_does_nothing(make, monkeypatch):
    from tok.loader.batches import Batches

    made, real = [], Batches.make
    monkeypatch.setattr(
        Batches,
        "make",
        lambda self, bundle, starved: made.append(bundle.steps) or real(self, bundle, starved),
    )
    loader = make(prefetch_factor=3)
    loader.next_batch()
    for future in loader._prefetcher._pending:
        future.result()
    time.sleep(0.05)
    assert sum(made) == 4


def test_a_worker_s_error_reaches_the_caller():
    numbered_shards([6] * 50)
    tok.pack("shards", 8, out="packed")
    loader = tok.Loader("packed", 4)
    tok.pack("shards", 9, out="packed", force=True)
    with pytest.raises(tok.TokError, match="rebuilt"):
        loader.next_batch()
    assert loader.state_dict()["rows"] == 0


def test_a_data_loader_never_repeats_the_data(make):
    from torch.utils.data import DataLoader

    wrapped = DataLoader(make().as_torch_dataset(), batch_size=None)
    reference = make()
    assert [rows(wrapped), rows(wrapped), len(wrapped)] == [rows(reference), rows(reference), len(reference)]
    with pytest.raises(Exception, match="num_workers=0"):
        list(DataLoader(make().as_torch_dataset(), batch_size=None, num_workers=1))


def test_a_device_that_is_not_there(make):
    with pytest.raises(tok.TokError, match="cuda:99 was asked for"):
        make(device="cuda:99")
    for options in (
        {"device": "gpu0"},
        {"dtype": "float32"},
        {"keys": ["nothing"]},
        {"rank": 2, "world_size": 2},
        {"seq_len": 5},
    ):
        with pytest.raises(tok.UsageError):
            make(**options)
