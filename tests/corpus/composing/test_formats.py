import csv
import datetime
import decimal
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.reading import pipe, read_aloud, refusal
from helpers.support import ids_in, jsonl, read, use_blocks_of, write

FILES = ["jsonl", "json", "csv", "tsv", "parquet", "arrow"]
RECORDS = [
    {
        "id": n,
        "Title": f"The {{net}} {n}",
        "text": f'She said "so",\nnaïvely \\n {n}',
        "meta": {"lang": "en" if n % 3 else "de", "site": "a"},
        "answers": [f"yes {n}", "no"],
    }
    for n in range(120)
]
TEMPLATE = r"text={title}\n{text} [{meta.lang}] {answers.0} #{1}"
WANTED = [f"{r['Title']}\n{r['text']} [{r['meta']['lang']}] {r['answers'][0]} #{r['id']}" for r in RECORDS]


def save(kind, records=RECORDS):
    path = write(f"a.{kind}", jsonl(records) if kind == "jsonl" else json.dumps(records, indent=1))
    table = pa.Table.from_pylist(records)
    if kind in ("csv", "tsv"):
        rows = [[json.dumps(v) if isinstance(v, dict | list) else v for v in r.values()] for r in records]
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows([list(records[0]), *rows])
    elif kind == "parquet":
        pq.write_table(table, path, row_group_size=50)
    elif kind == "arrow":
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, 50)
    return {"records": records, "table": table}.get(kind, path)


@pytest.mark.parametrize("kind", [*FILES, "records", "table"])
def test_every_format_gives_the_same_documents_and_names_the_same_fields_as_unread(kind, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 900)
    result = tok.shard(save(kind), vocab, out="shards", compose=TEMPLATE)
    assert ids_in("shards") == [list(tok.load_vocab(vocab).encode(text)) for text in WANTED]
    assert result.account["unread"] == ["answers.1", "meta.site"]


@pytest.mark.parametrize("kind", FILES)
def test_composed_fields_are_read_kept_and_tested_beside_the_records_own(kind, monkeypatch):
    use_blocks_of(monkeypatch, 900)
    path, compose = save(kind), [TEMPLATE, "lang={meta.lang}", "first={answers.0}"]
    options = {"compose": compose, "keep": ["first"], "where": ["lang == de", "id >= 30"]}
    wanted = [(WANTED[n], f"yes {n}") for n in range(30, 120, 3)]
    assert read_aloud(path, **options) == (wanted, "--where kept 30 of 120 records")
    assert read(path, split="train[50%:]", **options) == wanted[10:]
    swapped = read(path, compose={"title": "{text}", "text": "{title}"}, field=["title", "text"])
    assert swapped == [(record["text"], record["Title"]) for record in RECORDS]
    assert read(path, compose="x={answers.1}", field=["2", "X"])[0] == ("The {net} 0", "no")
    assert "no record has a value for 'lan'" in refusal(path, compose=compose, where="lan == de")


@pytest.mark.parametrize("kind", FILES)
def test_a_misspelt_field_is_answered_with_those_that_there_are(kind):
    message = refusal(save(kind), compose="text={titel} {text}")
    assert "--compose: the record has no field 'titel'; its fields are 'id', 'Title', 'text'" in message
    assert "'answers' is a list of 2" in refusal(save(kind), compose="text={answers.2}")


@pytest.mark.parametrize(("kind", "line"), [("jsonl", 2), ("parquet", 2), ("json", 6)])
def test_a_null_or_missing_field_is_a_bad_record_unless_a_condition_leaves_it_out(kind, line):
    path = save(kind, [{"a": "x", "n": 1}, {"a": None, "n": 2}, {"n": 3}, {"a": "", "n": 4}])
    assert f"a.{kind}:{line}: --compose: the field 'a' is null" in refusal(path, compose="text=<{a}>")
    assert read(path, compose="text=<{a}>", on_error="skip") == ["<x>", "<>"]
    assert read(path, compose=["text=<{a}>", "m={n}"], where="m in 1,4") == ["<x>", "<>"]
    assert f"a.{kind}:{line}:" in refusal(path, compose="text=<{a}>", where=["n > 0", "text != y"])


def test_records_that_cannot_be_read_keep_their_own_faults():
    for name, text in (("a.jsonl", '{"a": "x"}\n\n{cut\n7\n'), ("a.csv", "a,b\nx,1\ny,1,2\n")):
        assert f"{name}:3: " in refusal(write(name, text), compose="text={a}.")
        assert read(name, compose="text={a}.", on_error="skip") == ["x."]
    assert "no list or object in JSON" in refusal(write("b.csv", "q,a\nx,['y']\n"), compose="text={a.0}")


