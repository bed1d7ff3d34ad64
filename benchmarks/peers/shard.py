"""A peer takes a JSON Lines file to ids.npy in the current folder: shard.py NAME TOKENIZER CORPUS [FIELD]"""

import itertools
import json
import os
import sys

import numpy as np


def with_tokenizers(path: str, corpus: str, field: str) -> np.ndarray:
    from tokenizers import Tokenizer, __version__

    tokenizer = Tokenizer.from_file(path)
    if __version__.startswith("0."):
        tokenizer.encode_special_tokens = True
        encode, options = tokenizer.encode_batch_fast, {}
    else:
        encode, options = tokenizer.compile().encode_batch, {"encode_special_tokens": True}
    parts = []
    with open(corpus, "rb") as file:
        while lines := file.readlines(4 << 20):
            encodings = encode(
                [json.loads(line)[field] for line in lines], add_special_tokens=False, **options
            )
            parts.append(np.fromiter(itertools.chain.from_iterable(e.ids for e in encodings), np.uint32))
    return np.concatenate(parts)


def with_nanotoken(path: str, corpus: str, field: str) -> np.ndarray:
    import nanotoken

    source = nanotoken.JsonlFileSource([corpus], field=field)
    return nanotoken.Tokenizer(path).encode_files(source, add_special_tokens=False).ids


def with_gigatoken(path: str, corpus: str, field: str) -> np.ndarray:
    import gigatoken

    documents = gigatoken.Tokenizer(path).encode_files(gigatoken.JsonlFileSource([corpus], field=field))
    return np.asarray(documents.layout.content.data)


def with_snaptokens(path: str, corpus: str, field: str) -> np.ndarray:
    """It reads no files and holds the GIL, so a fast parser feeds it in turn, in batches of its best size."""
    import orjson
    import snaptokens

    tokenizer, ids = snaptokens.Tokenizer.from_file(path), bytearray()
    with open(corpus, "rb") as file:
        while lines := file.readlines(16 << 20):
            ids += tokenizer.encode_batch_flat([orjson.loads(line)[field] for line in lines])[0]
    return np.frombuffer(ids, np.uint32)


def with_sentencepiece(path: str, corpus: str, field: str) -> np.ndarray:
    from sentencepiece import SentencePieceProcessor

    processor, parts = SentencePieceProcessor(path), []
    with open(corpus, "rb") as file:
        while lines := file.readlines(4 << 20):
            texts = [json.loads(line)[field] for line in lines]
            ids = itertools.chain.from_iterable(processor.encode(texts, num_threads=os.cpu_count()))
            parts.append(np.fromiter(ids, np.uint32))
    return np.concatenate(parts)


def with_tokie(path: str, corpus: str, field: str) -> np.ndarray:
    import tokie

    with open(corpus, "rb") as file:
        texts = [json.loads(line)[field] for line in file]
    return tokie.Tokenizer.from_json(path).encode_batch_flat(texts, add_special_tokens=False)[0]


def with_datatrove(path: str, corpus: str, field: str) -> np.ndarray:
    """One task, whose batches `tokenizers` spreads over all cores."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import DocumentTokenizer

    reader = JsonlReader(os.path.dirname(corpus), glob_pattern=os.path.basename(corpus), text_key=field)
    writer = DocumentTokenizer("tokens", tokenizer_name_or_path=path, eos_token=None, shuffle_documents=False)
    LocalPipelineExecutor([reader, writer], logging_dir="logs").run()
    return np.fromfile("tokens/00000_unshuffled.ds", np.uint16)


if __name__ == "__main__":
    name, path, corpus, field = (*sys.argv[1:], "text")[:4]
    np.save("ids.npy", globals()[f"with_{name}"](path, corpus, field))
