"""What the readers of shards and of packed rows share: checks on opening, a pinned manifest, and maps."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.manifest import File, Manifest, peek
from tok.store.npy import Shape, check_sizes, map_array

MOST_MAPS = 8192  # Linux allows a process 65,530
HEADERS_CHECKED_AT_ONCE = 512  # the others are checked when first used


class Stored(NamedTuple):
    file: File
    dtype: str
    shape: Shape


class Reader:
    manifest: Manifest

    def __init__(self, path: str | os.PathLike[str], fingerprint: str, pinned: str | None) -> None:
        self.path = Path(os.path.abspath(path))
        self.fingerprint = fingerprint
        if pinned not in (None, fingerprint):
            raise self._rebuilt()
        self._maps: OrderedDict[str, Array] = OrderedDict()
        self._lock = threading.Lock()

    def arrays(self) -> Iterator[Stored]:
        raise NotImplementedError

    def check(self) -> None:
        check_sizes(self.path, self.manifest.all_files())
        for _, stored in zip(range(HEADERS_CHECKED_AT_ONCE), self.arrays(), strict=False):
            map_array(self.path, *stored)

    def array(self, stored: Stored) -> Array:
        name = stored.file.name
        with self._lock:
            if name in self._maps:
                self._maps.move_to_end(name)
                return self._maps[name]
        try:
            array = map_array(self.path, *stored)
        except (TokError, FileNotFoundError):
            self.check_pinned()
            raise
        with self._lock:
            if len(self._maps) >= MOST_MAPS:
                self._maps.popitem(last=False)
            return self._maps.setdefault(name, array)

    def check_pinned(self) -> None:
        found = peek(self.path)
        if found is None or found.fingerprint != self.fingerprint:
            raise self._rebuilt()

    def _rebuilt(self) -> TokError:
        return TokError(f"{self.path} was rebuilt or removed after it was opened", "Open it again.")

    def __deepcopy__(self, memo: Any) -> "Reader":
        return self


def checked_index(index: int, size: int, noun: str) -> int:
    position = index.__index__()
    if not -size <= position < size:
        raise IndexError(f"there is no {noun} {index}: the folder has {size:,}, numbered from 0")
    return position % size
