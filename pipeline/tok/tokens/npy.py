"""Writing and reading .npy files.

An array is written as a stream, and its header comes last, into the 128 bytes that were left for it. It is read by
mapping the file, after a check that the size and the header are those that the manifest implies.
"""

import math

import numpy as np

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.storage.folders.drafts import HashedDraft
from tok.storage.folders.files import NPY_HEADER_BYTES, REPAIR, File, check_sizes
from tok.storage.folders.folder import Folder
from tok.storage.places import Place
from tok.storage.stores import store_at

Shape = tuple[int, ...]
GATHER_BYTES = 1 << 18  # small appends wait for this many, to be written together


def header(dtype: str, shape: Shape) -> bytes:
    """Return a file's header. It is not left to numpy, so that the bytes never depend on numpy's version."""
    text = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {tuple(map(int, shape))}, }}"
    return b"\x93NUMPY\x01\x00" + (NPY_HEADER_BYTES - 10).to_bytes(2, "little") + f"{text:117}\n".encode()


class ArrayWriter(HashedDraft):
    """An .npy file that is being written, and whose length is known only at the end."""

    def __init__(self, folder: Folder, dtype: str, row_shape: Shape = ()) -> None:
        super().__init__(folder, NPY_HEADER_BYTES)
        self._dtype, self._row_shape = dtype, row_shape
        self._gathered = bytearray()
        self.length = 0

    def append(self, values: Array) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        self.length += len(values)
        if values.nbytes < GATHER_BYTES // 8:
            self._gathered += values.data
            if len(self._gathered) >= GATHER_BYTES:
                self._flush()
        else:
            self._flush()
            self.write(values.data.cast("B"))

    def _flush(self) -> None:
        if self._gathered:
            self.write(self._gathered)
            self._gathered = bytearray()

    def finish(self) -> str:
        """Write the header, and return the file's checksum."""
        self._flush()
        self.write(header(self._dtype, (self.length, *self._row_shape)), at=0)
        return self.checksum


def map_array(folder: Place, file: File, dtype: str, shape: Shape) -> Array:
    """Return the array of a local file, as a read-only map."""
    check_sizes(folder, [file])
    check_stored_header(folder, file, dtype, shape)
    return store_at(folder).map(file.name)[NPY_HEADER_BYTES:].view(dtype).reshape(shape)


def check_stored_header(folder: Place, file: File, dtype: str, shape: Shape) -> None:
    # It is read, not mapped: a fault on a cold map would read far ahead.
    _check_header(folder, file, store_at(folder).read(file.name, 0, NPY_HEADER_BYTES), dtype, shape)


def as_array(folder: Place, file: File, data: Array, dtype: str, shape: Shape) -> Array:
    """Return the array within `data`, which is all the bytes of its file."""
    _check_header(folder, file, data[:NPY_HEADER_BYTES].tobytes(), dtype, shape)
    return data[NPY_HEADER_BYTES:].view(dtype).reshape(shape)


def _check_header(folder: Place, file: File, found: bytes, dtype: str, shape: Shape) -> None:
    expected_size = NPY_HEADER_BYTES + np.dtype(dtype).itemsize * math.prod(shape)
    if file.size != expected_size or found != header(dtype, shape):
        raise TokError(f"{folder / file.name} is not the array that its manifest describes", REPAIR)
