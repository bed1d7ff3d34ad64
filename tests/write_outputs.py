"""Write what tok makes of fixed inputs to a folder: `python tests/write_outputs.py FOLDER [WORKERS]`.

The files must have the same bytes for any Python, processor and number of workers. `make test-wheel` and
`make test-arm` run this on each build, and compare the folders.
"""

import itertools
import json
import os
import random
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np

import tok
from helpers.families import FAMILIES, nasty_texts, random_vocabulary
from helpers.support import jsonl, stories, write
from tok import _native
from tok.base.hashing import hashes, key_of, permute

CORPUS = "corpus.jsonl"


def write_corpus() -> list[str]:
    """Write stories, near copies of some, and text in many scripts. Return the documents."""
    originals = stories(3000)
    near_copies = [f"{story} Fin." for story in originals[:200]]
    texts = [*originals, *near_copies, *nasty_texts(random.Random(0), 2000, longest=600)]
    write(CORPUS, jsonl(texts))
    return texts


def write_main_job(model: str, task: tok.Causal | tok.Masked, workers: int) -> None:
    """Learn a vocabulary, shard and pack with it, and save the first shuffled batches."""
    out = Path(model)
    tok.learn_vocab(CORPUS, 4000, model=model, out=out / "vocab", workers=workers)
    tok.learn_vocab(CORPUS, 300, prune=out / "vocab", out=out / "pruned", workers=workers)
    tok.learn_vocab(CORPUS, extend=out / "pruned", add=100, out=out / "extended", workers=workers)
    tok.shard(CORPUS, out / "vocab", out=out / "shards", shard_size="500kB", workers=workers)
    tok.pack(out / "shards", 128, out=out / "packed", file_size="300kB", workers=workers)
    loader = tok.Loader(out / "packed", 16, task=task, num_workers=workers)
    first = itertools.islice(loader, 10)
    batches = [{key: np.array(array) for key, array in batch.items()} for batch in first]
    for key in batches[0]:
        np.save(out / f"{key}.npy", np.stack([batch[key] for batch in batches]))


def write_large_job(workers: int) -> None:
    """Learn from and shard about 30 MB, which is enough for the shards' jobs to run in processes of their own."""
    large = write("large.jsonl", Path(CORPUS).read_bytes() * 28)
    tok.learn_vocab(large, 4000, model="bpe", out="large/vocab", workers=workers)
    tok.shard(large, "large/vocab", out="large/shards", shard_size="4MB", workers=workers)
    large.unlink()


def write_ids_of_families() -> None:
    for family in FAMILIES:
        rng = random.Random(family)
        # The vocabulary is drawn with `str.isdigit`, which knows this digit only from Python 3.15 on.
        texts = [text.replace("\U00011de0", "") for text in nasty_texts(rng, 60)]
        vocab = tok.Vocab(random_vocabulary(family, rng, texts), {})
        assert vocab.engine == "native"
        write(f"families/{family}.json", json.dumps(vocab.encode(nasty_texts(rng, 200, longest=1000))))


def write_hashes(texts: list[str]) -> None:
    block, key = _native.Texts.from_strings(texts), key_of("outputs")
    arrays = {
        "counters": hashes(key, np.arange(10_000)),
        "permutation": permute(key, 10_007),
        "documents": block.hashes(key),
        "quick": block.quick_hashes(),
        "letters": _native.letter_hashes(block, key),
        "minhash": _native.min_hashes(block),
        "runs": _native.runs_of(block, 5, 13)[0],
    }
    Path("hashes").mkdir()
    for name, array in arrays.items():
        np.save(f"hashes/{name}.npy", array)


def main(folder: str, workers: str = "2") -> None:
    warnings.simplefilter("ignore", tok.TokWarning)
    os.makedirs(folder)
    os.chdir(folder)
    texts = write_corpus()
    write_main_job("wordpiece", tok.Masked(), int(workers))
    write_main_job("bpe", tok.Causal(), int(workers))
    write_large_job(int(workers))
    tok.clean(CORPUS, dedup="near", out="clean", workers=int(workers))
    tok.clean(CORPUS, repeated_lines=3, redact="email,ip", out="edited", workers=int(workers))
    write_ids_of_families()
    write_hashes(texts)
    # These hold the times and inodes of the run's files.
    for notes in list(Path().rglob(".tok")):
        shutil.rmtree(notes)


if __name__ == "__main__":
    main(*sys.argv[1:])
