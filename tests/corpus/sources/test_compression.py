import gzip
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.reading import COMPRESSORS, LINES, TEXTS, pipe, refusal
from helpers.support import jsonl, read, write
from tok.corpus.sources.source import Source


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


def test_padding_between_xz_streams():
    first, second = (COMPRESSORS["xz"](text) for text in (b"a\n", b"b\n"))
    for padding in (4, 1 << 19):
        assert read(write("a.xz", first + bytes(padding) + second + bytes(8))) == ["a", "b"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damage_to_a_later_stream_is_an_error(suffix):
    first, second = (COMPRESSORS[suffix](text) for text in (b"a\n", b"b\n"))
    flipped = bytes([second[0] ^ 1]) + second[1:]
    for rest in (flipped, second[:-3], second[:2], b"plain text\n"):
        assert "cut short or damaged" in refusal(write(f"a.{suffix}", first + rest), on_error="skip")


def test_zstd_that_opens_with_a_skippable_frame():
    frame = COMPRESSORS["zst"](b"a\n")
    as_pzstd_writes = b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame
    assert read(pipe(as_pzstd_writes * 2)) == ["a", "a"]


def test_text_that_opens_like_bz2():
    assert read(write("a.txt", "BZh9 is a code\n")) == read(pipe("BZh9 is a code\n")) == ["BZh9 is a code"]


def test_a_pipe_that_gives_a_byte_at_a_time():
    class Slow(io.BytesIO):
        def read1(self, size=-1):
            return super().read1(1)

    for compress in (*COMPRESSORS.values(), bytes):
        with Source("", "pipe", stream=Slow(compress(b"a b\nc\n"))).open() as stream:
            assert stream.read() == b"a b\nc\n"


def test_the_long_suffixes():
    table = pa.table({"text": TEXTS})
    pq.write_table(table, "inner.parquet.gzip", compression="gzip")
    pq.write_table(table, "a.parquet.snappy")
    with open("a.parquet.snappy", "rb") as file:
        write("outer.parquet.gzip", gzip.compress(file.read()))
    for name in ("inner.parquet.gzip", "outer.parquet.gzip", "a.parquet.snappy"):
        assert read(name) == TEXTS
    assert read(write("a.csv.gzip", gzip.compress(b"n,text\n1,a\n"))) == ["a"]
