"""Writing a file whose checksum is wanted, without reading it back.

Bytes are hashed as they go to the store's draft. Files are named by their content, so the name comes last.
"""

from typing import Self

import xxhash

from tok.base.arrays import Bytes
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder


class HashedDraft:
    """A file that is being written to a folder. Leaving its `with` block drops it, unless it was published."""

    def __init__(self, folder: Folder, header_bytes: int = 0) -> None:
        self._draft = folder.store.draft()
        self._size = header_bytes  # room for a header that is written, and hashed, last
        self._hasher = xxhash.xxh3_64()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._draft.close()

    def write(self, data: Bytes, at: int | None = None) -> None:
        """Write at the end, unless `at` is given."""
        self._hasher.update(data)  # type: ignore[arg-type]
        end = self._draft.write(data, self._size if at is None else at)
        self._size = max(self._size, end)

    @property
    def checksum(self) -> str:
        return self._hasher.hexdigest()

    def publish(self, name: str, stored_as: str | None = None) -> File:
        """Store the file, and return its entry. `stored_as` keeps it under another name than the entry has."""
        self._draft.publish(stored_as or name)
        return File(name, self._size, self.checksum)
