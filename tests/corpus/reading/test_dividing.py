import gzip

import pytest

import tok
from helpers.support import ids_in, jsonl, read, use_blocks_of, write

NUMBERS = [str(n) for n in range(999)]


def test_terms_are_joined_in_order_with_their_overlaps():
    write("c/train.txt", "\n".join(NUMBERS))
    write("c/test.txt", "x\ny\n")
    assert read("c", split="test + train[:2]+train[1:3]") == ["x", "y", "0", "1", "1", "2"]
    assert read("c", split="all") == [*NUMBERS, "x", "y"]
    with pytest.raises(tok.TokError, match="only train, test"):
        read("c", split="validation")
    with pytest.raises(tok.TokError, match="empty: test has 2 documents"):
        read("c", split="test[:1%]")


def test_a_sample_is_the_same_for_every_spelling_and_nested(monkeypatch, vocab):
    use_blocks_of(monkeypatch, 100)
    one = write("one.jsonl", jsonl(NUMBERS))
    for index, part in enumerate((NUMBERS[:7], NUMBERS[7:500], NUMBERS[500:])):
        write(f"many/{index}.txt.gz", gzip.compress("\n\n".join(part).encode()))
    sample = read(one, fraction=0.2)
    assert 150 < len(sample) < 250
    with one.open("rb") as pipe:
        assert sample == read("many", fraction=0.2, workers=1) == read(pipe, fraction=0.2)
    assert sample == read(write("a.csv", "\n".join(["text", *NUMBERS])), fraction=0.2)
    assert set(read(one, fraction=0.05)) < set(sample) != set(read(one, fraction=0.2, seed=1))
    inside = [text for text in sample if int(text) >= 500]
    assert read("many", split="train[50%:]", fraction=0.2) == inside
    tok.shard(one, vocab, out="shards", split="train[50%:]", fraction=0.2, shard_size=2000)
    assert ids_in("shards") == tok.load_vocab(vocab).encode(inside)
    assert tok.open("shards").locate(3) == ("one.jsonl", int(inside[3]) + 1)


def test_a_bad_record_keeps_its_number_and_is_not_parsed_outside_the_slice():
    path = write("a.jsonl", jsonl("ab") + "{broken\n" + jsonl("cd"))
    assert read(path, split="train[3:]") == ["c", "d"]
    assert read(path, split="train[1:4]", on_error="skip") == ["b", "c"]


def test_a_pipe_takes_counts_but_not_percentages():
    with write("a", "a\nb\nc\n").open("rb") as pipe:
        with pytest.raises(tok.UsageError, match="--fraction"):
            read(pipe, split="train[:1%]")
        assert read(pipe, split="train[1:2]") == ["b"]


def test_counts_are_cached_until_the_file_changes(monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", -1)

    def counts_again():
        events = []
        learned = tok.learn_vocab(path, 50, split="train[:10%]", out="vocab", progress=events.append)
        return learned.report.documents, any(event.text == "counting" for event in events)

    path = write("a.txt", "\n".join(NUMBERS))
    assert [counts_again(), counts_again()] == [(100, True), (100, False)]
    write(path, "\n".join(NUMBERS[:500]))
    assert counts_again() == (50, True)
