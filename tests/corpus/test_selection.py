import gzip
import os

import pytest

import tok
from support import ids_in, jsonl, read, use_blocks_of, write
from tok.base.progress import Reporter
from tok.corpus.discovery import Paths
from tok.corpus.slices import parse_terms
from tok.corpus.splits import open_corpus

NUMBERS = [str(n) for n in range(999)]


@pytest.mark.parametrize(
    ("spec", "total", "expected"),
    [
        ("train[:1%]", 51_785, (0, 518)),
        ("train[:1%]", 50, (0, 0)),
        ("train[:1%]", 150, (0, 2)),
        ("train[:1%]", 250, (0, 2)),
        ("train[10:20]", 999, (10, 20)),
        ("train[-5%:]", 999, (949, 999)),
        ("train[50%:52%]", 999, (500, 519)),
        ("train[52%:54%]", 999, (519, 539)),
        ("train[50%:52%](pct1_dropremainder)", 999, (450, 468)),
        ("train[:100%](pct1_dropremainder)", 999, (0, 900)),
        ("train[-5%:](pct1_dropremainder)", 999, (954, 999)),
        ("train[:2_000]", 999, (0, 999)),
        ("train[-2000:]", 999, (0, 999)),
        ("train[:]", 999, (0, 999)),
        ("train[:0.5%]", 999, (0, 5)),
        ("train[10:20%]", 1000, (100, 200)),
        ("train[-1%:]", 30, (0, 30)),
        ("train[:90%]", 25, (0, 22)),
        ("train[:-10%]", 25, (0, 23)),
    ],
)
def test_worked_examples(spec, total, expected):
    (term,) = parse_terms(spec, ["train"])
    assert term.resolve(total) == expected


@pytest.mark.parametrize(
    "spec",
    [
        "train[5]",
        "train[:101%]",
        "train[20:10]",
        "train[-1:5]",
        "train[:4shard]",
        "all[:1%]",
        "train[:1.5]",
        "train+",
    ],
)
def test_what_is_not_a_slice(spec):
    with pytest.raises(tok.UsageError):
        parse_terms(spec, ["train"])[0].resolve(999)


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
    monkeypatch.setattr("tok.corpus.sources.CLOCK_TICK_SECONDS", -1)

    def counts_again():
        events = []
        learned = tok.learn_vocab(path, 50, split="train[:10%]", out="vocab", progress=events.append)
        return learned.report.documents, any(event.text == "counting" for event in events)

    path = write("a.txt", "\n".join(NUMBERS))
    assert [counts_again(), counts_again()] == [(100, True), (100, False)]
    write(path, "\n".join(NUMBERS[:500]))
    assert counts_again() == (50, True)


def splits_of(*names, split=None, **options):
    for name in names:
        write(f"train_data/{name}", "text\n")
    corpus = open_corpus("train_data", options, split, Reporter())
    return {split: [source.name for source in sources] for split, sources in corpus.splits.items()}


def test_names_decide_the_splits():
    assert splits_of(
        "my_Train0.txt", "wiki.valid.tokens", "eval/x.txt", "dev-00.jsonl", "README.md", ".hidden/a.txt"
    ) == {
        "train": ["my_Train0.txt"],
        "validation": ["dev-00.jsonl", "wiki.valid.tokens"],
        "test": ["eval/x.txt"],
    }


def test_names_with_no_keyword_are_all_train():
    assert splits_of("pretrain.txt", "contest.txt", "b/trainset.txt") == {
        "train": ["b/trainset.txt", "contest.txt", "pretrain.txt"]
    }


def test_a_lone_file_is_train():
    assert splits_of("test.txt") == {"train": ["test.txt"]}


@pytest.mark.parametrize("other", ["notes.txt", "train_test.txt"])
def test_anything_between_is_an_error(other):
    with pytest.raises(tok.TokError, match=f"(?s){other}.*--validation.*--split all"):
        splits_of("train.txt", other)
    assert len(splits_of(split="all")["train"]) == 2


def test_flags_override_names():
    found = splits_of("test.txt", "x.txt", validation=write("held.txt", "a"))
    assert found == {"train": ["train_data/test.txt", "train_data/x.txt"], "validation": ["held.txt"]}


def test_folders_globs_and_what_is_left_out():
    for name in ("c/b.txt", "c/a/z.txt", "c/README.md", "c/.DS_Store"):
        write(name, name)
    os.symlink("..", "c/a/loop")
    tok.learn_vocab("c", 40, out="c/out/vocab")
    notes = []
    open_corpus(Paths(["c"]), {}, None, Reporter(notes.append))
    assert all(name in notes[0].text for name in ("README.md", ".DS_Store", "c/out/vocab"))
    assert read("c") == ["c/a/z.txt", "c/b.txt"]
    assert read("c/b.txt", "c/a/*.txt") == ["c/b.txt", "c/a/z.txt"]
    for missing in ("nothing.txt", "c/*.jsonl"):
        with pytest.raises(tok.TokError, match=r"(?i)no such file"):
            read(missing)
