"""The cache's wait for room, on a clock that the test moves. Real servers are in tests/scale."""

import errno
import os
import time
from types import SimpleNamespace

import pytest

import tok
from tok.storage.fetch import cache
from tok.storage.folders.files import File

FIRST, SECOND = File("first", 100, "1"), File("second", 100, "2")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def sleep(seconds):
        clock.now += 1

    monkeypatch.setattr(
        cache, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep, time=time.time)
    )
    return clock


@pytest.fixture
def small_disk(clock, monkeypatch):
    """A cache on a disk that holds one file. Each download takes longer than the wait for room."""
    files = cache.Cache("cache", "1GB")

    def download(folder, file, write, written, wanted):
        clock.now += 2 * cache.ROOM_WAIT_SECONDS
        if len(os.listdir(files.folder)) > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(file.checksum.encode() * file.size, 0)
        return written()

    monkeypatch.setattr(cache, "download", download)
    return files


def test_a_slow_download_does_not_use_up_the_wait_for_room(small_disk):
    mapped = [small_disk.get(None, FIRST, cache.Demand())]
    assert bytes(small_disk.get(None, SECOND, cache.Demand(let_go=mapped.clear))) == b"2" * 100


def test_waiting_for_a_download_by_another_does_not_either(small_disk, clock, monkeypatch):
    mapped = [small_disk.get(None, FIRST, cache.Demand())]
    given_up = clock.now + 2 * cache.ROOM_WAIT_SECONDS
    full = cache.Cache("cache", 100)
    monkeypatch.setattr(full, "_is_coming", lambda file: clock.now < given_up)
    assert bytes(full.get(None, SECOND, cache.Demand(let_go=mapped.clear))) == b"2" * 100


def test_the_wait_for_room_ends(small_disk, clock):
    mapped = small_disk.get(None, FIRST, cache.Demand())
    started = clock.now
    with pytest.raises(tok.TokError, match="No space left"):
        small_disk.get(None, SECOND, cache.Demand())
    assert clock.now - started == 3 * cache.ROOM_WAIT_SECONDS  # one download, then the wait
    assert bytes(mapped) == b"1" * 100
