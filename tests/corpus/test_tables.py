import csv
import io

import pytest

import tok
from support import read, use_blocks_of, write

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
    assert read(write(name, saved)) == TEXTS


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
