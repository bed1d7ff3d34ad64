"""tok knows which vocabularies give token_type_ids, and its folders give them in `transformers` too."""

import json

import pytest

import tok
from helpers.support import contents, stories, write
from tok.vocab.foreign.tokenizer_classes import CLASSES_WITH_TYPES
from tok.vocab.model_inputs import takes_token_types

PIECES = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n"


def bert(**settings):
    write("model/vocab.txt", PIECES)
    write("model/tokenizer_config.json", json.dumps(settings))
    return "model"


def copies(vocab):
    """Return the vocabulary, and what is read of it from shards and from a saved folder."""
    tok.shard(["a b"], vocab, out="shards")
    vocab.save("saved")
    return [vocab, tok.open("shards").vocab, tok.load_vocab("saved")]


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, True),
        ({"tokenizer_class": "BertTokenizerFast"}, True),
        ({"tokenizer_class": "DistilBertTokenizer"}, False),
        ({"tokenizer_class": "PreTrainedTokenizerFast", "model_max_length": 8}, False),
        ({"model_input_names": ["input_ids"]}, False),
    ],
)
def test_the_side_files_decide_in_every_copy(settings, wanted):
    assert [takes_token_types(vocab) for vocab in copies(tok.load_vocab(bert(**settings)))] == [wanted] * 3


@pytest.mark.parametrize("model", ["wordpiece", "bpe"])
def test_a_learned_wordpiece_takes_them(model):
    vocab = tok.learn_vocab(stories(20), model=model, size=300)
    assert [takes_token_types(copy) for copy in copies(vocab)] == [model == "wordpiece"] * 3


def test_a_folder_whose_config_lists_no_inputs_opens_as_the_same_vocabulary(monkeypatch):
    vocab = tok.learn_vocab(stories(20), size=300)
    with monkeypatch.context() as patch:
        patch.setattr("tok.vocab.folder.gives_token_types", lambda file, settings: False)
        vocab.save("without")
    vocab.save("with")
    assert contents("without") != contents("with")
    assert tok.load_vocab("without") == tok.load_vocab("with") == vocab


@pytest.mark.slow
def test_the_table_is_what_transformers_does():
    import transformers
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    names = {name.removesuffix("Tokenizer") for name in dir(transformers) if name.endswith("Tokenizer")}
    found = set()
    for name in {*names, *CLASSES_WITH_TYPES}:
        kind = tokenizer_class_from_name(f"{name}Tokenizer")
        is_installed = not getattr(kind, "is_dummy", False)
        if is_installed and "token_type_ids" in getattr(kind, "model_input_names", ()):
            found.add(name)
    assert found == set(CLASSES_WITH_TYPES)
