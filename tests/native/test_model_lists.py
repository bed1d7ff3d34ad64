"""Reading a tokenizer.json with the core passing over its model's lists, against msgspec reading all of it."""

import json
import random

import msgspec
import pytest

from tok import _native
from tok.vocab.files.tokenizer_json import TokenizerJson, parse_tokenizer_json

BPE = {"vocab": {"a": 0, '"\\\n': 10, "é😀" * 9: 2}, "dropout": None, "merges": [["a", "é"], "a a"]}
UNIGRAM = {"type": "Unigram", "vocab": [["a", -1.5e-9], ["▁", 0.0]], "byte_fallback": False}
USUAL = [
    json.dumps({"decoder": {"vocab": [True, {}]}, "model": model, "last": []}, **style).encode()
    for model in (BPE, UNIGRAM)
    for style in ({"indent": 9}, {"ensure_ascii": False, "separators": (",", ":")})
]
UNUSUAL = [
    b'{"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "model": {"vocab": {"b": 1}}}',
    b'{"model": {"vocab": {"a": 0}, "vocab": {"b": 1}, "vocabs": {"c": 2}}}',
    b'{"model": {"vocab": {"a": 0}, "voc\\u0061b": {"b": 1}}}',
    b'{"model": {"vocab": {"a": 0}}, "mod\\u0065l": {"vocab": {"b": 1}}}',
    b'{"model": {"merges": [], "vocab": ' + b"[" * 50 + b"]" * 50 + b"}}",
]


def outcome(parse, source):
    try:
        spec = parse(source)
    except ValueError as error:
        return str(error)
    spec.model.vocab, spec.model.merges = bytes(spec.model.vocab).strip(), bytes(spec.model.merges).strip()
    return spec


def check_fuzzed(source):
    def whole(source):
        return msgspec.json.decode(source, type=TokenizerJson)

    assert outcome(parse_tokenizer_json, source) == outcome(whole, source), source


@pytest.mark.parametrize("source", USUAL)
def test_the_lists_of_a_usual_file_are_found(source):
    found = {
        key: json.loads(source[start:end]) for key, (start, end) in _native.find_model_lists(source).items()
    }
    model = json.loads(source)["model"]
    assert found == {key: model[key] for key in ("vocab", "merges") if key in model}


def test_a_damaged_or_unusual_file_gives_the_same_settings_or_the_same_error():
    rng = random.Random(0)
    for _ in range(10_000):
        data = bytearray(rng.choice(USUAL + UNUSUAL))
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(data))
            data[place : place + rng.randrange(2)] = rng.choices(
                b'"\\[]{},:01-+.eu \t\0\x0b\xff', k=rng.randrange(2)
            )
        check_fuzzed(bytes(data if rng.random() < 0.9 else data[: rng.randrange(len(data))]))
