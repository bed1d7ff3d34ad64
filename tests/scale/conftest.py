import gc
import itertools
import threading
import time

import pytest

from helpers.object_store import Proxy, environment_for, s3_server

_numbers = itertools.count()


@pytest.fixture(scope="session")
def _served(tmp_path_factory):
    with (
        s3_server(tmp_path_factory.mktemp("s3")) as (port, client),
        Proxy(port).running() as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in environment_for(proxy.server_port).items():
            patch.setenv(name, value)
        yield client, proxy


@pytest.fixture
def s3(_served, monkeypatch, tmp_path):
    """A client of the server itself. tok reaches it through the proxy."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    _served[1].reset()
    _wait_for_stragglers()
    _served[1].reset()
    return _served[0]


def _wait_for_stragglers():
    """Closing a loader does not wait for its requests, which would count as the next test's."""
    gc.collect()
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline and any(one.name == "tok-request" for one in threading.enumerate()):
        time.sleep(0.01)


@pytest.fixture
def proxy(_served, s3):
    return _served[1]


@pytest.fixture
def url(s3):
    """A prefix of this test's own."""
    return f"s3://bucket/test-{next(_numbers)}"
