"""A tokenizer of `transformers` serves as a vocabulary, and `Vocab.to_transformers` makes one."""

import copy
import json
from pathlib import Path

import pytest

import tok
from helpers.published import TEMPLATE, cyrillic, published
from helpers.support import contents, stories, wordpiece, write
from helpers.tiny_models import tiny_llama
from tok.vocab.model_inputs import takes_token_types

pytestmark = pytest.mark.slow
TEXTS = [*stories(5), "In 2024 the zork! met <new>,  É 中."]
MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "12 cats"}]
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def auto(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def ids_of(tokenizer, **options):
    return tokenizer(TEXTS, add_special_tokens=False, **options).input_ids


@pytest.mark.parametrize("name", ["google-bert/bert-base-cased", "google-t5/t5-small", SMOL])
def test_all_that_the_user_changed_arrives_in_the_shards(name):
    tokenizer = auto(name)
    tokenizer.add_tokens(["zork"])
    tokenizer.add_special_tokens({"extra_special_tokens": ["<new>"]}, replace_extra_special_tokens=False)
    tokenizer.pad_token, tokenizer.chat_template, tokenizer.padding_side = "<new>", TEMPLATE, "left"
    tok.shard(TEXTS, tokenizer, out="before", parse_special=True)
    tokenizer(TEXTS, truncation=True, max_length=5, padding="max_length")
    tok.shard(TEXTS, tokenizer, out="after", parse_special=True)
    assert contents("before") == contents("after")
    assert not any(b"huggingface" in data or b"is_local" in data for data in contents("after").values())

    vocab = tok.open("after").vocab
    assert (vocab.engine, vocab.pad_id) == ("native", len(tokenizer) - 1)
    assert vocab.encode(TEXTS) == ids_of(tokenizer)
    assert takes_token_types(vocab) == ("token_type_ids" in tokenizer("a"))
    vocab.save("saved")
    for other in (auto("saved"), vocab.to_transformers()):
        assert other(TEXTS, TEXTS[::-1], padding=True) == tokenizer(TEXTS, TEXTS[::-1], padding=True)
        assert (other.chat_template, other.model_max_length) == (TEMPLATE, tokenizer.model_max_length)


def test_what_cannot_be_read_is_refused_with_its_cause():
    from transformers import ByT5Tokenizer

    with pytest.raises(tok.UsageError, match="ByT5Tokenizer does not run on `tokenizers`"):
        tok.load_vocab(ByT5Tokenizer())
    tokenizer = wordpiece(["a"]).to_transformers()
    tokenizer.pad_token = "<fill>"
    with pytest.raises(tok.UsageError, match=r"pad_token .* is not one of its pieces"):
        tok.load_vocab(tokenizer)


@pytest.mark.parametrize(
    "name", ["distilbert/distilbert-base-uncased", "FacebookAI/roberta-base", "openai-community/gpt2"]
)
def test_a_published_vocabulary_gives_the_batches_of_its_own_tokenizer(name):
    vocab, theirs = tok.load_vocab(name), auto(name)
    theirs.pad_token = theirs.pad_token or theirs.eos_token
    ours, options = (
        vocab.to_transformers(),
        {"padding": True, "truncation": True, "return_offsets_mapping": True},
    )
    assert ours(TEXTS, TEXTS[::-1], **options) == theirs(TEXTS, TEXTS[::-1], **options)
    assert set(ours.all_special_ids) == set(theirs.all_special_ids)
    assert ours.special_tokens_map.items() >= theirs.special_tokens_map.items()
    assert tok.load_vocab(ours) == vocab
    vocab.save("saved")
    assert auto("saved")("a", "b") == theirs("a", "b")
    assert takes_token_types(vocab) == ("token_type_ids" in theirs("a"))


def test_it_keeps_toks_ids_where_the_models_class_does_not():
    vocab, theirs = tok.load_vocab(SMOL), auto(SMOL)
    ours, texts = vocab.to_transformers(), ["a  12 <|im_end|>"]
    spelled, matched = vocab.encode(texts), tok.load_vocab(vocab, parse_special=True).encode(texts)
    assert ours(texts, split_special_tokens=True).input_ids == spelled != matched
    assert ours(texts).input_ids == matched != theirs(texts).input_ids
    assert ours.apply_chat_template(MESSAGES) == theirs.apply_chat_template(MESSAGES)


@pytest.mark.parametrize(
    ("options", "single", "pair"),
    [
        ({}, "[CLS] a [SEP]", "[CLS] a [SEP] b [SEP]"),
        ({"model": "bpe", "eos": "[SEP]"}, "a", "a [SEP] b [SEP]"),
        ({"model": "bpe", "bos": "[CLS]", "eos": "[SEP]"}, "[CLS] a", "[CLS] a [SEP] b [SEP]"),
    ],
)
def test_a_learned_vocabulary_frames_pairs_as_bert_does(options, single, pair):
    vocab = tok.learn_vocab(stories(20), 300, out="vocab", extra_ids=2, **options)
    for tokenizer in (auto("vocab"), vocab.to_transformers()):
        found = tokenizer("a", "b", return_token_type_ids=True)
        assert (tokenizer("a").tokens(), found.tokens()) == (single.split(), pair.split())
        assert found.token_type_ids == [0] * (len(pair.split()) - 2) + [1, 1]
        assert ("token_type_ids" in tokenizer("a")) == ("model" not in options)
        again = tok.load_vocab(copy.deepcopy(tokenizer))
        assert (again.encode(TEXTS), again.roles) == (vocab.encode(TEXTS), vocab.roles)


def test_a_bare_vocab_txt_gives_what_berts_tokenizer_gives():
    from transformers import BertTokenizer

    write("bare/vocab.txt", "\n".join(wordpiece("ab").pieces))
    tok.load_vocab("bare/vocab.txt").save("saved")
    assert auto("saved")("a", "b") == BertTokenizer.from_pretrained("bare")("a", "b")


def test_named_roles_and_templates_arrive_and_change_no_id():
    folder = published("gpt2")
    write(f"{folder}/additional_chat_templates/tool_use.jinja", "tools")
    vocab = tok.load_vocab(folder, pad="!", bos="<café>")
    tokenizer = vocab.to_transformers()
    assert ids_of(tokenizer) == vocab.encode(TEXTS)
    assert tokenizer(["a", ""], padding=True).input_ids[1] == [vocab.bos_id, vocab.eos_id, vocab.pad_id]
    assert tokenizer.chat_template == {"default": TEMPLATE, "tool_use": "tools"}
    tokenizer.add_tokens(["zork"])
    again = tok.load_vocab(tokenizer)
    assert (again.roles, again.encode("zork")) == (vocab.roles, [len(vocab)])
    assert again.to_transformers().chat_template == tokenizer.chat_template


def test_a_model_is_adapted_by_a_tokenizer_and_generates_with_it():
    import jax.numpy as jnp

    old = auto(published("gpt2"))
    vocab = tok.learn_vocab(cyrillic(50), extend=old, add=10, out="vocab")
    assert json.loads(Path("vocab/old_ids.json").read_text())["old_name"] == "the old vocabulary"
    for tokenizer in (auto("vocab"), vocab.to_transformers()):
        model = tiny_llama(len(old))
        tok.adapt_model(model, tokenizer)
        assert model.config.vocab_size == len(vocab)
    ids = model.generate(**tokenizer(["a", "b c"], padding=True, return_tensors="pt"), max_new_tokens=3)
    assert vocab.decode(ids) == vocab.decode(jnp.array(ids.tolist())) == vocab.decode(list(ids))
    assert [text[:4] for text in vocab.decode(ids)] == ["<s>a", "<s>b"]
    with pytest.raises(tok.TokError, match="resize_token_embeddings"):
        tok.adapt_model(tiny_llama(len(old)), old)
