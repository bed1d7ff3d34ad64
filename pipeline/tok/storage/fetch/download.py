"""Fetching a file that a manifest lists: whole, over several connections, and held to its checksum."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tok.base.arrays import Array
from tok.storage.folders.files import REPAIR, Damaged, File, matches_checksum
from tok.storage.places import Url
from tok.storage.remote.requests import ask, read_range
from tok.storage.remote.together import always, together

PART_BYTES = 8 << 20
PARTS_AT_ONCE = 4
DOWNLOADS = 3  # of a file whose checksum is wrong


def download(
    folder: Url,
    file: File,
    write: Callable[[bytes, int], object],
    written: Callable[[], Array],
    wanted: Callable[[], bool] = always,
) -> Array:
    """`write` takes a part and its offset, from any thread, and `written` gives all that it has taken."""
    url = folder / file.name

    def fetch(start: int) -> int:
        stop = min(start + PART_BYTES, file.size)

        def request(system: Any, sent: str) -> bytes:
            data = read_range(system, sent, start, stop)
            if len(data) != stop - start and (start, len(data)) != (0, file.size):
                raise ConnectionError(f"{len(data):,} of {stop - start:,} bytes arrived")
            return data

        write(data := ask(url, request), start)
        return len(data)

    for _ in range(DOWNLOADS):
        # A web server that serves no ranges answers the first part with the whole file.
        done = together(fetch, [0], 1, wanted)[0] if url.is_web else 0
        together(fetch, range(done, file.size, PART_BYTES), PARTS_AT_ONCE, wanted)
        if matches_checksum(file, data := written()):
            return data
    raise Damaged(f"{folder / file.name} is damaged: its checksum is wrong", REPAIR)


def into_memory(folder: Url, file: File) -> Array:
    data = np.empty(file.size, np.uint8)

    def write(part: bytes, at: int) -> None:
        data[at : at + len(part)] = np.frombuffer(part, np.uint8)

    download(folder, file, write, lambda: data)
    data.flags.writeable = False
    return data
