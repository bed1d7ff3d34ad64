"""A file's entry in a manifest, and checking a stored file against it.

An entry is a name, a size and a checksum. Sizes are cheap to check, while a checksum takes a reading of the whole file.
"""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import xxhash

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.hashing import checksum
from tok.storage.places import Place
from tok.storage.store import TEMPLATES
from tok.storage.stores import store_at

NPY_HEADER_BYTES = 128
REPAIR = "Run `tok verify` on the folder, then the command that made it, which rebuilds only what is damaged."

# A bare name, so that a manifest cannot point outside its folder.
Name = Annotated[str, msgspec.Meta(pattern=r"^[\w%-][\w%.-]*\Z")]
# A file's name is a bare one too, except that `transformers` looks for named chat templates in a subfolder.
FileName = Annotated[str, msgspec.Meta(pattern=rf"^({TEMPLATES}/)?[\w%-][\w%.-]*\Z")]


class Damaged(TokError):
    """The store has other bytes than the manifest says."""


class File(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One file, as a manifest lists it."""

    name: FileName
    size: int
    checksum: str

    @property
    def header_bytes(self) -> int:
        """The bytes at its start that are hashed after the rest, since an array's header is written last."""
        return NPY_HEADER_BYTES if self.name.endswith(".npy") else 0

    @property
    def role(self) -> str:
        """What a data file holds, such as "tokens" or "1.offsets": its name between the hash and the suffix."""
        return ".".join(self.name.split(".")[1:-1])


def matches_checksum(file: File, data: Array) -> bool:
    hasher = xxhash.xxh3_64(data[file.header_bytes :].data)
    hasher.update(data[: file.header_bytes].data)
    return len(data) == file.size and hasher.hexdigest() == file.checksum


def check_sizes(folder: Place, files: Iterable[File]) -> None:
    """Raise if one of these files is missing or has another size."""
    files = list(files)
    entries = store_at(folder).entries(file.name for file in files)
    for file, entry in zip(files, entries, strict=True):
        if entry is None:
            raise TokError(f"{folder / file.name} is missing", REPAIR)
        if entry.size != file.size:
            raise TokError(
                f"{folder / file.name} has {entry.size:,} bytes, where its manifest says {file.size:,}",
                REPAIR,
            )


def find_damage(folder: Place, file: File) -> str | None:
    """Return what is wrong with a stored file, or None if it matches its entry."""
    store = store_at(folder)
    (entry,) = store.entries([file.name])
    if entry is None:
        return "it is missing"
    if entry.size != file.size:
        return f"it has {entry.size:,} bytes, not {file.size:,}"
    hasher = xxhash.xxh3_64()
    try:
        for start in range(file.header_bytes, file.size, store.read_bytes):
            hasher.update(store.read(file.name, start, min(start + store.read_bytes, file.size)))
        if file.header_bytes:
            hasher.update(store.read(file.name, 0, file.header_bytes))
    except OSError as error:
        return str(error.strerror)
    return None if hasher.hexdigest() == file.checksum else "its checksum is wrong"


def read_checked(folder: Place, file: File, advice: str = REPAIR) -> bytes:
    """Return the bytes of a small file that is not an array, or raise if they do not match its entry."""
    try:
        data = store_at(folder).read(file.name)
    except FileNotFoundError:
        raise TokError(f"{folder / file.name} is missing", advice) from None
    if checksum(data) != file.checksum:
        raise TokError(f"{folder / file.name} is not what its manifest describes", advice)
    return data
