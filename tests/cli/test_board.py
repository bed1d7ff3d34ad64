"""The display of a build on a terminal."""

import io
import re

from tok.base.progress import Event
from tok_cli import board
from tok_cli.console import Console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def drawn(events, monkeypatch, stream, quiet=False):
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(board, "BAR_AFTER_SECONDS", 0)
    monkeypatch.setattr(board, "SECONDS_BETWEEN_DRAWINGS", 0)
    for name, value in {"LINES": "12", "COLUMNS": "80", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with board.Board(Console(quiet, json=False)) as display:
        for event in events:
            display(event)
        last = stream.getvalue().rpartition("\x1b[2K")[2]
    return [line.rstrip() for line in re.sub(r"\x1b\[[\d;?]*\w", "", last).splitlines()]


def events_of(count, at):
    for number in range(count):
        yield Event("step", "done" if number < at else "waiting", source=f"s{number}", stage="clean")
        yield Event("step", "waiting", source=f"s{number}", stage="pack")
    yield Event("step", "running", source=f"s{at}", stage="clean")
    yield Event("progress", "comparing", 500, 2000, source=f"s{at}", stage="clean")


def test_each_source_has_a_line(monkeypatch):
    assert drawn(events_of(3, 1), monkeypatch, Terminal()) == [
        "s0  ✓ clean  · pack",
        "s1  ▶ clean  · pack  ████░░░░░░░░░░░░  25% of 2 kB, comparing",
        "s2  · clean  · pack",
    ]


def test_many_sources_fit_the_terminal_around_the_one_at_work(monkeypatch):
    *lines, rest = drawn(events_of(50, 30), monkeypatch, Terminal())
    assert [line.split()[0] for line in lines] == [f"s{number}" for number in range(26, 34)]
    assert rest == "and 42 more; 30 of 100 steps are finished"


def test_a_log_and_a_quiet_run_get_none(monkeypatch):
    assert drawn(events_of(3, 1), monkeypatch, io.StringIO()) == []
    assert drawn(events_of(3, 1), monkeypatch, Terminal(), quiet=True) == []
