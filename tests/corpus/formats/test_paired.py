import gzip

import pytest

from helpers.reading import refusal
from helpers.support import read, use_blocks_of, write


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


@pytest.mark.parametrize("block", [2, 1 << 20])
def test_a_lone_cr_ends_a_pair_only_in_a_file_with_no_lf(block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    write("a", "a1\ra2\nb\r\nc\n")
    write("b", "A\nB\nC1\rC2\n\n")
    write("mac", "x\ry\rz\r")
    assert read(field=["a=a", "b=b", "c=mac"]) == [
        ("a1\ra2", "A", "x"),
        ("b", "B", "y"),
        ("c", "C1\rC2", "z"),
    ]
    write("b", "A\nB\nC\nD1\rD2\n")
    assert "a has 3, b has 4" in refusal(field=["a=a", "b=b"])
