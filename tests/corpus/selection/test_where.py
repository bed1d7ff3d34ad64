import csv
import datetime
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.reading import read_aloud, refusal
from helpers.support import contents, ids_in, jsonl, read, run, use_blocks_of, write

KINDS = ["jsonl", "json", "csv", "parquet", "arrow"]
WHERE = ["score >= 3", "meta.lang in en,de"]
RNG = random.Random(0)
RECORDS = [
    {
        "text": f"the sailor {n}",
        "Score": RNG.choice([1, 2.5, 3, 10, None]),
        "meta": {"lang": RNG.choice(["en", "de", "fr"])},
    }
    for n in range(300)
]
WANTED = [r["text"] for r in RECORDS if (r["Score"] or 0) >= 3 and r["meta"]["lang"] != "fr"]
LACKING = sum(record["Score"] is None for record in RECORDS)
REPORT = f"--where kept {len(WANTED)} of 300 records"


def save(kind):
    sparse = [{key: value for key, value in record.items() if value is not None} for record in RECORDS]
    path = write(f"a.{kind}", jsonl(sparse) if kind == "jsonl" else json.dumps(sparse))
    table = pa.Table.from_pylist(RECORDS)
    if kind == "csv":
        rows = [(record["text"], record["Score"], record["meta"]["lang"]) for record in RECORDS]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "Score", "meta.lang"), *rows])
    elif kind == "parquet":
        pq.write_table(table, path, row_group_size=70)
    elif kind == "arrow":
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, 70)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_keeps_and_counts_the_same(kind, monkeypatch):
    use_blocks_of(monkeypatch, 700)
    path = save(kind)
    assert read_aloud(path, where=WHERE) == (WANTED, f"{REPORT}; {LACKING} had no 'score'")
    assert len(read(path, where="score != 99")) == 300 - LACKING
    sample = read(path, split="train[50:]", fraction=0.5)
    assert read(path, split="train[50:]", fraction=0.5, where=WHERE) == [t for t in sample if t in WANTED]
    message = refusal(path, where=["score > 99", "language == en"])
    assert "no record has a value for 'language'" in message
    assert "'meta.lang'" in message


def test_only_matching_records_must_be_good_but_none_may_be_unreadable():
    write("a.jsonl", jsonl([{"text": None, "n": 1}, {"text": "a", "n": 2}]) + '{"text": "b", "n": NaN}\n')
    assert read("a.jsonl", where="n != 1") == ["a"]
    for name, text in (("b.jsonl", '{"text": "a", "n": 2}\n\n{cut\n'), ("b.csv", "text,n\na,2\nb,1,x\n")):
        assert f"{name}:3:" in refusal(write(name, text), where="n == 2")
        assert read(name, where="n == 2", on_error="skip") == ["a"]


def test_narrow_floats_and_times_in_parquet():
    times = pa.array([0, 86_400 * 10**9 + 1], pa.timestamp("ns"))
    pq.write_table(
        pa.table({"text": ["a", "b"], "p": pa.array([0.7, 0.6], pa.float32()), "t": times}), "a.parquet"
    )
    assert (read("a.parquet", where="p >= 0.7"), read("a.parquet", where="t >= 1970-01-02")) == (["a"], ["b"])


def test_what_has_no_fields_is_refused():
    assert "no fields" in refusal(write("a.txt", "a\n"), where="n == 1")
    assert "--where" in refusal(field=["a=a.txt", "b=a.txt"], where="n == 1")


def test_shards_hold_the_matches_and_the_recipe_holds_the_conditions(vocab):
    path, events = save("jsonl"), []
    options = {"vocab": vocab, "where": WHERE, "shard_size": 4000}
    result = tok.shard(path, out="whole", **options)
    assert (result.documents, result.unmatched) == (len(WANTED), 300 - len(WANTED))
    assert ids_in("whole") == tok.load_vocab(vocab).encode(WANTED)
    assert tok.open("whole").locate(5) == ("a.jsonl", int(WANTED[5].split()[-1]) + 1)
    for part in ("1/2", "0/2"):
        tok.shard(path, out="parts", part=part, **options)
    assert contents("parts") == contents("whole")
    respelled = options | {"where": ["meta.lang  in en, de", "score>=3"]}
    assert tok.shard(path, out="whole", progress=events.append, **respelled).shards_reused == result.shards
    assert any(event.text.startswith(REPORT) for event in events)
    for where, message in (
        ("score > 3", "force=True"),
        ("score > 99", "kept none of 300"),
        ("x > 1", "no record has"),
    ):
        with pytest.raises(tok.TokError, match=message):
            tok.shard(path, vocab, out="whole" if message == "force=True" else "other", where=where)


