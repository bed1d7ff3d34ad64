"""`datasets.map` with `AutoTokenizer`: fine_tuning.py pairs|tags MODEL CORPUS PROCESSES

The result stays in the cache of `datasets`, in the current folder. It prints the seconds that followed the imports.
"""

import sys
import time
from typing import Any

import datasets
from transformers import AutoTokenizer

MAX_LENGTH = 128


def pairs(batch: dict[str, Any], tokenizer: Any) -> Any:
    return tokenizer(batch["premise"], batch["hypothesis"], truncation=True, max_length=MAX_LENGTH)


def tags(batch: dict[str, Any], tokenizer: Any) -> Any:
    encoded = tokenizer(batch["tokens"], is_split_into_words=True, truncation=True, max_length=MAX_LENGTH)
    encoded["labels"] = []
    for row, own in enumerate(batch["ner_tags"]):
        words = encoded.word_ids(row)
        pieces = zip([None, *words], words, strict=False)
        encoded["labels"].append([-100 if word in (None, before) else own[word] for before, word in pieces])
    return encoded


def prepare(kind: str, model: str, corpus: str, processes: int, cache: str = ".") -> datasets.Dataset:
    datasets.disable_progress_bars()
    records = datasets.Dataset.from_json(corpus, cache_dir=cache)
    return records.map(
        {"pairs": pairs, "tags": tags}[kind],
        fn_kwargs={"tokenizer": AutoTokenizer.from_pretrained(model)},
        batched=True,
        num_proc=processes or None,  # with none, the tokenizer has a thread on each core
        remove_columns=[name for name in records.column_names if name != "label"],
    )


if __name__ == "__main__":
    started = time.perf_counter()
    prepare(*sys.argv[1:4], int(sys.argv[4]))
    print(time.perf_counter() - started)
