"""A tokenizer of `tokenizers` serves wherever a vocabulary does."""

import json
import sys
import types
from pathlib import Path

import pytest
from tokenizers import Tokenizer, implementations, pre_tokenizers

import tok
from helpers.published import cyrillic, trained
from helpers.support import contents, ids_in, jsonl, stories, wordpiece, write

TEXTS = [*stories(5), "The zork <new> met <café>."]


def with_added(shape="bert"):
    tokenizer = Tokenizer.from_str(trained(shape))
    tokenizer.no_padding()
    tokenizer.add_tokens(["zork"])
    tokenizer.add_special_tokens(["<new>"])
    return tokenizer


def ids_of(tokenizer):
    return [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS]


@pytest.mark.parametrize("shape", ["bert", "gpt2", "mistral"])
def test_the_ids_are_the_objects(shape):
    tokenizer = with_added(shape)
    vocab = tok.load_vocab(tokenizer, parse_special=True, pad="<new>")
    assert vocab.encode(TEXTS) == ids_of(tokenizer)
    assert (vocab.engine, vocab.roles["bos"], vocab.pad_id) == ("native", "<s>", len(vocab) - 1)
    assert vocab.pad_id not in tok.load_vocab(tokenizer).encode("<new>")


@pytest.mark.parametrize("kind", ["BertWordPieceTokenizer", "ByteLevelBPETokenizer"])
def test_so_are_those_of_the_ready_made_classes(kind):
    tokenizer = getattr(implementations, kind)()
    tokenizer.train_from_iterator(TEXTS, vocab_size=300, show_progress=False)
    tokenizer.add_tokens(["zork"])
    assert tok.load_vocab(tokenizer).encode(TEXTS) == ids_of(tokenizer)


def test_truncation_and_padding_change_nothing_and_stay_on():
    tokenizer = with_added()
    tok.shard(TEXTS, tokenizer, out="plain")
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=9, pad_token="<new>")
    tok.shard(TEXTS, tokenizer, out="cut")
    assert contents("cut") == contents("plain")
    assert len(tokenizer.encode("a").ids) == 9


def test_a_rerun_knows_the_object_by_its_content():
    write("a.jsonl", jsonl(TEXTS))
    tok.shard("a.jsonl", with_added(), out="shards")
    assert tok.shard("a.jsonl", with_added(), out="shards").shards_reused == 1
    origin = json.loads(Path("shards/.tok/origin.json").read_text())
    assert not {"arguments_given", "vocabs"} & origin.keys()
    changed = with_added()
    changed.add_tokens(["met"])
    with pytest.raises(tok.TokError, match="another vocabulary"):
        tok.shard("a.jsonl", changed, out="shards")
    with pytest.raises(tok.UsageError, match="no input was given"):
        tok.shard(None, changed)


def test_every_function_takes_one():
    objects = {"a": with_added(), "b": with_added("gpt2")}
    records = [{"a": text, "b": text} for text in TEXTS]
    tok.shard(records, objects, field=["a", "b"], out="shards", parse_special=True)
    assert [ids_in("shards", field) for field in objects] == list(map(ids_of, objects.values()))
    write("ids.jsonl", jsonl([{"input_ids": [30, 40]}]))
    tok.import_ids("ids.jsonl", objects["a"], from_="ids", out="imported")
    assert tok.load_vocab("imported") == tok.load_vocab(objects["a"])
    for given, count in ((objects["a"], 1), (objects, 2), (list(objects.values()), 2)):
        assert len(tok.compare(given, text="a zork").results) == count
    for change in ({"extend": objects["b"], "add": 10}, {"prune": objects["b"], "size": 400}):
        vocab = tok.learn_vocab(cyrillic(50), **change)
        assert len(vocab) == change.get("size", objects["b"].get_vocab_size() + 10)
        assert "<new>" in vocab.ids


def test_its_shards_mix_with_those_of_the_older_file_that_it_was_loaded_from():
    whole = json.loads(trained("gpt2"))
    del whole["pre_tokenizer"]["pretokenizers"][0]["use_regex"]
    write("old.json", json.dumps(whole))
    tokenizer = Tokenizer.from_file("old.json")
    tokenizer.add_tokens(["zork"])
    folders = [tok.shard(TEXTS, "old.json", out="old").out, tok.shard(TEXTS, tokenizer, out="new").out]
    assert "zork" in tok.load_vocab(tok.pack(folders, 32).out).ids


def test_what_cannot_be_read_is_refused_with_its_cause():
    in_python, renumbered = with_added(), Tokenizer.from_str(trained("bert"))
    in_python.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(object())
    renumbered.model = Tokenizer.from_str(trained("mistral")).model
    for given, cause in (
        (in_python, "written in Python"),
        (renumbered, "would lose on being saved"),
        (types.SimpleNamespace(tokenizer=renumbered), "Give its `.tokenizer`"),
        (None, "cannot be a NoneType"),
        (Tokenizer, "cannot be a type"),
    ):
        with pytest.raises(tok.UsageError, match=cause):
            tok.load_vocab(given)


def test_only_to_transformers_needs_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert len(tok.load_vocab(with_added())) > 0
    with pytest.raises(tok.TokError, match="pip install transformers"):
        wordpiece(["a"]).to_transformers()
