"""A peer removes near duplicates, on all cores: clean.py PEER FILE writes out/ and prints how many documents it kept.

Both use shingles of 5 words, and 128 hashes in 16 bands.
"""

import multiprocessing
import os
import re
import sys
from pathlib import Path

import orjson

CORES = len(os.sched_getaffinity(0))
WORD = re.compile(r"[^\W_]+")


def signatures_of(lines: list[bytes]) -> list:
    from rensa import RMinHash

    signatures = []
    for line in lines:
        words = WORD.findall(orjson.loads(line)["text"].lower())
        signature = RMinHash(128, 0)
        signature.update(
            list(map(" ".join, zip(*(words[at:] for at in range(5)), strict=False))) or [" ".join(words)]
        )
        signatures.append(signature)
    return signatures


def rensa(path: Path) -> None:
    from rensa import RMinHashLSH

    index, kept = RMinHashLSH(0.8, 128, 16), []
    with path.open("rb") as source, multiprocessing.Pool(CORES) as pool, open("out/kept.jsonl", "wb") as out:
        blocks = list(iter(lambda: source.readlines(1 << 20), []))
        for lines, signatures in zip(blocks, pool.imap(signatures_of, blocks), strict=True):
            for line, signature in zip(lines, signatures, strict=True):
                if not any(signature.jaccard(kept[other]) >= 0.8 for other in index.query(signature)):
                    index.insert(len(kept), signature)
                    kept.append(signature)
                    out.write(line)


def datatrove(folder: Path) -> None:
    """It shares out files, so it is given a folder with one for each core. It does not confirm its candidates."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    config = minhash.MinhashConfig(n_grams=5, num_buckets=16, hashes_per_bucket=8)
    steps = (
        ([JsonlReader(str(folder)), minhash.MinhashDedupSignature("signatures", config)], CORES),
        ([minhash.MinhashDedupBuckets("signatures", "buckets", config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster("buckets", "removed", config)], 1),
        (
            [
                JsonlReader(str(folder)),
                minhash.MinhashDedupFilter("removed"),
                JsonlWriter("out", compression=None),
            ],
            CORES,
        ),
    )
    for number, (pipeline, tasks) in enumerate(steps):
        LocalPipelineExecutor(pipeline, tasks, CORES, f"logs/{number}", start_method="fork").run()


if __name__ == "__main__":
    os.mkdir("out")
    {"rensa": rensa, "datatrove": datatrove}[sys.argv[1]](Path(sys.argv[2]))
    print(sum(file.read_bytes().count(b"\n") for file in Path("out").iterdir()))
