"""Inputs that would take all the memory or never end are refused, under a cap on both."""

import gzip
import os
import resource
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.conversations import CHATML, assistant, chat_vocab, random_conversations, unmarked, user
from helpers.support import TOK, jsonl, run, write

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux's limits and /proc")
MEGABYTE = 1_000_000


def capped(*arguments, status=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1500 * MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (40, 40))

    return run(*arguments, "--workers=2", status=status, preexec_fn=cap).stderr


def expanding(name, start, unit, megabytes):
    """A small gzip file of that start, and then very much of the unit."""
    return write(name, gzip.compress(start) + gzip.compress(unit * (MEGABYTE // len(unit))) * megabytes)


def test_a_line_of_a_gigabyte_of_ids(vocab):
    start = b'{"input_ids": [5]}\n{"input_ids": ['
    expanding("a.jsonl.gz", start, b"5,", 1000)
    os.truncate(write("a.jsonl", start), 1000 * MEGABYTE)
    for name in ("a.jsonl.gz", "a.jsonl"):
        said = capped("import", name, "--from=ids", "--vocab", vocab)
        assert f"{name}:2: a document is larger than the limit of 64 MB" in said


@pytest.mark.parametrize(("name", "start"), [("a.parquet.gz", b"PAR1"), ("a.arrow.gz", b"ARROW1")])
def test_a_table_that_expands_greatly(name, start, vocab):
    said = capped("shard", expanding(name, start, b"\0", 4000), "--vocab", vocab)
    assert f"{name}: the table" in said and "larger than the limit of 256 MB" in said


def test_a_cell_that_expands_greatly_is_refused_by_its_index(vocab):
    pq.write_table(pa.table({"text": ["a" * 20 * MEGABYTE]}), "a.parquet", compression="zstd")
    said = capped("shard", "a.parquet", "--vocab", vocab, "--max-document-size=1MB")
    assert "a.parquet: a document is larger than the limit of 1 MB" in said


@pytest.mark.parametrize("field", ["text", "turns.0.text"])
def test_a_value_that_a_small_file_repeats_for_gigabytes_is_read_in_small_batches(field):
    rows = 4000
    texts = pa.DictionaryArray.from_arrays([0] * rows, ["the sailor " * 50_000])
    turns = pa.ListArray.from_arrays(range(rows + 1), pa.StructArray.from_arrays([texts], ["text"]))
    pq.write_table(pa.table({"text": texts, "turns": turns}), "a.parquet", store_schema=False)
    assert "kept 0 of 4,000" in capped(
        "cat", "a.parquet", "--field", field, "--where", f"{field} == a", status=0
    )


DOUBLING = "{% set ns = namespace(s='ab') %}{% for _ in range(40) %}{% set ns.s = ns.s ~ ns.s %}{% endfor %}"
LOOPING = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def chat_flags(template):
    chat_vocab(eos="<|im_end|>").save("v")
    return ["--chat", "--vocab=v", "--chat-template", write("t.jinja", template + unmarked(CHATML))]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (DOUBLING, "t.jinja takes more than its limit of 500 MB"),
        ("{{ 'a' | center(9999999999) | length }}", "t.jinja takes more than its limit of 500 MB"),
        (LOOPING, "t.jinja runs for longer than its limit of 5 s"),
        (
            "{% if messages[0].content == 'Loop' %}" + LOOPING + "{% endif %}",
            "a.jsonl:2: t.jinja runs for longer",
        ),
    ],
    ids=["doubling", "padding", "looping", "looping on one record"],
)
def test_a_template_that_runs_away(template, message):
    write("a.jsonl", jsonl({"messages": [user(text), assistant("Yes")]} for text in ("Hello", "Loop")))
    assert message in capped("shard", "a.jsonl", *chat_flags(template), "--on-error=skip")


def processes_in(session):
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session, *_ = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(its_session) == session and state != "Z":
            found.add(path.parent.name)
    return found


def test_conversations_take_a_process_for_each_worker_and_leave_none():
    write("a.jsonl", jsonl({"messages": messages} for messages in random_conversations(1000)) * 40)
    command = [*TOK, "shard", "a.jsonl", *chat_flags(""), "--workers=6", "--shard-size=2500kB", "-q"]
    seen, pipes = set(), {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, "--parse-special"], start_new_session=True, **pipes) as process:
        while process.poll() is None:
            seen |= processes_in(process.pid)
            time.sleep(0.02)
        assert (process.returncode, process.stdout.read()) == (0, b"")  # which ends when every process has
    assert 3 <= len(seen) <= 1 + 6
    deadline = time.monotonic() + 10
    while processes_in(process.pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not processes_in(process.pid)
