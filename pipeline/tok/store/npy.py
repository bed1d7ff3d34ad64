""".npy files: written as a stream, and mapped without holding a descriptor."""

import ctypes
import functools
import mmap
import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash

from tok.base.arrays import Array
from tok.base.errors import TokError
from tok.base.folders import Draft
from tok.base.manifest import NPY_HEADER_BYTES, REPAIR, File

Shape = tuple[int, ...]
GATHER_BYTES = 1 << 18  # small appends wait for this many, to be written together


def header(dtype: str, shape: Shape) -> bytes:
    """Written here, not by numpy, so that the bytes never depend on its version."""
    text = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {tuple(map(int, shape))}, }}"
    return b"\x93NUMPY\x01\x00" + (NPY_HEADER_BYTES - 10).to_bytes(2, "little") + f"{text:117}\n".encode()


class ArrayWriter:
    """An array whose length is known only at the end."""

    def __init__(self, folder: Path, dtype: str, row_shape: Shape = ()) -> None:
        self._draft = Draft(folder)
        self._draft.size = NPY_HEADER_BYTES
        self._dtype, self._row_shape = dtype, row_shape
        self._hasher = xxhash.xxh3_64()
        self._gathered = bytearray()
        self.length = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._draft.__exit__()

    def append(self, values: Array) -> None:
        values = np.ascontiguousarray(values, self._dtype)
        self.length += len(values)
        if values.nbytes < GATHER_BYTES // 8:
            self._gathered += values.tobytes()
            if len(self._gathered) >= GATHER_BYTES:
                self._flush()
        else:
            self._flush()
            self._write(values.data.cast("B"))

    def _flush(self) -> None:
        if self._gathered:
            self._write(self._gathered)
            self._gathered = bytearray()

    def _write(self, data: memoryview | bytearray) -> None:
        self._hasher.update(data)
        self._draft.write(data)

    def finish(self) -> str:
        """The checksum."""
        self._flush()
        head = header(self._dtype, (self.length, *self._row_shape))
        self._hasher.update(head)
        self._draft.write(head, at=0)
        return self._hasher.hexdigest()

    def publish(self, name: str) -> File:
        self._draft.publish(name)
        return File(name, self._draft.size, self._hasher.hexdigest())


@functools.cache
def _libc() -> Any:
    libc = ctypes.CDLL(None, use_errno=True)
    pointer, size, number = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    libc.mmap.restype, libc.mmap.argtypes = (
        ctypes.c_ssize_t,
        (pointer, size, number, number, number, ctypes.c_int64),
    )
    libc.munmap.argtypes = (pointer, size)
    libc.madvise.argtypes = (pointer, size, number)
    return libc


class _Mapping:
    """Before Python 3.13, its own mmap keeps a descriptor open, and thousands of shards would run out."""

    def __init__(self, descriptor: int, size: int, dtype: str, shape: Shape) -> None:
        address = _libc().mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, descriptor, 0)
        if address == -1:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        weakref.finalize(self, _libc().munmap, address, size).atexit = False
        self.__array_interface__ = {
            "version": 3,
            "data": (address + NPY_HEADER_BYTES, True),
            "typestr": dtype,
            "shape": shape,
        }


def check_sizes(folder: Path, files: Iterable[File]) -> None:
    descriptor = os.open(folder, os.O_RDONLY)  # spares the kernel a walk down the path for each file
    try:
        for file in files:
            try:
                size = os.stat(file.name, dir_fd=descriptor).st_size
            except FileNotFoundError:
                raise TokError(f"{folder / file.name} is missing", REPAIR) from None
            if size != file.size:
                raise TokError(
                    f"{folder / file.name} has {size:,} bytes, where its manifest says {file.size:,}", REPAIR
                )
    finally:
        os.close(descriptor)


def map_array(folder: Path, file: File, dtype: str, shape: Shape) -> Array:
    """Read-only, after a check of its size and header."""
    path = f"{folder}/{file.name}"
    check_sizes(folder, [file])
    descriptor = os.open(path, os.O_RDONLY)
    try:
        expected = NPY_HEADER_BYTES + np.dtype(dtype).itemsize * functools.reduce(int.__mul__, shape)
        if file.size != expected or os.pread(descriptor, NPY_HEADER_BYTES, 0) != header(dtype, shape):
            raise TokError(f"{path} is not the array that its manifest describes", REPAIR)
        return np.asarray(_Mapping(descriptor, file.size, dtype, shape))
    finally:
        os.close(descriptor)


def advise(view: Array, advice: int = mmap.MADV_WILLNEED) -> None:
    """Tell the kernel how a contiguous part of a mapped array will be used."""
    address = view.__array_interface__["data"][0]
    start, end = address & -mmap.PAGESIZE, address + view.nbytes
    step = 1 << 20 if advice == mmap.MADV_WILLNEED else end - start  # Linux cuts a longer read-ahead short
    for at in range(start, end, step or 1):
        _libc().madvise(at, min(step, end - at), advice)
