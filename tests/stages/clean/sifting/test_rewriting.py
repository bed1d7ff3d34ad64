"""Edits and new fields go into records of every format and shape, and all else in a record stays as it was."""

import datetime
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import tok
from helpers.cleaning import FRENCH, GERMAN, MODEL, written
from helpers.crawls import page, response
from helpers.support import jsonl, read, run, write

SECRET, HIDDEN = f"{GERMAN} Schreib an bob@mail.org.", f"{GERMAN} Schreib an email@example.com."
TEXTS, LEFT = [f"Menu\n{SECRET}", FRENCH, f"Menu\n{GERMAN}"], [HIDDEN, GERMAN]
STEPS = {"out": "clean", "lang": "de", "repeated_lines": 2, "redact": "email"}


def parquet(columns, name="a.parquet"):
    pyarrow.parquet.write_table(pa.table(columns), name)
    return name


def quoted_rows(header):
    return header + "".join(f'{number},"{text}"\r\n' for number, text in enumerate(TEXTS))


SHAPES = {
    "another case": lambda: (
        write("a.jsonl", jsonl({"Text": text, "id": "x"} for text in TEXTS)),
        {},
        "Text",
    ),
    "the only text": lambda: (write("a.jsonl", jsonl({"body": text} for text in TEXTS)), {}, "body"),
    "nested": lambda: (
        write("a.jsonl", jsonl({"a": [{"b": text}]} for text in TEXTS)),
        {"field": "a.0.b"},
        "a.0.b",
    ),
    "bare strings": lambda: (write("a.jsonl", "\n".join(map(json.dumps, TEXTS))), {}, "text"),
    "one array": lambda: (
        write("a.json", json.dumps([{"text": text} for text in TEXTS], indent=1)),
        {},
        "text",
    ),
    "paragraphs": lambda: (write("a.txt", "\n\n".join(TEXTS)), {"docs": "paragraph"}, "text"),
    "csv": lambda: (write("a.csv", quoted_rows("id,Body\r\n")), {"field": "body"}, "Body"),
    "csv, inferred": lambda: (write("a.csv", quoted_rows("id,Body\r\n")), {}, "Body"),
    "csv, no header": lambda: (write("a.csv", quoted_rows("")), {"field": "2", "header": False}, "2"),
    "parquet": lambda: (parquet({"n": [1, 2, 3], "body": TEXTS}), {}, "body"),
    "dictionary": lambda: (parquet({"text": pa.array(TEXTS).dictionary_encode()}), {}, "text"),
    "binary": lambda: (parquet({"text": pa.array(TEXTS, pa.large_binary())}), {}, "text"),
    "struct": lambda: (parquet({"a": [{"b": text, "c": None} for text in TEXTS]}), {"field": "a.b"}, "a.b"),
    "a table in memory": lambda: (pa.table({"text": TEXTS}), {}, "text"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_text_is_edited_where_it_was_read(shape):
    source, options, field = SHAPES[shape]()
    tok.clean(source, **STEPS, **options)
    assert read("clean", field=field) == LEFT
    assert [record["language"] for record in written()] == ["de", "de"]


def test_other_members_keep_their_spelling_and_other_records_their_lines():
    rest = '"big":12345678901234567890123,"exact":0.10000000000000000001,"m":{"x": "\\u00e9"}'
    lines = [
        f'{{"text":"{SECRET}",{rest}}}',
        f'{{ "text" : "\\u00e9", {rest} }}',
        f'{{"text":"a {SECRET}","n":NaN,"s":"\\ud800"}}',
    ]
    tok.clean(write("a.jsonl", "\n".join(lines)), out="clean", redact="email")
    assert next(Path("clean").glob("part*")).read_text().splitlines() == [
        line.replace(SECRET, HIDDEN) for line in lines
    ]
    tok.clean("a.jsonl", out="applied", apply=lambda record: record | {"k": 1})
    first, _, last = next(Path("applied").glob("part*")).read_text().splitlines()
    assert first.endswith(f'{rest},"k":1}}') and last.endswith('"n":NaN,"s":"\\ud800","k":1}')


def test_a_table_keeps_its_types_unless_a_new_value_needs_another():
    when = pa.array([datetime.datetime(2024, 1, 2)] * 3, pa.timestamp("ms", "UTC"))
    numbers = {name: pa.array([1, 2, None], pa.int8()) for name in ("small", "halved", "gone")}
    parquet({"text": pa.array(TEXTS, pa.large_string()), "when": when, **numbers, "m": [{"a": 1}] * 3})

    def change(record):
        del record["gone"]
        record["m"]["b"] = "new"
        return record | {
            "text": record["text"].upper(),
            "small": 5,
            "halved": (record["halved"] or 0) / 2,
            "k": [1],
        }

    tok.clean("a.parquet", out="clean", apply=change)
    table = pyarrow.parquet.read_table(next(Path("clean").glob("part*")))
    kinds = [
        pa.large_string(),
        when.type,
        pa.int8(),
        pa.float64(),
        pa.struct({"a": pa.int64(), "b": pa.string()}),
    ]
    assert table.schema.types[:5] == kinds and table.column_names[5:] == ["k"]
    assert table["halved"].to_pylist() == [0.5, 1, 0] and table["text"].to_pylist() == list(
        map(str.upper, TEXTS)
    )


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_change_to_a_column_that_is_only_copied_is_seen(kind):
    for other in "xy":
        source = (
            parquet({"text": TEXTS, "other": [other] * 3})
            if kind == "parquet"
            else write("a.csv", quoted_rows(f"{other},text\n"))
        )
        tok.clean(source, force=True, **STEPS)
    assert written()[0].get("other") == "y" or "y" in written()[0]


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_a_field_that_a_step_replaces_is_counted_and_tested_with_its_new_value(kind):
    columns = {"text": [SECRET, GERMAN, FRENCH], "language": ["de", "fr", "de"]}
    source = parquet(columns) if kind == "parquet" else write("a.jsonl", jsonl(pa.table(columns).to_pylist()))
    result = tok.clean(source, out="clean", lang="any", where="Language == de")
    assert [(record["text"], record["language"]) for record in written()] == [(SECRET, "de"), (GERMAN, "de")]
    assert (result.account["left_out"], result.account["changed"]) == ({"where": 1}, {"overwritten": 1})
    (warning,) = tok.clean(source, out="all", lang="any").warnings
    assert warning.startswith("2 of the 3 documents had another value in a field that a step adds")


def test_where_on_a_classifier_keeps_later_steps_from_the_rest():
    texts = ["boat sail wave", "the goat ate hay", "wave boat", "hay"]
    tok.clean(texts, out="all", classify=f"p={MODEL}:sea", dedup="none")
    wanted = [record for record in written("all") if record["p"] > 0.5]
    tok.clean(
        texts,
        out="clean",
        classify=f"p={MODEL}:sea",
        where="p > 0.5",
        dedup="none",
        apply=lambda one: one["p"] > 0.5 and one,
    )
    assert written() == wanted and 0 < len(wanted) < len(texts)


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ({"other": "x"}, "a.jsonl:2: after `apply`, the record has no field 'text'"),
        ({"text": None}, "a.jsonl:2: after `apply`, the field 'text' is null"),
        ({"text": b"x"}, "a.jsonl:2: the record cannot be written as JSON: it holds bytes"),
        ({"text": "x", "o": object}, "a.jsonl:2: the record cannot be written as JSON"),
    ],
)
def test_a_record_that_comes_back_bad_is_named(result, said):
    write("a.jsonl", jsonl({"text": text} for text in TEXTS))
    with pytest.raises(tok.TokError) as caught:
        tok.clean("a.jsonl", out="clean", apply=lambda record: result if record["text"] == FRENCH else record)
    assert caught.value.cause.startswith(said)


