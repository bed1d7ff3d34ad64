"""A rerun reuses what the first release read rightly, and nothing that it misread."""

import json
import lzma
from pathlib import Path

import pytest

import tok
from helpers.support import ids_in, write

PAIRED = {"field": ["a=a", "b=b"]}
STREAMS = [lzma.compress(b"one\n"), lzma.compress(b"two\n")]
# The files, the options, whether they read as they did, and the fingerprint that tok 0.1 stored for them.
CASES = [
    ({"a.txt": "one\r\n\ntwo\rthree"}, {}, True, "c95b9a575acdb2d7"),
    ({"a.txt": "one\r\ntwo\n\nthree\n"}, {"docs": "paragraph"}, True, "9316bcd170f64d92"),
    ({"a.txt": "one\ntwo"}, {"docs": "file"}, True, "d3eb2dcd372ec16f"),
    ({"a.jsonl": '\ufeff{"body": "one two"}\n'}, {}, True, "d3d339374e3059f2"),
    ({"a.json": '[\r\n{"text": "one"},\r\n"two"]'}, {}, True, "32a7551541e57b96"),
    ({"a.csv": 'Title\r\n\r\nid;text\r\n1;"one\ntwo"\r\n2;three'}, {}, True, "9e6626ac99efe18e"),
    ({"a.xz": b"".join(STREAMS)}, {}, True, "a325927976fafe61"),
    ({"a": "one\r\ntwo\r\n", "b": "un\ndeux"}, PAIRED, True, "44c743a751063a15"),
    ({"a.txt": "one\ntwo\n"}, {"docs": "file"}, False, "a325927976fafe61"),
    ({"a.txt": "\none"}, {"docs": "file"}, False, "28ebe2bc9837bb22"),
    ({"a.txt": "one\r\ntwo"}, {"docs": "file"}, False, "d3eb2dcd372ec16f"),
    ({"a.txt": "one\n\ufefftwo\n"}, {}, False, "d74fdbff951507e2"),
    ({"a.jsonl": '"one"\n\ufeff"two"\n'}, {"on_error": "skip"}, False, "0347a73c369711c9"),
    ({"a.csv": 'id,text\n1,"one\rtwo"\n'}, {}, False, "dea32f280bbb9285"),
    ({"a.csv": "id,body\n1,one\n2,text\n3,two\n"}, {}, False, "aa8fe9486523a773"),
    ({"a.csv": "id,text\n1,one\nid,text\n2,two\n"}, {}, False, "79ad05036f7f934d"),
    ({"a.xz": bytes(4).join(STREAMS)}, {}, False, "ab7432c0fc37423b"),
    ({"a": "one\rtwo\nthree\n", "b": "un\ndeux\rtrois\n"}, PAIRED, False, "21816403d40f1255"),
]


def fingerprint(files, options, vocab):
    paths = [write(name, data) for name, data in files.items()]
    tok.shard(None if options is PAIRED else paths, vocab, out="shards", force=True, **options)
    (shard,) = json.loads(Path("shards/manifest.json").read_text())["shards"]
    return shard["stretches"][0][-1]


@pytest.mark.parametrize(("files", "options", "reads_the_same", "released"), CASES)
def test_fingerprints_change_with_what_is_read_and_only_then(files, options, reads_the_same, released, vocab):
    assert (fingerprint(files, options, vocab) == released) == reads_the_same


def first_stream_only(stream, codec):
    return lzma.LZMAFile(stream)  # if padding follows it


def test_an_untouched_file_is_not_taken_on_trust_from_an_older_reader(vocab, monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", -1)
    good, bad = write("good.xz", b"".join(STREAMS)), write("bad.xz", bytes(4).join(STREAMS))
    with monkeypatch.context() as older:
        older.setattr("tok.corpus.reading.jobs.READERS_REVISION", 1)
        older.setattr("tok.corpus.sources.compression.decompressed", first_stream_only)
        assert [tok.shard(path, vocab, out=path.stem).documents for path in (good, bad)] == [2, 1]
    assert tok.shard(good, vocab, out="good").shards_reused == 1
    with pytest.raises(tok.TokError, match=r"(?s)bad\.xz .* an older tok misread it.*force=True"):
        tok.shard(bad, vocab, out="bad")
    tok.shard(bad, vocab, out="bad", force=True)
    assert ids_in("bad") == ids_in("good")
