import threading
import time

import pytest

import tok
from tok.base.sizes import parse_size
from tok.run.workers import Workers


def test_results_come_in_order_and_reading_stays_bounded():
    taken = []

    def work(n):
        time.sleep(0.002 * (n % 3))
        return n

    with Workers(3) as workers:
        for expected, found in enumerate(workers.map(work, (taken.append(n) or n for n in range(60)))):
            assert found == expected
            assert len(taken) <= found + 9
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("tok_")]


def test_the_earliest_error_wins_over_a_later_one_in_reading():
    def items():
        yield from (1, 0)
        raise KeyError

    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        list(workers.map(lambda n: 1 / n, items()))


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(("last", "error"), [(6, KeyError), (9, ZeroDivisionError)])
def test_light_items_share_a_worker_and_an_error_loses_none_before_it(count, last, error):
    def items():
        yield from range(last + 1)
        raise KeyError

    found = []
    with Workers(count) as workers, pytest.raises(error):
        for result in workers.map(
            lambda n: (n, threading.get_ident(), 1 / (n - 7)), items(), weight=lambda n: 0.25
        ):
            found.append(result)
    assert [n for n, _, _ in found] == list(range(7))
    assert len({thread for _, thread, _ in found[:4]}) == 1


def test_sizes():
    assert [parse_size("x", size) for size in (7, "64MB", "1.5 GiB", "2k", "10b")] == [
        7,
        64_000_000,
        3 << 29,
        2000,
        10,
    ]
    for size in ("", "0", "-1", "1,5MB", "MB"):
        with pytest.raises(tok.UsageError):
            parse_size("x", size)
