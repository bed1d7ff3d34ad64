import bz2
import gzip
import io
import json
import lzma
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd

import tok
from support import ids_in, jsonl, read, use_blocks_of, write

TEXTS = ["One, two; three.", 'She said "so"', "naïve 中文 😀", "a\u2028b\x0cc"]
LINES = "".join(f"{text}\n" for text in TEXTS)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def pipe(data):
    return write("piped", data).open("rb")


def refusal(*inputs, **options):
    with pytest.raises(tok.TokError) as caught:
        read(*inputs, **options)
    return str(caught.value)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n\n \t\n"])
@pytest.mark.parametrize("start", ["", "\ufeff", "\n\n"])
@pytest.mark.parametrize("block", [5, 1 << 20])
def test_line_endings_marks_and_blank_lines(ending, start, block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    for name, clean in (
        ("a [1].TXT", LINES),
        ("a.JSONL", jsonl(TEXTS)),
        ("bare.ndjson", "\n".join(map(json.dumps, TEXTS))),
        ("unnamed", jsonl(TEXTS)),
    ):
        data = start + clean.rstrip("\n").replace("\n", ending)
        assert read(write(name, data)) == read(write(name, data + ending)) == TEXTS
    assert read(pipe(data)) == TEXTS


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [4, 1 << 20])
def test_paragraphs_and_whole_files(ending, block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    path = write("a.txt", "\none\ntwo\n \n\nthree\n\nfour\nfive\n".replace("\n", ending))
    assert read(path, docs="paragraph") == ["one\ntwo", "three", "four\nfive"]
    assert read(path, docs="file") == ["one\ntwo\n \n\nthree\n\nfour\nfive"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_archives_of_several_members_by_name_by_content_and_on_a_pipe(suffix):
    data = COMPRESSORS[suffix](jsonl(TEXTS[:1]).encode()) + COMPRESSORS[suffix](jsonl(TEXTS[1:]).encode())
    assert (
        read(write(f"a.jsonl.{suffix.upper()}", data))
        == read(write("b.jsonl", data))
        == read(pipe(data))
        == TEXTS
    )


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_cut_archive_is_an_error_even_when_skipping(suffix):
    data = COMPRESSORS[suffix](random.Random(0).randbytes(9000).hex("\n", 20).encode())
    for cut in (0, len(data) // 2, len(data) - 1):
        assert f"a.txt.{suffix} is cut short" in refusal(
            write(f"a.txt.{suffix}", data[:cut]), on_error="skip"
        )


def test_a_wrong_checksum_is_an_error_even_past_the_slice():
    data = bytearray(gzip.compress(LINES.encode() * 50_000))
    data[-6] ^= 1
    assert "damaged" in refusal(pipe(bytes(data)), on_error="skip") + refusal(
        write("a.gz", bytes(data)), split="train[:1]"
    )


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "gb18030"])
def test_other_encodings_are_named_never_guessed(encoding):
    for name, text in (
        ("a.txt", LINES),
        ("a.jsonl", json.dumps({"text": "é"}, ensure_ascii=False)),
        ("a.csv", "n,text\n1,é\n"),
    ):
        path = write(name, text.encode(encoding))
        assert read(path, encoding=encoding) == read(write(f"clean/{name}", text))
        assert "--encoding" in refusal(path)


def test_undecodable_bytes_name_their_line():
    assert "a.txt:3: the text is not valid UTF-8 (byte 0xe9" in refusal(write("a.txt", b"a\n\ncaf\xe9\n"))
    assert "a.txt:2: the text is not valid CP1252" in refusal(write("a.txt", b"a\n\x81\n"), encoding="cp1252")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '{"text": "a"}\n'),
        ("a", '"a string"\n'),
        ("a", '[{"text": "a"}]'),
        ("a.txt", '[\n  {\n    "text": "a"}]'),
    ],
)
def test_json_is_never_silently_prose(name, text):
    assert "--format" in refusal(write(name, text))
    assert read(name, format="text") == text.splitlines()


def test_prose_that_only_looks_like_json():
    for text in ('"Yes," he said.', "{1} a footnote", "[1] a reference"):
        assert read(write("a", text)) == [text]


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


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.txt.gz"])
@pytest.mark.parametrize("block", [64, 1 << 20])
def test_the_limit_on_a_document(name, block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    texts = ["small", "x" * 5000, "small"]
    data = (jsonl(texts) if "json" in name else "\n".join(texts)).encode()
    path = write(name, gzip.compress(data) if "gz" in name else data)
    assert f"{name}:2: a document is larger than the limit of 1 kB" in refusal(path, max_document_size="1kB")
    assert read(path, max_document_size="6kB") == texts


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.binary(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())],
    ids=str,
)
def test_parquet_and_arrow(kind):
    table = pa.table(
        {"n": range(4), "Text": pa.array(TEXTS, kind), "meta": [{"title": str(n)} for n in range(4)]}
    )
    pq.write_table(table, "a.parquet", row_group_size=3)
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


def test_paired_files(monkeypatch):
    use_blocks_of(monkeypatch, 16)
    write("a.en", "one\n\nthree is a longer line\nfour\n\n\n")
    write("a.pt.gz", gzip.compress(b"um\r\ndois\r\n\r\nquatro"))
    fields = ["en=a.en", "pt=a.pt.gz"]
    assert read(field=fields) == [
        ("one", "um"),
        ("", "dois"),
        ("three is a longer line", ""),
        ("four", "quatro"),
    ]
    write("a.en", "one\ntwo\n")
    assert "a.en has 2, a.pt.gz has 4" in refusal(field=fields)
    write("b.en", "one\ntwo\n")
    write("b.pt", b"um\n\xff\n")
    assert "b.pt:2:" in refusal(field=["en=b.en", "pt=b.pt"])
    assert read(field=["en=b.en", "pt=b.pt"], on_error="skip") == [("one", "um")]


def test_a_binary_file_object_is_a_pipe(vocab):
    assert tok.shard(io.BytesIO(LINES.encode()), vocab, out="shards").documents == 4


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
