import json

import pytest

import tok
from helpers.reading import TEXTS, pipe, refusal
from helpers.support import jsonl, read, use_blocks_of, write


def test_json_arrays(vocab):
    path = write("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1))
    assert (
        read(path) == read(write("b.json", json.dumps(TEXTS))) == read(write("c.json", jsonl(TEXTS))) == TEXTS
    )
    tok.shard(path, vocab, out="shards")
    assert tok.open("shards").locate(2) == ("a.json", 8)
    assert "jq -c '.[]'" in refusal(path, max_document_size=60)
    assert "d.json:3: invalid JSON" in refusal(write("d.json", '["a",\n"b"\n"c"]'))
    assert "e.json:2: invalid JSON" in refusal(write("e.json", '["a"]\n["b"]'.replace("]\n", ",\n")))


WRAPPED = {"version": "1.0", "tags": ["x"], "data": [{"text": text} for text in TEXTS], "end": {"n": 4}}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["a.json", "unnamed"])
@pytest.mark.parametrize("block", [16, 1 << 20])
def test_records_inside_an_object(indent, name, block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    path = write(name, json.dumps(WRAPPED, indent=indent))
    assert "--records data" in refusal(path)
    assert "--records data" in refusal(path, field="text")
    assert read(path, records="data") == read(pipe(path.read_bytes()), records="DATA") == TEXTS
    assert "its arrays are 'tags', 'data'" in refusal(path, records="rows")


def test_wrapped_records_keep_their_lines_and_may_come_in_pages(vocab):
    tok.shard(write("a.json", json.dumps(WRAPPED, indent=1)), vocab, out="shards", records="data")
    assert tok.open("shards").locate(1) == ("a.json", 10)
    pages = write("b.jsonl", jsonl([{"result": WRAPPED}] * 2))
    assert read(pages, records="result.data") == TEXTS * 2
    assert "c.json:1: invalid JSON" in refusal(write("c.json", json.dumps(WRAPPED)[:-1]), records="data")


def test_pretty_printed_records():
    text = "\n".join(json.dumps({"text": text}, indent=2) for text in TEXTS)
    assert read(write("a.json", text)) == read(pipe(text)) == TEXTS
    assert "--format json" in refusal(write("a.jsonl", text), on_error="skip")


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("records", [TEXTS, WRAPPED["data"]])
def test_an_array_saved_as_jsonl(indent, records):
    path = write("a.jsonl", json.dumps(records, indent=indent))
    assert "holds one JSON array" in refusal(path, on_error="skip")
    assert read(path, format="json") == TEXTS
