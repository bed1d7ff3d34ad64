import threading
import time

import pytest

from tok.base.threads import NoLongerWanted
from tok.storage.remote.together import together


@pytest.fixture
def stall():
    """A request that has no answer until the test is over."""
    over = threading.Event()
    yield lambda: over.wait(30)
    over.set()


def test_results_come_in_the_order_of_the_items():
    assert together(lambda n: time.sleep(0.002 * (n % 3)) or n, range(40), 4) == list(range(40))


def test_an_error_does_not_wait_for_an_earlier_request(stall):
    answered = []
    with pytest.raises(ZeroDivisionError):
        together(lambda n: answered.append(stall()) if n else 1 / n, [1, 0], 2)
    assert answered == []


def test_the_wait_ends_once_the_results_are_no_longer_wanted(stall):
    begun = []
    with pytest.raises(NoLongerWanted):
        together(lambda n: begun.append(n) or stall(), range(5), 1, wanted=lambda: not begun)
    assert begun == [0]
