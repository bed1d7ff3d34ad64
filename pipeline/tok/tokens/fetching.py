"""How a reader gets the arrays of a folder behind a URL.

Each file is downloaded whole, into a cache on the disk or else into memory. The reader keeps the latest arrays,
up to a number of bytes.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tok.base.arrays import Array
from tok.storage.folders.files import File
from tok.storage.places import Url

if TYPE_CHECKING:
    from tok.storage.fetch.cache import Cache, Demand

COMMAND_BYTES = 512 << 20


@dataclass(frozen=True)
class Fetching:
    """Where a reader's downloads go, and how much of them it keeps.

    The defaults suit a command, which reads a file once or twice and leaves nothing on the disk.
    """

    cache: "Cache | None" = None
    kept_bytes: int = COMMAND_BYTES  # of the latest arrays

    def fetch(self, folder: Url, file: File, demand: "Demand | None") -> Array | None:
        """Return the file's bytes, or None if the cache is full and the demand does not wait for room."""
        from tok.storage.fetch.cache import Demand
        from tok.storage.fetch.download import into_memory

        if self.cache is None:
            return into_memory(folder, file)
        if demand is not None:
            return self.cache.get(folder, file, demand)
        with self.cache.waiting():
            return self.cache.get(folder, file, Demand())

    def make_room(self, kept: dict[Hashable, Array], size: int) -> None:
        """Remove the oldest arrays from `kept` until there is room for one of `size` bytes."""
        held = list(kept.copy().items())
        excess = size + sum(array.nbytes for _, array in held) - self.kept_bytes
        for name, array in held:
            if excess <= 0:
                return
            kept.pop(name, None)
            excess -= array.nbytes
