"""TRL packs the same framed documents in memory: pack.py SHARDS SEQ_LEN prints seconds, rows and tokens."""

import json
import sys
import time
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
from trl import pack_dataset

folder, seq_len = Path(sys.argv[1]), int(sys.argv[2])
manifest = json.loads((folder / "manifest.json").read_text())
ids, chunks = manifest["vocabs"][0]["ids"], []
for shard in manifest["shards"]:
    tokens, offsets = (np.load(folder / name) for name, _, _ in shard["files"][:2])
    places = np.stack((offsets[:-1], offsets[1:]), axis=1).ravel()
    framed = np.insert(tokens, places, np.tile([ids["bos"], ids["eos"]], len(offsets) - 1))
    chunks.append(pa.ListArray.from_arrays(offsets + 2 * np.arange(len(offsets)), framed))
dataset = datasets.Dataset(pa.table({"input_ids": pa.chunked_array(chunks)}), fingerprint="shards")
started = time.perf_counter()
packed = pack_dataset(dataset, seq_len, strategy="bfd_split", map_kwargs={"batch_size": 100_000})
seconds = time.perf_counter() - started
print(seconds, len(packed), len(packed.data["input_ids"].combine_chunks().flatten()))
