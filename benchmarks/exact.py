"""Whole corpora against `tokenizers` 0.23, document by document. Not one id may differ."""

import itertools
import json

from tokenizers import Tokenizer

import tok
from benchmarks.harness import CASED, MULTILINGUAL, UNCASED, WORK, Results, corpus, tokenizer


def measure(results: Results) -> None:
    table = results.tables["Ids compared with `tokenizers` 0.23, all equal"] = [
        ["corpus", "uncased", "cased", "multilingual cased"]
    ]
    for name, fields in (("english", ["text"]), ("multilingual", ["text"]), ("parallel", ["en", "es"])):
        records = [json.loads(line) for line in corpus(name).read_bytes().splitlines()]
        table.append([name])
        for model in (UNCASED, CASED, MULTILINGUAL):
            result = tok.shard(corpus(name), model, out=WORK / "exact", field=fields, force=True)
            assert (result.engine, result.documents) == ("native", len(records))
            theirs = Tokenizer.from_file(tokenizer(model))
            theirs.encode_special_tokens = True
            for field in fields:
                ours = iter(tok.open(WORK / "exact", field))
                for at in range(0, len(records), 2000):
                    texts = [record[field] for record in records[at : at + 2000]]
                    expected = [e.ids for e in theirs.encode_batch_fast(texts, add_special_tokens=False)]
                    assert [ids.tolist() for ids in itertools.islice(ours, len(texts))] == expected, (
                        name,
                        model,
                        at,
                    )
            table[-1].append(f"{result.tokens:,}")
