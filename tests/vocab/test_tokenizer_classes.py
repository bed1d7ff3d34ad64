"""tok says where `AutoTokenizer` splits otherwise than tokenizer.json, and saves a folder in which it does not."""

import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

import tok
from helpers.support import jsonl, run, write
from tok.base.progress import Reporter
from tok.vocab.engines.patterns import PATTERNS
from tok.vocab.finding import note_other_splitting
from tok.vocab.foreign.tokenizer_classes import CLASSES, TYPES_THAT_RUN_THE_FILE

TEXTS = [
    "In  2024 it'S 1234567, (so) \n\n  7 caf\u0065\u0301 \u0915\u093f\u0924\u093e\u092c ",
    " a space first<s>and<s> a token",
    "the cat,\n\tthe  mat",
]
SPECIAL = ["<pad>", "</s>", "<unk>", "<s>"]
QWEN3_5 = PATTERNS["qwen"].regex.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False)
EACH_DIGIT = pre_tokenizers.Digits(individual_digits=True)
MARKED = normalizers.Replace(" ", "▁")


def by_pattern(regex):
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return [pre_tokenizers.Split(Regex(regex), "isolated"), as_bytes]


# The normalizers and the pre-tokenizers of published files, by the kind of their pieces.
SHAPES = {
    "bytes": {
        "gpt2": ([], [BYTES]),
        "prefixed": ([], [EACH_DIGIT, pre_tokenizers.ByteLevel(add_prefix_space=True)]),
        "smollm2": ([], [EACH_DIGIT, BYTES]),
        "pythia": ([normalizers.NFC()], [BYTES]),
        "cohere": ([normalizers.NFC()], [EACH_DIGIT, BYTES]),
        "llama3": ([], by_pattern(PATTERNS["llama3"].regex)),
        "qwen2": ([normalizers.NFC()], by_pattern(PATTERNS["qwen"].regex)),
        "qwen3.5": ([normalizers.NFC()], by_pattern(QWEN3_5)),
    },
    "marks": {
        "llama2": ([normalizers.Prepend("▁"), MARKED], []),
        "mistral": ([], [pre_tokenizers.Metaspace(prepend_scheme="first", split=False)]),
        "legacy": ([], [pre_tokenizers.Metaspace(prepend_scheme="always", split=False)]),
        "gemma": ([MARKED], []),
        "gemma3": ([MARKED], [pre_tokenizers.Split(" ", "merged_with_previous")]),
    },
    "unigram": {
        "t5": ([], [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
        "shortening": (
            [normalizers.Replace(Regex(" {2,}"), " ")],
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()],
        ),
        "flan-t5": ([normalizers.Replace(Regex(" {2,}"), " ")], [pre_tokenizers.Metaspace()]),
    },
}
KINDS = {"Llama": "marks", "Gemma": "marks", "T5": "unigram", "XLMRoberta": "unigram"}


@functools.cache
def pieces(kind):
    """A tokenizer whose pieces span every place in the texts, so that each split there changes the ids."""
    if kind == "unigram":
        letters = sorted({*"".join(TEXTS), "▁"})
        return Tokenizer(models.Unigram([(piece, -1.0) for piece in (*SPECIAL, *letters)], 2)).to_str()
    tokenizer = Tokenizer(models.BPE())
    whole = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = whole if kind == "bytes" else pre_tokenizers.Metaspace(split=False)
    alphabet = whole.alphabet() if kind == "bytes" else []
    trainer = trainers.BpeTrainer(special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False)
    pairs = [text[at : at + 2] for text in TEXTS for at in range(len(text))]
    tokenizer.train_from_iterator([*TEXTS, *pairs, *["12", "  ", " 2", " 7", "'S", "(s"] * 20], trainer)
    return tokenizer.to_str()


def model(shape, tokenizer_class, model_type=None, **settings):
    kind = next(kind for kind, shapes in SHAPES.items() if shape in shapes)
    tokenizer, (normalizing, splitting) = Tokenizer.from_str(pieces(kind)), SHAPES[kind][shape]
    tokenizer.normalizer = normalizers.Sequence(normalizing)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(splitting)
    tokenizer.add_special_tokens(SPECIAL)
    roles = dict(zip(("pad_token", "eos_token", "unk_token", "bos_token"), SPECIAL, strict=True))
    write("model/tokenizer.json", tokenizer.to_str())
    write(
        "model/tokenizer_config.json", json.dumps({"tokenizer_class": tokenizer_class, **roles, **settings})
    )
    if model_type:
        write("model/config.json", json.dumps({"model_type": model_type}))
    return "model"


def notes(name):
    events = []
    note_other_splitting(tok.load_vocab(name), Reporter(events.append))
    return events


@pytest.mark.parametrize("chat", [[], ["--chat"]])
def test_shard_says_it_once_and_not_as_a_warning(chat):
    turns = "{% for m in messages %}{{ m.role }}:{{ m.content }}</s>{% endfor %}"
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    write("a.jsonl", jsonl([{"messages": messages} if chat else "a"]))
    model("smollm2", "GPT2Tokenizer", "llama", chat_template=turns)
    said = " ".join(run("shard", "a.jsonl", "--vocab", "model", *chat).stderr.split())
    assert said.count("only tokenizer.json splits off each digit") == 1
    assert "PreTrainedTokenizerFast" in said and "warning" not in said.lower()


def test_nothing_is_said_where_they_agree_or_tok_cannot_tell():
    assert notes(model("smollm2", "GPT2TokenizerFast"))
    assert not notes(model("gpt2", "GPT2Tokenizer"))
    assert not notes(model("smollm2", "PreTrainedTokenizerFast"))
    assert not notes(model("smollm2", ["a list"]))
    assert not notes(model("smollm2", "GPT2Tokenizer", auto_map={}))
    assert not notes(model("llama3", "GPT2Tokenizer", "olmo2"))


def test_a_saved_folder_names_the_class_only_if_it_agrees():
    for shape, wanted in (("gpt2", "GPT2Tokenizer"), ("smollm2", "PreTrainedTokenizerFast")):
        tok.load_vocab(model(shape, "GPT2Tokenizer")).save("saved")
        assert json.loads(Path("saved/tokenizer_config.json").read_text())["tokenizer_class"] == wanted
        assert not notes("saved")


def test_transformers_is_not_imported_for_it():
    model("smollm2", "GPT2Tokenizer")
    code = "import sys, tok; tok.shard(['a'], 'model'); assert 'transformers' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def check_against_transformers(name):
    """The note is given exactly if the ids differ, and both of its remedies work. Return whether they differ."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    def ids_of(tokenizer):
        return tokenizer(TEXTS, add_special_tokens=False).input_ids

    vocab, theirs = tok.load_vocab(name, parse_special=True), AutoTokenizer.from_pretrained(name)
    differ = ids_of(theirs) != vocab.encode(TEXTS)
    assert bool(notes(name)) == differ
    vocab.save("saved")
    saved = AutoTokenizer.from_pretrained("saved")
    assert ids_of(saved) == vocab.encode(TEXTS)
    if differ:
        assert ids_of(PreTrainedTokenizerFast.from_pretrained(name)) == vocab.encode(TEXTS)
        assert saved.padding_side == theirs.padding_side
    return differ


@pytest.mark.slow
@pytest.mark.parametrize("name", CLASSES)
def test_the_table_is_what_transformers_does(name):
    settings = [{}, {"add_prefix_space": True}, {"add_prefix_space": False}, {"legacy": True}]
    shapes = SHAPES[KINDS.get(name.removesuffix("Tokenizer"), "bytes")]
    found = {check_against_transformers(model(shape, name, **one)) for shape in shapes for one in settings}
    assert found == {True, False}


@pytest.mark.slow
def test_the_classes_that_transformers_passes_over():
    assert not check_against_transformers(model("llama3", "LlamaTokenizerFast"))
    assert check_against_transformers(model("llama3", "GPT2Tokenizer", "llama"))
    for model_type in TYPES_THAT_RUN_THE_FILE:
        assert not check_against_transformers(model("llama3", "GPT2Tokenizer", model_type)), model_type


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "differ"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", True),
        ("google/flan-t5-small", True),
        ("HuggingFaceTB/SmolLM3-3B", False),
        ("openai-community/gpt2", False),
        ("FacebookAI/roberta-base", False),
        ("EleutherAI/pythia-70m", False),
        ("google-t5/t5-small", False),
        ("google-bert/bert-base-uncased", False),
    ],
)
def test_published_models(name, differ):
    assert check_against_transformers(name) == differ
