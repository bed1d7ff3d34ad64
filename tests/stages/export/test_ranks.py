"""`tok export --to tiktoken`, read back by tiktoken itself."""

import json
import os
import random

import pytest
import tiktoken
import tiktoken.load
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import tok
from helpers.families import DIGITS, LLAMA3, byte_level, nasty_texts, sequence, split
from helpers.support import oracle, run, run_json, stories, write

TEXTS = [*stories(300), *nasty_texts(random.Random(0), 600)]
UNSEEN = [*stories(50, "validation"), *nasty_texts(random.Random(1), 600)]


@pytest.fixture(autouse=True)
def _no_cache(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")


def encoding_of(result):
    ranks = tiktoken.load.load_tiktoken_bpe(*result["files"])
    return tiktoken.Encoding(
        "test", pat_str=result["pat_str"], mergeable_ranks=ranks, special_tokens=result["special_tokens"]
    )


def export(source, progress=None):
    return tok.export(source, to="tiktoken", out="ranks", force=True, progress=progress)


@pytest.fixture(scope="module")
def trained():
    """A tokenizer.json in GPT-2's manner, with its special token inside the model."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=700, initial_alphabet=alphabet, special_tokens=["<|end|>"], show_progress=False
    )
    tokenizer.train_from_iterator(TEXTS, trainer)
    return tokenizer.to_str()


@pytest.mark.parametrize("pattern", ["llama3", "gpt2", "qwen", "o200k"])
@pytest.mark.parametrize("size", [500, 2500])
def test_a_learned_vocabulary_gives_the_same_ids(pattern, size):
    vocab = tok.learn_vocab(TEXTS, size, model="bpe", pattern=pattern, extra_ids=1, out="v")
    theirs = encoding_of(export("v"))
    assert list(map(theirs.encode_ordinary, TEXTS + UNSEEN)) == vocab.encode(TEXTS + UNSEEN)
    assert (theirs.n_vocab, theirs.eot_token) == (size, vocab.eos_id)


def test_the_command():
    vocab = tok.learn_vocab(stories(100), 400, model="bpe", out="tok-out/vocab")
    result = run_json("export", "--to", "tiktoken", "-o", "out/mine")
    assert result["files"] == ["out/mine.tiktoken"]
    assert encoding_of(result).encode(UNSEEN[0]) == vocab.encode(UNSEEN[0])
    assert "--force" in run("export", "--to", "tiktoken", "-o", "out/mine.tiktoken", status=1).stderr
    assert "--eos" in run("export", "--to", "tiktoken", "-o", "other", "--eos", "a", status=2).stderr


def test_someone_elses_vocabulary_gives_the_same_ids(trained):
    spec = json.loads(trained)
    spec["model"]["merges"] = [" ".join(pair) for pair in spec["model"]["merges"]]
    spec["pre_tokenizer"] = sequence("pretokenizers", split(LLAMA3, "Removed", True), byte_level())
    spec["added_tokens"].append(spec["added_tokens"][0] | {"id": 700, "content": "<t>", "special": False})
    for source, warnings in ((trained, 0), (json.dumps(spec), 1)):
        events = []
        theirs = encoding_of(export(write("a.json", source), events.append))
        assert [theirs.encode(text, allowed_special={"<t>"}) for text in UNSEEN] == oracle(
            source.encode(), UNSEEN
        )
        assert (theirs.encode_single_token("<|end|>"), sum(event.kind == "warning" for event in events)) == (
            0,
            warnings,
        )


def without_the_byte_nul(spec):
    spec["model"]["vocab"]["zzzz"] = spec["model"]["vocab"].pop("Ā")


def with_runs_of_spaces(spec):
    for index, content in enumerate(("\t\t\t\t\t\t\t", "\t\t\t\t\t\t\t\t"), 700):
        spec["added_tokens"].append(
            spec["added_tokens"][0] | {"id": index, "content": content, "special": False}
        )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda spec: spec.update(normalizer={"type": "NFC"}), "normalizes text"),
        (lambda spec: spec.update(pre_tokenizer=byte_level(True, True)), "space before"),
        (lambda spec: spec.update(pre_tokenizer={"type": "Whitespace"}), "not plain bytes"),
        (
            lambda spec: spec.update(pre_tokenizer=sequence("pretokenizers", DIGITS, byte_level(True))),
            "one pattern",
        ),
        (
            lambda spec: spec.update(pre_tokenizer=sequence("pretokenizers", split("a+"), byte_level())),
            "cannot tell",
        ),
        (lambda spec: spec["model"]["merges"].reverse(), "order of its ids"),
        (lambda spec: spec["model"]["merges"].pop(), "order of its ids"),
        (lambda spec: spec["model"]["vocab"].update(zqxjzqxj=700), "no merge reaches its piece 'zqxjzqxj'"),
        (without_the_byte_nul, "1 of the 256 bytes"),
        (with_runs_of_spaces, "begins with another"),
    ],
)
def test_what_tiktoken_would_encode_otherwise_is_refused(trained, change, reason):
    change(spec := json.loads(trained))
    with pytest.raises(tok.TokError, match=reason):
        export(write("a.json", json.dumps(spec)))
    assert os.listdir() == ["a.json"]


def test_wordpiece_is_refused(vocab):
    with pytest.raises(tok.TokError, match="it is WordPiece"):
        export(vocab)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["openai-community/gpt2", "HuggingFaceTB/SmolLM3-3B"])
def test_a_published_vocabulary_gives_the_same_ids(model):
    assert list(map(encoding_of(export(model)).encode_ordinary, UNSEEN)) == oracle(
        tok.load_vocab(model).source, UNSEEN
    )
