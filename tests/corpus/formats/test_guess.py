import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.reading import read_aloud, refusal
from helpers.support import jsonl, read, write

KINDS = ["jsonl", "json", "csv", "parquet", "arrow"]
PROSE = ["It was 5 in the morning.", "See https://example.com for more", "May", "中文没有空格"]
CHAT = [{"id": "a1", "messages": [{"role": "user", "content": "What is the time?"}]}]


def save(kind, records, stem="a"):
    path = write(f"{stem}.{kind}", jsonl(records) if kind == "jsonl" else json.dumps(records))
    table = pa.Table.from_pylist(records)
    if kind == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([records[0], *(record.values() for record in records)])
    elif kind == "parquet":
        pq.write_table(table, path)
    elif kind == "arrow":
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_a_guess_is_announced_once_and_a_name_is_not(kind):
    paths = [save(kind, [{"n": 1, "story": text} for text in PROSE], stem) for stem in "ab"]
    documents, said = read_aloud(*paths)
    assert (documents, said.count("'story'")) == (PROSE * 2, 1)
    assert read_aloud(*paths, field="story") == (PROSE * 2, "")
    assert read_aloud(save(kind, [{"n": 1, "Text": text} for text in PROSE])) == (PROSE, "")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", ["a1", "doc-22", "<urn:uuid:5f0c-aa>"], "ids"),
        ("x", ["2024-01-02", "2024-01-02T10:00:00Z", "Jan 5, 2024", "3rd March 2021 4:00 PM"], "dates"),
        ("x", ["https://a.org/b?c=d", "s3://bucket/key"], "URLs"),
        ("user_id", ["abc", "def"], "does not seem"),
    ],
)
def test_what_is_not_text_is_never_guessed(kind, name, values, reason):
    path = save(kind, [{"n": 1, name: value} for value in values])
    message = refusal(path, on_error="skip")
    assert reason in message
    assert f"'n', '{name}'" in message
    assert read(path, field=name) == values


@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "arrow"])
def test_text_that_lies_in_a_list_is_offered(kind):
    path = save(kind, CHAT)
    assert "most of its text lies in 'messages.0.content'" in refusal(path)
    assert "--chat" in refusal(path)
    assert read(path, field="messages.0.content") == ["What is the time?"]


def test_values_from_python_are_judged_alike(vocab):
    import tok

    with pytest.raises(tok.TokError, match="most of its text"):
        tok.shard(CHAT, vocab, out="shards")


def test_files_that_differ_in_their_field_are_both_named():
    write("c/a.jsonl", jsonl(["one"]))
    write("c/b.jsonl", jsonl([{"body": "two"}]))
    documents, said = read_aloud("c")
    assert documents == ["one", "two"]
    assert "'text' is read from c/a.jsonl, and 'body' from c/b.jsonl" in said
    write("c/b.jsonl", jsonl([{"url": "https://example.com/1"}]))
    assert "c/b.jsonl has no field named 'text', and 'url' seems to hold URLs" in refusal("c")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keep", [(), ("b",)])
def test_whole_records(kind, keep):
    from tok.corpus.formats.interface import Extent
    from tok.corpus.formats.registry import reader_of
    from tok.corpus.options import Reading
    from tok.corpus.records import Budget
    from tok.corpus.sources.discovery import Search, find_sources, named

    records = [{"a": "x y", "b": "k"}, {"a": "é", "b": "l"}]
    if kind != "csv":
        records = [record | {"turns": [{"say": "s"}, {"call": "c"}]} for record in records]
    ((source,),) = named([find_sources(save(kind, records), Search())])
    reading = Reading(keep=keep, whole_records=True)
    (chunk,) = reader_of(source, reading).chunks(Extent(source, 0), Budget(1 << 20), reading)
    parsed = chunk.load().parse(pa.array([0, 1]).to_numpy())
    assert list(map(json.loads, parsed.texts[0].strings())) == records
    assert list(map(list, parsed.kept)) == ([["k", "l"]] if keep else [])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("array", "elements"),
    [
        ("rows", [{"text": "one"}, {"text": "two"}]),
        ("rows", ["a", "b"]),
        ("stories", [{"text": "a"}]),
        ("stories", [{"body": "a"}, {"body": "b"}]),
    ],
)
def test_wrapped_records_are_offered_however_short_their_texts(array, elements, indent):
    path = write("a.json", json.dumps({"name": "squad-like, and long", array: elements}, indent=indent))
    assert f"pass --records {array}" in refusal(path)
    assert len(read(path, records=array)) == len(elements)
    assert read(path, field="name") == ["squad-like, and long"]
