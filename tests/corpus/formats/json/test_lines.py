import json
import random
import tracemalloc

import pytest

import tok
from helpers.reading import TEXTS, refusal
from helpers.support import jsonl, read, use_blocks_of, write
from tok.corpus.formats import linewise
from tok.corpus.options import Reading
from tok.corpus.records import Budget
from tok.corpus.sources.source import local_source


def test_choosing_a_field():
    path = write(
        "a.jsonl",
        jsonl(
            [
                {
                    "id": 1,
                    "Body": "b",
                    "body": "exact",
                    "meta": {"Title": "t"},
                    "a.b": "dot",
                    "turns": [{"say": "s"}],
                }
            ]
        ),
    )
    for field, text in {
        "body": "exact",
        "Body": "b",
        "META.title": "t",
        "a.b": "dot",
        "turns.0.say": "s",
        "2": "b",
    }.items():
        assert read(path, field=field) == [text]
    assert read(path, field=["meta.title", "body"]) == [("t", "exact")]
    assert "'id', 'Body', 'body'" in refusal(path)
    assert "could be any of 'Body', 'body'" in refusal(path, field="BODY")
    assert read(write("b.jsonl", jsonl([{"n": 1, "content": "only"}]))) == ["only"]
    assert read(write("c.jsonl", '{"TEXT": "a", "x": NaN}\n{"text": "b"}\n"c"\n{"text": ""}')) == [
        "a",
        "b",
        "c",
        "",
    ]
    assert "has no fields" in refusal(write("d", "a,b\n1,2\n"), field="a")


BAD_LINES = {
    b'{"text": "cut': "invalid JSON",
    b'{"text": "a"}{"text": "b"}': "invalid JSON: Extra data",
    b'{"text": "\xff"}': "not valid UTF-8",
    b'{"text": "a", "other": "\xff"}': "not valid UTF-8",
    b'{"text": "\\ud800"}': "lone surrogate",
    b'{"text": null}': "is null",
    b'{"text": 5}': "is a number",
    b'{"body": "a"}': "no field 'text'; its fields are 'body'",
    b"[1]": "is a list",
    b'{"text": "a", "x": ' + b"[" * 100_000: "nested deeper",
}


@pytest.mark.parametrize("line", BAD_LINES, ids=BAD_LINES.values())
def test_a_bad_record_is_named_or_skipped_and_listed(line, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 64)
    path = write("a.jsonl", (jsonl(TEXTS * 10) + "\n").encode() + line + b"\n" + jsonl(TEXTS).encode())
    with pytest.raises(tok.TokError, match=r"a\.jsonl:42: ") as caught:
        tok.shard(path, vocab, out="shards", shard_size=500)
    assert BAD_LINES[line] in str(caught.value)
    with pytest.raises(tok.TokError, match="unfinished"):
        tok.open("shards")
    result = tok.shard(path, vocab, out="shards", shard_size=500 + len(line), on_error="skip")
    assert (result.documents, result.skipped) == (44, 1)
    listed = json.loads(path.with_name("shards").joinpath(".tok/skipped.jsonl").read_text())
    assert (listed["file"], listed["line"]) == ("a.jsonl", 42)
    assert tok.open("shards").locate(40) == ("a.jsonl", 43)


def test_a_record_over_two_lines_does_not_hide_behind_two_on_one():
    assert "a.jsonl:2:" in refusal(
        write("a.jsonl", '{"text":"z"}\n{"text":\n"a"}\n{"text":"b"}{"text":"c"}\n')
    )


def test_records_of_many_shapes_read_as_json_reads_them():
    rng = random.Random(0)

    def value(depth):
        kind = rng.randrange(6 if depth else 4)
        if kind < 4:
            return ['a"\\:\n' * rng.randrange(9), rng.randrange(-99, 99), rng.random() * 1e-5, None][kind]
        inner = [value(depth - 1) for _ in range(rng.randrange(4))]
        return inner if kind == 4 else dict(zip(("text", "body", "é"), inner, strict=False))

    records = []
    for number in range(2000):
        members = [
            ("text", f"é\t{number}"),
            ("meta", {"x": value(1), "body": str(number)}),
            ("other", value(2)),
        ]
        records.append(dict(rng.sample(members, 3)))
    write(
        "a.jsonl", "".join(json.dumps(record, ensure_ascii=rng.random() < 0.5) + "\n" for record in records)
    )
    assert read("a.jsonl") == [record["text"] for record in records]
    assert read("a.jsonl", field="meta.body", split="train[5:]") == list(map(str, range(5, 2000)))


def test_a_long_first_record_is_not_held_while_the_chunks_are_read():
    write("a.jsonl", json.dumps({"text": "word " * 2_000_000}) + "\n")
    source, reading = local_source("a.jsonl", "a.jsonl").called("a.jsonl"), Reading()
    (extent,) = linewise.divide(source, 10**8, reading)
    tracemalloc.start()
    try:
        chunks = linewise.chunks(extent, Budget(10**8), reading)
        next(chunks)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 10**6 and peak > 10**7
