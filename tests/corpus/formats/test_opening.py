import pytest

from helpers.reading import pipe, read_aloud, refusal
from helpers.support import jsonl, read, write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", '{"text": "a"}\n'),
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


def test_a_pipe_that_opens_with_a_json_string():
    assert read_aloud(pipe('"Hello"\nshe said.\n')) == (['"Hello"', "she said."], "")
    documents, said = read_aloud(pipe('"a\\nb"\n"c"\n'))
    assert (documents, "--format text keeps the quotes" in said) == (["a\nb", "c"], True)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", "a b\n"), ("a", "привет мир\n"), ("a.jsonl", jsonl("a")), ("a.csv", "text\na\n")],
)
def test_utf_16_with_no_mark_names_the_flag(name, text, encoding):
    path = write(name, text.encode(encoding))
    assert "utf-16-le" in refusal(path, on_error="skip")
    assert read(path, encoding=encoding) == read(write(f"clean/{name}", text))


def test_a_stray_nul_is_text():
    assert read(write("a.txt", "a\0b\n")) == ["a\0b"]


@pytest.mark.parametrize(
    ("name", "data", "advice"),
    [
        ("a.xlsx", b"PK\x03\x04\x14\0", "CSV"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1", "CSV"),
        ("a.bin", b"\x81\x02\xc5\x11", "not token ids"),
        ("a.npy", b"\x93NUMPY\x01\0", "not token ids"),
        ("a.data", b"PAR1\x15\0", "--format parquet"),
    ],
)
def test_binary_files_get_advice_that_can_work(name, data, advice):
    message = refusal(write(name, data), on_error="skip")
    assert (advice in message, "--encoding" in message) == (True, False)
