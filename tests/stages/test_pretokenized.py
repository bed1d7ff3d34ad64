"""--pretokenized stops on ordinary text, and goes on with text that is pieces."""

import os
from pathlib import Path

import pytest

import tok
from helpers.reading import pipe
from helpers.support import ids_in, run, use_blocks_of, wordpiece, write

VOCAB = wordpiece(["the", "sail", "##or", "##s"])
REFUSAL = "already split into the vocabulary's pieces.*such as 'sailor'(?s:.*)--tags ner_tags"


def shard(corpus, vocab=VOCAB, **options):
    return tok.shard(corpus, vocab, out="shards", pretokenized=True, **options)


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2, "shard_size": 200}, {"part": "1/2"}])
def test_ordinary_text_stops_before_anything_is_written(options, monkeypatch):
    use_blocks_of(monkeypatch, 256)
    corpus = write("a.txt", "the sailor ## the\n" * 100 + "the sail ##or\n" * 100)
    with pytest.raises(tok.UsageError, match=REFUSAL):
        shard(corpus, **options)
    assert os.listdir() == ["a.txt"]


@pytest.mark.filterwarnings("ignore:.*unknown")
@pytest.mark.parametrize(
    ("vocab", "text"),
    [(VOCAB, "sailor sail ##or"), (VOCAB, "the " * 19 + "sailor"), (wordpiece(["the", "###"]), "the sailor")],
)
def test_it_goes_on_unless_all_three_signs_are_there(vocab, text):
    shard(iter([text]), vocab)
    assert ids_in("shards") == [[vocab.ids.get(word, vocab.unk_id) for word in text.split()]]


def test_just_over_the_share_stops_with_a_vocabulary_that_was_loaded_so():
    with pytest.raises(tok.UsageError, match=r"5\.3% of it would"):
        tok.shard(["the " * 18 + "sailor"], tok.load_vocab(VOCAB, pretokenized=True), out="shards")


def test_the_text_that_is_judged_is_of_the_chosen_split_and_of_every_field():
    write("c/train.txt", "sail ##or\n"), write("c/test.txt", "sailor\n")
    with pytest.raises(tok.UsageError, match=REFUSAL):
        shard(Path("c"), split="test")
    with pytest.raises(tok.UsageError, match=REFUSAL):
        shard([{"a": "sail ##or", "b": "sailor"}], field=["a", "b"])


def test_pipes_lose_nothing_by_the_look():
    shard(pipe("sail ##or\nthe\n"))
    assert ids_in("shards") == [[6, 7], [5]]
    ends = [os.pipe(), os.pipe()]
    for (_, end), text in zip(ends, (b"sail ##s\n", b"the\n"), strict=True):
        os.write(end, text), os.close(end)
    fields = [f"{name}=/dev/fd/{end}" for name, (end, _) in zip("ab", ends, strict=True)]
    tok.shard(vocab=VOCAB, out="pairs", field=fields, pretokenized=True)
    assert (ids_in("pairs", "a"), ids_in("pairs", "b")) == ([[6, 8]], [[5]])
    for end, _ in ends:
        os.close(end)


def test_encode_stops_before_it_prints():
    VOCAB.save("v")
    done = run("encode", "--vocab", "v", "--pretokenized", input="the sailor\n", status=2)
    assert (done.stdout, "--tags ner_tags" in done.stderr) == ("", True)
    assert run("encode", "--vocab", "v", "--pretokenized", input="the sail ##or\n").stdout == "5 6 7\n"