def test_a_bad_record_from_a_step_can_be_skipped():
    write("a.jsonl", jsonl({"text": text} for text in ["one", "two", "three", "four"]))
    outcomes = {"one": {"text": 1}, "two": None, "three": "no record", "four": {"text": "4"}}
    result = tok.clean("a.jsonl", out="clean", apply=lambda record: outcomes[record["text"]], on_error="skip")
    assert written() == [{"text": "4"}] and result.account["left_out"] == {"skipped": 2, "apply": 1}


def test_a_list_cannot_take_a_field():
    with pytest.raises(tok.TokError, match=r"a\.jsonl:1: the record is no object"):
        tok.clean(write("a.jsonl", json.dumps([1, GERMAN])), field="2", **STEPS)


CHAT = {"messages": [{"role": "user", "content": SECRET}, {"role": "assistant", "content": GERMAN}]}
NO_SINGLE_FIELD = {
    "a conversation": (CHAT, {}),
    "two fields": ({"q": SECRET, "a": GERMAN}, {"field": ["q", "a"]}),
    "composed": ({"q": SECRET, "a": GERMAN}, {"compose": "text={q} {a}"}),
    "words": ({"tokens": SECRET.split()}, {"words": True}),
}


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("shape", NO_SINGLE_FIELD)
def test_text_that_is_no_single_field_is_judged_and_redacted_but_loses_no_lines(shape, kind):
    record, options = NO_SINGLE_FIELD[shape]
    records = [json.loads(json.dumps(record).replace("bob", name)) for name in ("bob", "ann")]
    source = write("a.jsonl", jsonl(records)) if kind == "jsonl" else pa.Table.from_pylist(records)
    result = tok.clean(source, out="clean", lang="de", redact="email", where="language == de", **options)
    (kept,) = written()
    assert kept.pop("language") == "de" and kept.pop("language_score") > 0.9
    assert kept == json.loads(json.dumps(record).replace("bob@mail.org", "email@example.com"))
    assert (result.account["left_out"], result.account["changed"]) == ({"exact": 1}, {"email": 1})
    with pytest.raises(tok.UsageError, match="must be one field of plain text"):
        tok.clean(source, out="lines", repeated_lines=2, **options)


