import io
import json

import pytest

import tok
from helpers.reading import LINES, refusal
from helpers.support import read, write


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


def test_a_binary_file_object_is_a_pipe(vocab):
    assert tok.shard(io.BytesIO(LINES.encode()), vocab, out="shards").documents == 4
