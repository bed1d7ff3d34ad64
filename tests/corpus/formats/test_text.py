import gzip
import json

import pytest

from helpers.reading import LINES, TEXTS, pipe, refusal
from helpers.support import jsonl, read, use_blocks_of, write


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
    assert read(path, docs="file") == [path.read_bytes().decode()]


def test_undecodable_bytes_name_their_line():
    assert "a.txt:3: the text is not valid UTF-8 (byte 0xe9" in refusal(write("a.txt", b"a\n\ncaf\xe9\n"))
    assert "a.txt:2: the text is not valid CP1252" in refusal(write("a.txt", b"a\n\x81\n"), encoding="cp1252")


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.txt.gz"])
@pytest.mark.parametrize("block", [64, 1 << 20])
def test_the_limit_on_a_document(name, block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    texts = ["small", "x" * 5000, "small"]
    data = (jsonl(texts) if "json" in name else "\n".join(texts)).encode()
    path = write(name, gzip.compress(data) if "gz" in name else data)
    assert f"{name}:2: a document is larger than the limit of 1 kB" in refusal(path, max_document_size="1kB")
    assert read(path, max_document_size="6kB") == texts


@pytest.mark.parametrize("block", [5, 1 << 20])
def test_marks_that_cat_leaves_between_files(block, monkeypatch):
    use_blocks_of(monkeypatch, block)
    for name, text in (("a.txt", LINES), ("a.jsonl", jsonl(TEXTS))):
        assert read(write(name, f"\ufeff{text}\ufeff\n\ufeff{text}")) == TEXTS * 2
    assert read(write("a.txt", "a\n\n\ufeffb\ufeffc"), docs="paragraph") == ["a", "b\ufeffc"]


def test_code_is_read_whole_whatever_it_opens_with():
    files = {
        "c/a.py": '"A docstring"\r\n\r\n',
        "c/b.ipynb": '{\n "cells": []\n}\n',
        "c/c.py": "\n",
        "c/d": "\n x\n",
    }
    for name, text in files.items():
        write(name, text)
    write("c/e.png", b"\x89PNG\0\0\0\0")
    assert "c/e.png:1: the file has NUL bytes" in refusal("c", docs="file")
    assert read("c", docs="file", on_error="skip") == [text for text in files.values() if text.strip()]