def test_a_change_to_a_tested_column_is_a_change_of_input(vocab):
    pq.write_table(pa.table({"text": ["a", "b"], "n": [1, 2]}), "a.parquet")
    tok.shard("a.parquet", vocab, out="shards", where="n == 1")
    pq.write_table(pa.table({"text": ["a", "b"], "n": [2, 1]}), "a.parquet")
    with pytest.raises(tok.TokError, match="has changed"):
        tok.shard("a.parquet", vocab, out="shards", where="n == 1")


def test_from_the_command_line_and_on_through_the_vocabulary():
    flags = [word for condition in WHERE for word in ("--where", condition)]
    printed = run("cat", save("jsonl"), *flags, "--keep", "score").stdout.splitlines()
    assert [json.loads(line)["text"] for line in printed] == WANTED
    assert {json.loads(line)["score"] for line in printed} == {3, 10}
    assert REPORT in run("vocab", "a.jsonl", "--size", 60, *flags).stderr
    assert REPORT in run("shard").stderr
    assert len(tok.open("tok-out/shards")) == len(WANTED)


def scored(kind, cells):
    rows = [{"text": f"t{n}", "score": cell} for n, cell in enumerate(cells)]
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    elif kind == "csv":
        write("a.csv", "text;score\n" + "".join(f"{row['text']};{row['score']}\n" for row in rows))
    else:
        write("a.jsonl", jsonl(rows))
    return f"a.{kind}"


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("where", ["score >= 3", "score == 4", "score != 1", "score in 4,5"])
def test_a_number_in_another_spelling_is_a_bad_record(kind, where):
    for cell in ("3,5", "1,250.5", "1.250,5", "1 250", "45%", "$3"):
        path = scored(kind, ["4", cell, "1"])
        said = refusal(path, where=where)
        assert f"'score' is {cell!r}" in said and f"{3 if kind == 'csv' else 2}: --where" in said
        assert read(path, where=where, on_error="skip") == ["t0"]


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_the_usual_spellings_of_a_missing_value_are_missing(kind):
    missing = ["", " ", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "-", "\\N"]
    path = scored(kind, ["4", *missing])
    for where in ("score >= 3", "score != 3"):
        texts, said = read_aloud(path, where=where)
        assert texts == ["t0"] and f"{len(missing)} had no 'score'" in said
    assert read(path, where="score == NA") == ["t3"]  # Namibia, or North America


def test_a_day_is_its_midnight():
    times = [
        datetime.datetime(2024, 12, 30, 23),
        datetime.datetime(2024, 12, 31),
        datetime.datetime(2024, 12, 31, 9),
    ]
    for path in (scored("parquet", times), scored("csv", times)):
        assert read(path, where="score == 2024-12-31") == ["t1"]
        assert read(path, where="score <= 2024-12-31") == ["t0", "t1"]
        assert read(path, where="score > 2024-12-31T08:00") == ["t2"]


def test_what_else_cannot_be_compared():
    assert "such as score.0" in refusal(scored("jsonl", [["en"]]), where="score != en")
    for cell, where in (("yes", "score != true"), (1, "score == true"), ("TRUE", "score == 1")):
        assert f"'score' is {cell!r}" in refusal(scored("jsonl", [cell]), where=where)
    assert "'score' is 'high'" in refusal(scored("csv", ["4", "high"]), where="score >= 3")
    assert "is '31.12.2024'" in refusal(
        scored("csv", ["2025-01-01", "31.12.2024"]), where="score > 2024-06-01"
    )
    for bound in ("01.06.2024", "6/1/2024", "2024/06/01", "2024-6-1"):
        assert "is not an ISO date" in refusal(scored("csv", ["2024-01-01"]), where=f"score > {bound}")
    assert read(scored("csv", ["2024/01/01", "2025/01/01"]), where="score > '2024/06/01'") == ["t1"]
    assert read(scored("csv", ["4", "3,5"]), where="score == '3,5'") == ["t1"]
    assert read(scored("csv", ["4", "3,5"]), where=["score >= 3", "text == t0"]) == ["t0"]
