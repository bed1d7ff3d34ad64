import pytest

import tok
from helpers.support import write
from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import open_corpus


def splits_of(*names, split=None, **options):
    for name in names:
        write(f"train_data/{name}", "text\n")
    corpus = open_corpus("train_data", CorpusOptions(**options), split, Reporter())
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
