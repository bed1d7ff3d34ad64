import csv
import io

import pytest

import tok
from helpers.reading import read_aloud, refusal
from helpers.support import read, use_blocks_of, write

TEXTS = ["One, two; three.", 'She said "so"', "two\nlines", "plain"]


def table(delimiter=",", ending="\n", header=("id", "text", "note"), above=()):
    out = io.StringIO()
    rows = [*above, header, *([n, text, "x"] for n, text in enumerate(TEXTS))]
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue().replace("\n", ending)


@pytest.mark.parametrize("name", ["a.csv", "a.TSV"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "above", [(), (["Reviews, 2024"], []), (["Text", "", ""], ["", "", ""]), (["sep=;"],)]
)
def test_tables_as_people_save_them(name, delimiter, ending, above, monkeypatch):
    use_blocks_of(monkeypatch, 20)
    saved = (
        "\ufeff"
        + table(delimiter, ending, ("ID", " Text ", "note"), above)
        + f"{delimiter}{delimiter}{ending}{ending}"
    )
    assert read(write(name, saved)) == [text.replace("\n", ending) for text in TEXTS]


def test_columns_by_number_by_kind_and_without_a_header():
    path = write("a.csv", table(";", header=("id", "review", "note"), above=[["A title"]]))
    assert read(path, field="2") == read(path, field="REVIEW") == TEXTS
    with pytest.raises(tok.TokError, match="'id', 'review', 'note'"):
        read(path)
    assert read(write("b.csv", "id,review,stars\n1,good,4.5\n2,bad,1\n")) == ["good", "bad"]
    bare = write("c.tsv", "Hello there.\tHola.\nGo.\tVe.\n")
    assert read(bare, field=["1", "2"], header=False) == [("Hello there.", "Hola."), ("Go.", "Ve.")]
    with pytest.raises(tok.TokError, match="--no-header"):
        read(bare, field="1")
    assert read(write("d.csv", "a|text\n1|x,y\n"), delimiter="|") == ["x,y"]


def test_one_column_keeps_its_commas():
    assert read(write("a.csv", 'text\nHello, world\n"a, b"\n')) == ["Hello, world", "a, b"]


@pytest.mark.parametrize(
    "rows", ['1\t"Hello\n2\tthere"\n', '1\t"Hello\n2\tthere\n', '1\t"Hello" he said\n2\tb\n']
)
def test_stray_quotes_never_merge_rows(rows):
    path = write("a.tsv", f"id\ttext\n{rows}")
    with pytest.raises(tok.TokError, match=r"(?s)a\.tsv:2: .*--no-quoting"):
        read(path)
    assert read(path, quoting=False) == [line.split("\t")[1] for line in rows.splitlines()]


def test_a_quote_that_swallows_rows_is_not_skipped():
    with pytest.raises(tok.TokError, match="runs on to line 4"):
        read(write("a.csv", 'id,text\n1,"open\n2,b\n3,c\n'), on_error="skip")


def test_a_row_of_the_wrong_width_is_a_bad_record(vocab):
    path = write("a.csv", 'id,text\n1,"a\nb"\n2,unquoted, comma\n3\n4,fine,,\n')
    with pytest.raises(tok.TokError, match=r"a\.csv:4: the row has 3 cells"):
        read(path)
    assert tok.shard(path, vocab, out="shards", on_error="skip").skipped == 2
    assert [tok.open("shards").locate(n)[1] for n in range(2)] == [2, 6]


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ("id,text,type\n1,hello,image\n2,there,text\n", ["hello", "there"]),
        ("id,content\n1,hello\n2,text\n3,more\n", ["hello", "text", "more"]),
        ("id,content\n1,a;text;b\n2,more words\n", ["a;text;b", "more words"]),
        ('id,content\n1,"a\n\ntext\nb"\n2,more\n', ["a\n\ntext\nb", "more"]),
        ("sentence\nhello\ntext\nworld\n", ["hello", "text", "world"]),
        ("sentence\ntext\nworld\n", ["text", "world"]),
        ("Reviews, final\nid,text\n1,good\n2,bad\n", ["good", "bad"]),
        ("Exported, 2024\n\nwho,text\nann,good\n", ["good"]),
        ("My reviews\n\ntext\ngood\n", ["good"]),
        ("id|text\n1|x,y\n2|z\n", ["x,y", "z"]),
        ("id|body\n1|x, y\n2|z\n", ["x, y", "z"]),
        ('id, text\n1, plain\n2, "a, b"\n', ["plain", "a, b"]),
        ("id,text\n1, kept\n", [" kept"]),
        ("id,review\n", []),
        ("# Exported: today\n# Source: here\ntext\ngood\n", ["good"]),
        ("Source,web\nDate,today\n\nid,text\n1,good\n", ["good"]),
        ("My reviews\ntext\ngood\n", ["good"]),
        ("text\na|b\nc|d\n", ["a|b", "c|d"]),
        ('id,text\n1,"a\rb"\n2,"c\r\nd"\n', ["a\rb", "c\r\nd"]),
        ('\ufefftext,id\na,1\n\ufefftext,id\nb,2\ntext,id\n"c\n\ufeffd",3\n', ["a", "b", "c\n\ufeffd"]),
        ("\ufefftext\na\n\ufefftext\ntext\n", ["a", "text"]),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(text, documents):
    assert read(write("a.csv", text)) == documents


@pytest.mark.parametrize("rows", ["1,image,cat\n2,text,hello\n3,text,bye\n", "a,text,hello\nb,text,bye\n"])
def test_a_cell_that_spells_the_field_does_not_make_a_header(rows):
    path = write("a.csv", "id,type,content\n" + rows)
    assert "its fields are 'id', 'type', 'content'" in refusal(path)
    assert "has no field 'text'" in refusal(path, field="text")


@pytest.mark.parametrize("text", ["Hello world\nGood morning to you all.\n", "apple\npear\n", "Yes.\nNo.\n"])
@pytest.mark.parametrize("field", [None, "1"])
def test_one_column_with_no_header_is_refused(text, field):
    assert "--no-header" in refusal(write("a.csv", text), field=field)
    assert read_aloud("a.csv", field=field, header=False) == (text.splitlines(), "")


@pytest.mark.parametrize("text", ["Hello\nA whole sentence.\n", "1,text,hello\n2,image,cat\n"])
def test_a_header_that_may_be_data_is_pointed_out(text):
    assert (
        "line 1 is taken as the header. If it is data, pass --no-header"
        in read_aloud(write("a.csv", text))[1]
    )
