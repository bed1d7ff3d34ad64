"""Other tools read every file that they see in a cleaned folder, so they must see the old set or the new."""

import itertools
import os
from pathlib import Path

import pytest

import tok
from helpers.support import contents, jsonl, read, stories, write

NEW = {"min_chars": 100, "file_size": "8kB", "workers": 1, "force": True}


def visible(folder="clean"):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.mark.parametrize("call", ["replace", "unlink"])
def test_a_ctrl_c_at_any_point_leaves_one_set(call, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    write("a.jsonl", jsonl(stories(200)))
    tok.clean("a.jsonl", out="expected", **NEW)
    real, outcomes = getattr(os, call), set()
    for stop_at in itertools.count():
        tok.clean("a.jsonl", out=(out := f"clean{stop_at}"), file_size="8kB")
        old, calls = visible(out), itertools.count()

        def interrupted(*arguments, calls=calls, stop_at=stop_at, **options):
            if next(calls) == stop_at:
                raise KeyboardInterrupt
            return real(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, interrupted)
            try:
                tok.clean("a.jsonl", out=out, **NEW)
                break
            except KeyboardInterrupt:
                pass
        assert visible(out) in (old, visible("expected")), stop_at
        outcomes.add(visible(out) == old)
        assert sum(data.count(b"\n") for data in visible(out).values()) == len(read(out))
        tok.clean("a.jsonl", out=out, **NEW)
        assert contents(out) == contents("expected")
    assert len(old) > 1 and False in outcomes and (True in outcomes or call == "unlink")


def test_no_new_file_shows_before_the_commit():
    write("a.jsonl", jsonl(stories(200)))
    tok.clean("a.jsonl", out="clean", file_size="8kB")
    old, seen = visible(), []

    def look(event):
        if event.kind in ("progress", "commit"):
            seen.append(visible() == old)

    tok.clean("a.jsonl", out="clean", progress=look, **NEW)
    assert len(seen) > 5 and all(seen) and visible() != old