def test_values_inside_text_are_written_as_json_writes_them(vocab):
    values = {"n": 10**20, "x": 0.5, "ok": True, "list": ["é", None], "object": {"k": 1}}
    template = "text=" + " ".join(f"{{{name}}}" for name in values)
    wanted = " ".join(json.dumps(value, ensure_ascii=False) for value in values.values())
    assert read(write("a.jsonl", jsonl([values])), compose=template) == [wanted]
    assert read("a.jsonl", compose=["text={n}.", "label={ok}"], keep=["label"]) == [(f"{10**20}.", True)]
    assert "'text' is a number" in refusal("a.jsonl", compose={"text": "{n}"}, field="text")
    columns = {
        "p": pa.array([0.7], pa.float32()),
        "day": [datetime.date(2024, 2, 1)],
        "at": pa.array([86_400 * 10**9], pa.timestamp("ns")),
        "cost": [decimal.Decimal("1.50")],
        "raw": ["é".encode()],
        "image": [b"\xff"],
    }
    pq.write_table(pa.table(columns), "a.parquet")
    assert read("a.parquet", compose="text={p} {day} {at} {cost} {raw}") == [
        "0.7 2024-02-01 1970-01-02T00:00:00 1.50 é"
    ]
    assert read("a.parquet", compose="text=p={p}") == ["p=0.7"]
    assert "not valid UTF-8" in refusal("a.parquet", compose="text={image}.")
    rows = [{"n": np.int64(3), "a": np.array(["x", "y"])}, {"n": float("nan"), "a": ("x", "y")}]
    assert tok.shard(rows, vocab, out="s", compose="text={n} {a.1}", on_error="skip").skipped == 1
    assert ids_in("s") == [list(tok.load_vocab(vocab).encode("3 y"))]


def test_tables_with_a_title_or_no_header_and_records_that_are_lists_or_strings():
    write("a.csv", "Export,of,today\n\nq;answers\nWhy, then?;[1]\nHow, now?;[2]\n")
    assert read("a.csv", compose="text={Q} {answers.0}") == ["Why, then? 1", "How, now? 2"]
    write("b.csv", 'x,"[""y""]"\n')
    assert read("b.csv", compose="text={2.0} {1}", header=False) == ["y x"]
    assert "could be any of" in refusal(write("c.csv", "a,a\nx,y\n"), compose="text={a}.")
    assert read(write("a.jsonl", '["x", "y"]\n'), compose="text={2} {1}") == ["y x"]
    assert read(pipe('"x"\n{"text": "y"}\n'), compose="text=Q: {text}", format="jsonl") == ["Q: x", "Q: y"]


def test_plain_text_has_no_fields_but_paired_files_do():
    write("a.en", "one\ntwo\n")
    assert "plain text, which has no fields to compose" in refusal("a.en", compose="text=Q: {text}")
    write("a.pt", b"um\n\xff\n")
    paired = {"field": ["en=a.en", "pt=a.pt"], "on_error": "skip"}
    assert read(compose="text={en} = {pt}", **paired) == ["one = um"]
    assert read(compose="en=translate: {en}", **paired) == [("translate: one", "um")]
    assert "a.pt:2:" in refusal(compose="text={en} = {pt}", field=paired["field"])


def test_the_field_that_is_read_by_default():
    path = write("a.jsonl", jsonl([{"text": "t", "a": "x", "b": "y"}]))
    documents, said = read_aloud(path, compose="doc={a} {b}")
    assert documents == ["x y"] and "'doc', the only composed field" in said
    assert read(path, compose="label={a}", keep=["label"]) == [("t", "x")]
    assert read(path, compose=["doc={b}", "lang={a}"], where="lang == x") == ["y"]
    assert read(path, compose="Text={a}") == ["x"]
    message = refusal(path, compose=["p={text}", "q={p}"], field="q")
    assert "not composed ones" in message
    message = refusal(write("b.jsonl", jsonl([{"a": "x"}])), compose=["p={a}", "q={a}"])
    assert "its fields are 'a', 'p', 'q'" in message and "--chat" in message


def test_what_is_made_or_replaced_in_vain_is_named(vocab):
    path = write("a.csv", "text,a,b,n\nt,x,y,1\n")
    events = []
    options = {"compose": ["text={a}", "spare={b}"], "where": "4 > 0", "progress": events.append}
    assert tok.shard(path, vocab, out="s", **options).account["unread"] == ["spare", "text (replaced)"]
    assert any("'spare', which nothing reads" in e.text for e in events if e.kind == "warning")
    documents, said = read_aloud(path, compose="text=a")
    assert documents == ["a"] and "write {a}" in said
