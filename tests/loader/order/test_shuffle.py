import itertools

import numpy as np

import tok
from helpers.loading import flat, rows
from helpers.support import numbered_shards
from tok.loader.order.lanes import Lane
from tok.loader.order.shuffle import BlockOrder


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
    assert BlockOrder(Lane([10, 0, 7, 9, 30], (0, 0)), 2, 16, (0, 0)).rows(1, np.arange(12)).tolist() == [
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
    order = BlockOrder(Lane([31_000] * 2000, (0, 0)), 2048, 32_768, (0, 0))
    for window in (0, 3, 1500):
        read = np.sort(order.rows(2, np.arange(window * 32_768, (window + 1) * 32_768)))
        row_ranges = order.row_ranges(2, window)
        assert len(row_ranges) < 75
        assert np.array_equal(read, np.concatenate([np.arange(*bounds) for bounds in sorted(row_ranges)]))


def test_a_sorted_corpus_is_mixed_from_the_first_batch():
    from tok.tokens.packed.reader import Packed

    numbered_shards([30] * 4000)
    tok.pack("shards", 32, out="packed", file_size=20_000)
    packed, first = (
        Packed("packed"),
        tok.Loader("packed", 64, keys=["row"], shuffle_buffer=128).next_batch()["row"],
    )
    assert (
        np.bincount([packed.row(row).documents[0] // 1000 for row in first.tolist()], minlength=4).min() > 4
    )
