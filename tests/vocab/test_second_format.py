"""A tokenizer.json that `tokenizers` 1.0 wrote gives the ids of the file that it had read."""

import json

import pytest
from tokenizers import Tokenizer

import tok
from helpers.families import GPT2, LLAMA3, byte_level, metaspace, sequence, split
from helpers.published import trained
from helpers.support import oracle, stories, write

TEXTS = [*stories(5), " In  2024,\n<café> it's"]
AT_MARKS = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}


def by_pattern(regex):
    return {"type": "Split", "pattern": {"Regex": {"pattern": regex, "syntax": "fancy_regex"}}}


def marks(scheme, spaces="only_space"):
    return {"type": "Metaspace", "replacement": "▁", "prepend": scheme, "whitespace_match": spaces}


def second_format(shape, piece_normalizer, pre_tokenizer):
    whole = json.loads(trained(shape))
    start, end = ([token["id"]] for token in whole["added_tokens"][-3:-1])
    single = [{"ids": start}, {"seq": "A"}, {"ids": end}]
    pair = [*single, {"seq": "B", "type_id": 1}, {"ids": end * 2, "type_id": 1}]
    whole |= {
        "version": "2.0",
        "added_tokens": [token | {"id": 0, "control": False} for token in whole["added_tokens"]],
        "piece_normalizer": piece_normalizer,
        "pre_tokenizer": pre_tokenizer,
        "post_processor": {"type": "TemplateProcessing", "single": single, "pair": pair},
    }
    if shape == "gpt2":
        whole["model"]["byte_level"], whole["decoder"] = True, {"type": "ByteLevel"}
    write("new.json", json.dumps(whole))
    return "new.json"


@pytest.mark.parametrize(
    ("shape", "older", "piece_normalizer", "newer"),
    [
        ("gpt2", [byte_level(True)], None, by_pattern(GPT2)),
        ("gpt2", [byte_level(True, True)], {"type": "PrefixSpace"}, by_pattern(GPT2)),
        ("gpt2", [split(LLAMA3), byte_level()], None, sequence("pretokenizers", by_pattern(LLAMA3))),
        ("mistral", [metaspace("first", False)], marks("first"), None),
        ("mistral", [{"type": "WhitespaceSplit"}, metaspace()], marks("always", "any_unicode"), AT_MARKS),
    ],
)
def test_ids_and_frames(shape, older, piece_normalizer, newer):
    source = json.dumps(json.loads(trained(shape)) | {"pre_tokenizer": sequence("pretokenizers", *older)})
    vocab = tok.load_vocab(second_format(shape, piece_normalizer, newer))
    assert (vocab.engine, vocab.encode(TEXTS)) == ("native", oracle(source.encode(), TEXTS))
    pair = Tokenizer.from_str(vocab.source.decode()).encode("", "")
    assert (pair.ids, pair.type_ids) == ([vocab.bos_id, *[vocab.eos_id] * 3], [0, 0, 1, 1])


def test_steps_that_the_older_file_cannot_hold_are_refused():
    with pytest.raises(tok.TokError, match="piece normalizer"):
        tok.load_vocab(second_format("mistral", marks("first", "any_unicode"), None))
