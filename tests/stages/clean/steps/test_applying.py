"""--apply: what the user's function does to records, how its file is loaded, and when it counts as changed."""

import os
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tok
from helpers.lots import FakeLot
from helpers.support import write
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps import applying


def step_for(apply, reporter=None, **options):
    return applying.build(CleanOptions("corpus", apply=apply, **options), reporter or Reporter())


def texts(step, *records):
    effect = step.run(FakeLot(records))
    assert not effect.faults
    return [record["text"] for record in effect.records.values()]


def test_records_are_kept_changed_or_dropped():
    def edit(record):
        match record["text"]:
            case "drop":
                return None
            case "in place":
                record["tags"].append(2)
            case "another type":
                record["tags"] = [True]
            case "copy":
                return dict(record)
        return record

    kinds = "same", "drop", "in place", "another type", "copy"
    effect = step_for(edit).run(FakeLot({"text": kind, "tags": [1], "score": float("nan")} for kind in kinds))
    assert effect.dropped["apply"].places.tolist() == [1]
    assert {place: repr(record["tags"]) for place, record in effect.records.items()} == {
        2: "[1, 2]",
        3: "[True]",
    }


def test_an_exception_or_another_result_is_a_fault_of_that_record():
    write("f.py", "import json, sys\ndef f(record):\n    return eval(record['text'])\n")
    codes = "record", "record['url']", "json.loads('')", "sys.exit()", "True", "'text'"
    faults = step_for("f.py:f").run(FakeLot(codes)).faults
    assert {fault.record: fault.cause.removeprefix("f.py:f ") for fault in faults} == {
        1: "raised KeyError at f.py:3: 'url'",
        2: "raised JSONDecodeError at f.py:3: Expecting value: line 1 column 1 (char 0)",
        3: "raised SystemExit at f.py:3",
        4: "returned a value of type bool, not a record",
        5: "returned a value of type str, not a record",
    }


@pytest.mark.parametrize(
    ("given", "source", "message"),
    [
        ("f.py", "", "cannot be 'f.py'.*FILE.py:FUNCTION"),
        (Path("f.py"), "", "cannot be 'f.py'"),
        ("g.py:keep", "", "cannot read g.py: No such file"),
        (".:keep", "", "Is a directory"),
        (
            "f.py:kep",
            "from os import getcwd\nkep = 1\ndef keep(r): pass",
            "no function 'kep'\nChoose one of: keep.$",
        ),
        ("f.py:keep", "\ndef keep(r)\n", r"cannot load f.py: SyntaxError: .*\(f.py, line 2\)"),
        ("f.py:keep", "\nimport nothing", "ModuleNotFoundError at f.py:2: No module named 'nothing'"),
        ("f.py:keep", "raise SystemExit(2)", "SystemExit at f.py:1: 2"),
    ],
)
def test_a_file_that_cannot_be_run_is_explained(given, source, message):
    write("f.py", source)
    with pytest.raises(tok.TokError, match=f"(?s){message}"):
        step_for(given)


FILTERS = """\ufefffrom __future__ import annotations
import dataclasses
import helpers  # which is also the name of a package of these tests

@dataclasses.dataclass
class Mark:
    text: str

print("loading")

def mark(record):
    from words.late import END
    print("marking")
    return {"text": Mark(helpers.START + record["text"] + END).text}

if __name__ == "__main__":
    raise SystemExit
"""


@pytest.fixture
def filters():
    write("my/helpers.py", "START = '<'"), write("my/words/late.py", "from .ends import END")
    write("my/words/ends.py", "END = '>'")
    return write("my/filters.py", FILTERS.replace("\n", "\r\n")).absolute()


def test_a_file_runs_with_its_neighbours_and_leaves_nothing_behind(filters, capsys, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    events, path, own_helpers = [], list(sys.path), sys.modules["helpers"]
    step = step_for("my/filters.py:mark", Reporter(events.append))
    assert texts(step, "a") + texts(step, "b") == ["<a>", "<b>"]
    assert [event.text for event in events] == [f"Running mark from {filters}"]
    assert capsys.readouterr() == ("", "loading\nmarking\nmarking\n")
    assert sorted(step.files) == sorted(str(path) for path in filters.parent.rglob("*") if path.is_file())
    assert (sys.path, sys.modules["helpers"], "words" in sys.modules) == (path, own_helpers, False)


def test_a_change_to_the_file_or_a_neighbour_is_seen(filters):
    steps = [step_for("my/filters.py:mark")]
    assert step_for(f"{filters}:mark").contents() == steps[0].contents()
    for name, source in (("filters", f"{FILTERS}#"), ("helpers", "START = '['"), ("words/ends", "END = ']'")):
        write(f"my/{name}.py", source)
        steps.append(step_for("my/filters.py:mark"))
        assert steps[-1].recipe() == {"apply": "filters.py:mark"}
    assert len({step.contents()["apply"] for step in steps}) == 4
    assert texts(steps[-1], "a") == ["[a]"]


def test_another_process_loads_the_file_once_and_only_if_it_is_the_same(filters, capsys):
    sent = pickle.dumps(step_for("my/filters.py:mark"))
    write("my/helpers.py", "START = '['")
    with pytest.raises(tok.TokError, match="is not the one that the run began with"):
        texts(pickle.loads(sent), "a")
    write("my/helpers.py", "START = '<'")
    assert texts(pickle.loads(sent), "a") == texts(pickle.loads(sent), "a") == ["<a>"]
    assert capsys.readouterr().err.count("loading") == 2


def test_one_thread_at_a_time_is_in_the_function():
    inside = []

    def count(record):
        inside.append(record)
        time.sleep(0.002)
        record["text"] = str(len(inside))
        inside.pop()
        return record

    step = step_for(count)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: texts(step, "a", "b"), range(4))) == [["1", "1"]] * 4