def test_a_function_may_change_a_conversation():
    def shout(record):
        record["messages"][0]["content"] = "HELLO"
        return record

    other = json.loads(json.dumps(CHAT).replace("bob", "ann"))
    assert tok.clean([CHAT, other], out="clean", apply=shout).removed["exact"] == 1
    assert written()[0]["messages"][0]["content"] == "HELLO"


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("compose", [None, "url={link}"])
def test_a_url_is_found_where_corpora_keep_it(kind, compose):
    urls = ["http://bad.com/x", "http://good.com/"]
    records = [
        {"text": url[7:], **({"link": url} if compose else {"metadata": {"url": url}})} for url in urls
    ]
    source = write("a.jsonl", jsonl(records)) if kind == "jsonl" else pa.Table.from_pylist(records)
    result = tok.clean(
        source, out="clean", block_urls=write("list.txt", "bad.com\n"), compose=compose, redact="ip"
    )
    assert written() == records[1:] and result.kept_bytes == len("good.com/") and not result.warnings


def test_the_words_of_conll_are_redacted_with_its_text():
    tok.clean(write("a.conll", "Mail O\nbob@mail.org B-PER\n"), out="clean", redact="email")
    assert written()[0]["tokens"] == ["Mail", "email@example.com"] and "bob" not in str(written())


@pytest.mark.parametrize("reading", [{"field": "meta.body"}, {"compose": "text={meta.body}!"}])
def test_a_step_cannot_replace_a_field_that_holds_the_text(reading):
    with pytest.raises(tok.UsageError, match="would replace the field 'Meta'"):
        tok.clean([{"meta": {"body": GERMAN}}], out="clean", classify=f"Meta={MODEL}", **reading)


@pytest.mark.parametrize(
    ("where", "advice"),
    [("language in EN,de", "one of: en"), ("topic != __label__sea", "sea"), ("topic > 0.5", "add :LABEL")],
)
def test_where_cannot_ask_for_a_label_that_no_step_gives(where, advice):
    with pytest.raises(tok.UsageError, match=f"is a label that is never .*\n.*{advice}"):
        tok.clean([GERMAN], out="clean", lang="any", classify=f"topic={MODEL}", where=where)


def test_a_step_that_is_given_twice_is_refused():
    for flag, values in (("--quality", ("c4", "gopher")), ("--apply", ("a.py:f", "a.py:g"))):
        assert "given twice" in run("clean", "a.txt", flag, values[0], flag, values[1], status=2).stderr


def test_a_bad_byte_or_a_cut_spoils_no_more_of_a_page_than_itself():
    good = page("Er läuft über die Straße").replace(b"</p>", "ä</p>".encode())
    pages = [good.replace(b"<p>", b"<!-- \xa9 --><p>"), good[: good.rindex(b"\xa4")]]
    write("a.warc", b"".join(response(one, {"Content-Type": "text/html; charset=utf-8"}) for one in pages))
    assert read("a.warc") == ["Er läuft über die Straßeä", "Er läuft über die Straße\ufffd"]
