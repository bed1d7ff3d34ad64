"""Whole corpora against `tokenizers` 0.23, document by document. Not one id may differ."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from tokenizers import Tokenizer

import tok
from benchmarks.harness import CASED, MULTILINGUAL, UNCASED, WORK, Results, corpus, tokenizer
from benchmarks.vocabularies import HUB, WHEELS, vocabulary

SAMPLE_STEP = 20


def assert_equal(ours: Iterator[list[int]], texts: list[str], model: str | Path, parse_special: bool) -> None:
    theirs = Tokenizer.from_file(str(model))
    theirs.encode_special_tokens = not parse_special
    for at in range(0, len(texts), 2000):
        expected = [e.ids for e in theirs.encode_batch_fast(texts[at : at + 2000], add_special_tokens=False)]
        assert list(itertools.islice(ours, len(expected))) == expected, (model, at)


def wordpiece(results: Results) -> None:
    table = results.tables["Ids compared with `tokenizers` 0.23, all equal"] = [
        ["corpus", "uncased", "cased", "multilingual cased"]
    ]
    for name, fields in (("english", ["text"]), ("multilingual", ["text"]), ("parallel", ["en", "es"])):
        records = [json.loads(line) for line in corpus(name).read_bytes().splitlines()]
        table.append([name])
        for model in (UNCASED, CASED, MULTILINGUAL):
            result = tok.shard(corpus(name), model, out=WORK / "exact", field=fields, force=True)
            assert (result.engine, result.documents) == ("native", len(records))
            for field in fields:
                ours = (ids.tolist() for ids in tok.open(WORK / "exact", field))
                assert_equal(ours, [record[field] for record in records], tokenizer(model), False)
            table[-1].append(f"{result.tokens:,}")


def families(results: Results) -> None:
    """With special tokens parsed, since tok differs on purpose where they stay text."""
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    in_contexts = [f"{c} a{c}1{c}." for c in characters]
    samples = {
        "every code point": ["".join(in_contexts[at : at + 16]) for at in range(0, len(characters), 16)]
    }
    for name in ("prose", "languages", "code"):
        lines = corpus(name).read_bytes().splitlines()[::SAMPLE_STEP]
        samples[f"{name}, 1 in {SAMPLE_STEP}"] = [json.loads(line)["text"] for line in lines]
    table = results.tables["Ids of BPE and Unigram compared with `tokenizers` 0.23, all equal"] = [
        ["vocabulary", *samples]
    ]
    for name in (*HUB, *WHEELS):
        vocab = tok.load_vocab(vocabulary(name), parse_special=True)
        assert vocab.engine == "native"
        table.append([name])
        for texts in samples.values():
            found = vocab.encode(texts)
            assert_equal(iter(found), texts, vocabulary(name), True)
            table[-1].append(f"{sum(map(len, found)):,}")
        print(*table[-1], flush=True)


def measure(results: Results) -> None:
    families(results)
    wordpiece(results)
