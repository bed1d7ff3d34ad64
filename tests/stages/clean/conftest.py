import pytest

from tok.run.processes import end_idle


@pytest.fixture(autouse=True)
def _own_processes():
    """A process that an earlier test left idle would run a user's function in that test's folder."""
    end_idle()
