"""Downloading a file that a manifest lists: its URL and checksum go in, and its checked bytes come out.

Parts are fetched over several connections at once, and a file whose checksum is wrong is fetched again.
"""

from collections.abc import Callable

import numpy as np

from tok.base.arrays import Array
from tok.storage.folders.files import REPAIR, Damaged, File, matches_checksum
from tok.storage.places import Url
from tok.storage.remote.requests import read_range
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
    """Fetch the file, and return `written()` once that matches its checksum.

    `write` takes a part and its offset, from any thread, and `written` gives all that it has taken.
    """
    url = folder / file.name

    def fetch(start: int) -> int:
        stop = min(start + PART_BYTES, file.size)

        def accepts(length: int) -> bool:
            return length == stop - start or (start == 0 and length == file.size)

        data = read_range(url, start, stop, accepts)
        write(data, start)
        return len(data)

    for _ in range(DOWNLOADS):
        # A web server that serves no ranges answers the first part with the whole file.
        done = together(fetch, [0], 1, wanted)[0] if url.is_web else 0
        together(fetch, range(done, file.size, PART_BYTES), PARTS_AT_ONCE, wanted)
        data = written()
        if matches_checksum(file, data):
            return data
    raise Damaged(f"{url} is damaged: its checksum is wrong", REPAIR)


def into_memory(folder: Url, file: File) -> Array:
    data = np.empty(file.size, np.uint8)

    def write(part: bytes, at: int) -> None:
        data[at : at + len(part)] = np.frombuffer(part, np.uint8)

    download(folder, file, write, lambda: data)
    data.flags.writeable = False
    return data
