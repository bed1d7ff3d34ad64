import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.reading import TEXTS, refusal
from helpers.support import ids_in, read, write
from tok.corpus.formats.columnar import parquet
from tok.corpus.formats.columnar.repeats import rows_that_fit


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.binary(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_parquet_and_arrow(kind):
    table = pa.table(
        {"n": range(4), "Text": pa.array(TEXTS, kind), "meta": [{"title": str(n)} for n in range(4)]}
    )
    try:
        pq.write_table(table, "a.parquet", row_group_size=3)
    except pa.ArrowNotImplementedError:  # older versions write views only to Arrow files
        pq.write_table(table.set_column(1, "Text", pa.array(TEXTS)), "a.parquet", row_group_size=3)
    for name, new in (("file.arrow", pa.ipc.new_file), ("stream.arrow", pa.ipc.new_stream)):
        with new(name, table.schema) as writer:
            writer.write_table(table, 3)
    for name in ("a.parquet", "file.arrow", "stream.arrow"):
        assert read(name) == TEXTS
        assert read(name, field="meta.title", split="train[-2:]") == ["2", "3"]
        with open(name, "rb") as file:
            assert read(file, format=name.partition(".")[2]) == TEXTS
    assert "does not hold text" in refusal("a.parquet", field="n")
    assert "its fields are 'n', 'Text', 'meta'" in refusal("a.parquet", field="body")


def test_row_groups_become_jobs_and_a_null_names_its_row(vocab):
    texts = [f"the sailor {n}" for n in range(900)]
    pq.write_table(pa.table({"text": [*texts, None], "n": range(901)}), "a.parquet", row_group_size=100)
    assert "a.parquet:901: the text is null" in refusal("a.parquet")
    result = tok.shard("a.parquet", vocab, out="shards", shard_size=5000, on_error="skip", keep="n")
    assert result.shards > 2
    assert ids_in("shards") == tok.load_vocab(vocab).encode(texts)
    assert tok.open("shards").locate(777) == ("a.parquet", 778)
    with open("a.parquet", "rb") as file:
        assert "cut short or damaged" in refusal(write("b.parquet", file.read()[:-20]))


def test_empty_files_and_columns_of_nulls():
    write("c/.keep", "")
    pq.write_table(pa.table({"text": TEXTS}), "c/a.parquet")
    pq.write_table(pa.table({"text": pa.nulls(0)}), "c/b.parquet")
    pq.write_table(pa.table({}), "c/c.parquet")
    with pa.ipc.new_file("c/d.arrow", pa.schema({"text": pa.null()})):
        pass
    assert read("c") == read("c", split="train[:100%]") == TEXTS
    pq.write_table(pa.table({"text": pa.nulls(2)}), "c/e.parquet")
    assert "e.parquet:1: the text is null" in refusal("c")
    assert read("c", on_error="skip") == TEXTS


def test_paths_into_lists():
    turns = [[{"text": "a"}, {"text": "b"}], [{"text": "c"}], None, [], [{"text": "d"}, {"text": "e"}]]
    table = pa.table({"turns": turns, "pair": pa.array([["x", "y"]] * 5, pa.list_(pa.string(), 2))})
    pq.write_table(table, "a.parquet", row_group_size=2)
    with pa.ipc.new_stream("a.arrow", table.schema) as writer:
        writer.write_table(table, 2)
    for name in ("a.parquet", "a.arrow"):
        assert read(name, field="turns.0.text", on_error="skip") == ["a", "c", "d"]
        assert read(name, field=["turns.1.text", "pair.1"], on_error="skip") == [("b", "y"), ("e", "y")]
        assert f"{name}:2: the field 'turns.1.text' is null" in refusal(name, field="turns.1.text")


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": codec} for codec in ("none", "gzip", "brotli", "lz4", "zstd")),
        {"version": "1.0", "store_schema": False},
        {"data_page_version": "2.0", "write_page_checksum": True},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
        {"row_group_size": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["text", " TEXT ", "\ufefftext"])
def test_parquet_as_other_writers_save_it(options, name):
    table = pa.table({"__index_level_0__": list("abcd"), name: TEXTS})
    for beside in ("_SUCCESS", "_common_metadata", "year=2024/.part-0.crc"):
        write(f"c/{beside}", b"\0\1")
    pq.write_table(table, "c/year=2024/part-0.snappy.PARQUET", **options)
    assert read("c") == TEXTS


def test_repeated_values_of_every_type_are_read_in_batches_that_fit(monkeypatch):
    monkeypatch.setattr("tok.corpus.formats.columnar.repeats.MOST_BATCH_BYTES", 50_000)
    texts = [None] * 3 + ["a" * 9999] * 297
    as_json = {"ARROW:extension:name": "arrow.json", "ARROW:extension:metadata": ""}
    columns = {
        pa.field("plain", pa.string()): texts,
        pa.field("large", pa.large_string()): texts,
        pa.field("with.dot", pa.binary()): texts,
        pa.field("category", pa.dictionary(pa.int8(), pa.string())): texts,
        pa.field("list", pa.large_list(pa.string())): [text and [text] for text in texts],
        pa.field("struct", pa.struct({"n": pa.int8(), "s": pa.string()})): [{"s": text} for text in texts],
        pa.field("map", pa.map_(pa.string(), pa.string())): [text and [("k", text)] for text in texts],
        pa.field("json", pa.string(), metadata=as_json): [text and f'"{text}"' for text in texts],
    }
    for field, values in columns.items():
        schema = pa.schema([("text", pa.string()), field])
        pq.write_table(pa.table([list(map(str, range(300))), values], schema), "a.parquet")
        fits = []
        with monkeypatch.context() as patch:
            patch.setattr(
                parquet, "rows_that_fit", lambda *a, fits=fits: fits.append(rows_that_fit(*a)) or fits[-1]
            )
            tok.clean("a.parquet", out="clean", force=True)
        assert pq.read_table("clean").to_pylist() == pq.read_table("a.parquet").to_pylist(), field
        assert min(fits) <= 5, field
