"""Mosaic Streaming and LitData on packed rows.

store.py write PEER PACKED FOLDER FILE_BYTES    writes the rows in the peer's format
store.py read PEER URL CACHE WORKERS            prints the seconds to the first batch and to the last, and the rows
"""

import sys
import time
from pathlib import Path

import litdata
import numpy as np
import streaming
import torch

BATCH, WIDTH = 32, 1024
WINDOW_ROWS = 32_768  # as in tok
MOST_SECONDS = 30  # after which an epoch is cut short


def write(name: str, packed: str, folder: str, file_bytes: str) -> None:
    blocks = (np.load(file) for file in sorted(Path(packed).glob("*.tokens.npy")))
    if name == "mosaic":
        columns = {"ids": f"ndarray:uint16:{WIDTH}"}
        with streaming.MDSWriter(out=folder, columns=columns, size_limit=int(file_bytes)) as writer:
            for rows in blocks:
                for row in rows:
                    writer.write({"ids": row})
        return
    Path(folder).mkdir()
    cache = litdata.streaming.Cache(folder, chunk_bytes=int(file_bytes), item_loader=litdata.TokensLoader())
    for index, part in enumerate(rows[at : at + 64] for rows in blocks for at in range(0, len(rows), 64)):
        cache[index] = part.ravel().copy()
    cache.done()
    cache.merge()


def stacked(samples: list) -> np.ndarray:
    return np.stack([sample["ids"] if isinstance(sample, dict) else sample for sample in samples])


def read(name: str, url: str, cache: str, workers: str) -> None:
    options = {"batch_size": BATCH, "num_workers": int(workers), "collate_fn": stacked}
    streaming.base.util.clean_stale_shared_memory()  # of an epoch that was cut short
    started, first, rows = time.perf_counter(), 0.0, 0
    if name == "mosaic":
        dataset = streaming.StreamingDataset(
            remote=url,
            local=cache,
            shuffle=True,
            batch_size=BATCH,
            shuffle_block_size=WINDOW_ROWS,
            predownload=4096,  # the fastest of its default, this and a whole window
        )
        loader = torch.utils.data.DataLoader(dataset, **options)
    else:
        # It has no setting for a server without TLS.
        litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = "true"
        dataset = litdata.StreamingDataset(
            url, cache_dir=cache, item_loader=litdata.TokensLoader(WIDTH), shuffle=True
        )
        loader = litdata.StreamingDataLoader(dataset, **options)
    for batch in loader:
        inputs, _ = batch[:, :-1].astype(np.int64), batch[:, 1:].astype(np.int64)
        first, rows = first or time.perf_counter() - started, rows + len(inputs)
        if time.perf_counter() - started > MOST_SECONDS:
            break
    print(first, time.perf_counter() - started, rows)


if __name__ == "__main__":
    {"write": write, "read": read}[sys.argv[1]](*sys.argv[2:])
