"""After a fix to a reader, a rerun reuses what reads as it did, and nothing else."""

import lzma

import pytest

import tok
from helpers.support import ids_in, write

STREAMS = [lzma.compress(b"one\n"), lzma.compress(b"two\n")]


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
    with pytest.raises(tok.TokError, match=r"(?s)bad\.xz has changed.*force=True"):
        tok.shard(bad, vocab, out="bad")
    tok.shard(bad, vocab, out="bad", force=True)
    assert ids_in("bad") == ids_in("good")