# Each is typed as in a notebook, where no file shows the change. N is 1 or 2.
CALLABLES = [
    "f = lambda r: r['n'] > N",
    "def f(r, least=N): return r",
    "def f(r, *, least=N): return r",
    "f = (lambda least: lambda r: least)(N)",
    "least = N\ndef f(r): return [word for word in r if len(word) > least]",
    "def g(r): return g(r) + N\ndef f(r): return g(r)",
    "words = {'a', 'b', 'c', 'dN'}\ndef f(r): return r in words or r in {'x', 'y', 'z'}",
    "import re\npattern = re.compile('aN')\ndef f(r): return pattern.match(r)",
    "import numpy\nweights = numpy.arange(5000.0)\nweights[2500] = N\ndef f(r): return numpy.sum(weights)",
    "import functools\nf = functools.partial(lambda r, least: r, least=N)",
    "import functools\n@functools.cache\ndef g(): return N\ndef f(r): return g()",
    "import contextlib\n@contextlib.contextmanager\ndef g(): yield N\ndef f(r): return g()",
    "import types\nm = types.ModuleType('m')\nm.least = N\ndef f(r): return m.least",
    "import enum\nclass Kind(enum.Enum):\n A = N\ndef f(r): return Kind.A",
    "import dataclasses\n@dataclasses.dataclass\nclass F:\n least: int\n def __call__(self, r): pass\nf = F(N)",
    "import abc\nclass B(abc.ABC):\n @property\n def n(self): return N\nclass F(B):\n def go(self, r): pass\nf = F().go",
    "class F:\n @staticmethod\n def go(r): return N\n def __call__(self, r): pass\nf = F()",
    "import logging, os, pathlib\nlog, p = logging.getLogger('x'), pathlib.Path('N')\ndef f(r): log.info(os.path, p)",
]
PRINT_DIGESTS = """
import sys
from tok.stages.clean.steps.functions.digesting import digest_of_callable

for source in sys.argv[1:]:
    exec(source, variables := {"__name__": "__main__", "unused": id(source)})
    print(digest_of_callable(variables["f"]))
"""


def test_a_callable_s_digest_follows_all_that_it_uses_and_is_the_same_in_every_process():
    sources = [source.replace("N", number) for source in CALLABLES for number in "12"]
    command = [sys.executable, "-c", PRINT_DIGESTS]
    first = subprocess.check_output([*command, *sources], env=os.environ | {"PYTHONHASHSEED": "1"}).split()
    second = subprocess.check_output(
        [*command, *sources[::-1]], env=os.environ | {"PYTHONHASHSEED": "2"}
    ).split()
    assert len(set(first)) == len(sources)
    assert first == second[::-1]


def test_a_callable_s_digest_follows_its_file_and_what_that_imports():
    def digest(script, neighbour):
        write("late.py", neighbour)
        exec(compile(write("script.py", script).read_text(), "script.py", "exec"), variables := {})
        return step_for(variables["f"]).contents()["apply"]

    script = "def f(r):\n    import late\n"
    digests = [digest(script, "A = 1"), digest(script, "A = 2"), digest(f"{script}B = 1", "A = 1")]
    assert len(set(digests)) == 3 and digest(script, "A = 1") == digests[0]


def test_nothing_is_reused_for_a_callable_whose_state_is_hidden():
    lock, reporter = threading.Lock(), Reporter()
    for function in (lambda record: lock and record, lambda record: globals()[record["text"]]):
        assert step_for(function, reporter).contents() != step_for(function).contents()
        assert "this run cannot be continued" in reporter.warnings.pop()
        with pytest.raises(tok.UsageError, match="parts cannot share it"):
            step_for(function, part="0/2")
