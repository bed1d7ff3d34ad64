import os
from pathlib import Path

from tok.storage.fetch import stamps


def stamped_file():
    path = Path("cached")
    path.write_bytes(b"abc")
    assert not stamps.is_stamped(path.stat())
    with path.open("rb") as file:
        stamps.stamp(file.fileno(), os.fstat(file.fileno()))
    assert stamps.is_stamped(path.stat())
    return path


def test_a_write_removes_the_stamp_and_a_read_does_not():
    path = stamped_file()
    assert path.read_bytes() == b"abc" and stamps.is_stamped(path.stat())
    with path.open("r+b") as file:
        file.write(b"x")
    assert not stamps.is_stamped(path.stat())


def test_a_restart_removes_it(monkeypatch):
    path = stamped_file()
    monkeypatch.setattr(stamps, "_boot", lambda: "another boot")
    assert not stamps.is_stamped(path.stat())
