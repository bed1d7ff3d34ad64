"""A fastText model's file goes in, and its labels come out once the file is known to be a whole classifier.

The library checks only the first eight bytes. Given a file that was cut short, it takes all the memory there is,
crashes, or predicts from zeros. So this walks from each part's sizes to the next, and must end where the file does.
"""

import mmap
import struct
from typing import Any

from tok.base.errors import TokError

MAGIC = struct.pack("<i", 793712314)
SETTINGS = "<36x i 24x"  # of which only the kind of model matters here
CLASSIFIER = 3
ENTRY_BYTES = 10  # after a word of the dictionary: a zero, its count and its kind
CENTROIDS = 256


def labels_in(path: str, shown: str) -> list[str]:
    """Return the labels as the model spells them, or raise a TokError if the library must not be given the file."""
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise TokError(
                f"{shown} is not a fastText model",
                "Give the .bin or .ftz file that fastText saved, unpacked. In a clone, run `git lfs pull` first.",
            )
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                kind, labels = _walk(data)
            except (ValueError, OverflowError, struct.error):
                raise TokError(f"{shown} is cut short or damaged", "Download or copy it again.") from None
    if kind != CLASSIFIER or not labels:
        raise TokError(
            f"{shown} holds word vectors, and has no labels", "Give a model from `fasttext supervised`."
        )
    return labels


def _walk(data: mmap.mmap) -> tuple[int, list[str]]:
    (kind,) = _read(data, SETTINGS)
    labels = _read_dictionary(data)
    (is_quantized,) = _read(data, "<?")
    _skip_matrix(data, is_quantized)
    (is_output_quantized,) = _read(data, "<?")
    _skip_matrix(data, is_quantized and is_output_quantized)
    if data.tell() != len(data):
        raise ValueError("bytes are left over")
    return kind, labels


def _read_dictionary(data: mmap.mmap) -> list[str]:
    """Return the labels, which follow the words."""
    entries, words, pruned = _read(data, "<i i 12x q")
    labels, start = [], data.tell()
    for entry in range(entries):
        end = data.find(b"\0", start)
        if end < 0:
            raise ValueError("the dictionary does not end")
        if entry >= words:
            labels.append(data[start:end].decode(errors="replace"))
        start = end + ENTRY_BYTES
    data.seek(start + 8 * max(pruned, 0))
    return labels


def _skip_matrix(data: mmap.mmap, is_quantized: bool) -> None:
    if not is_quantized:
        rows, columns = _read(data, "<q q")
        _skip(data, 4 * rows * columns)
        return
    has_norms, rows, code_bytes = _read(data, "<? q 8x i")
    _skip_codes(data, code_bytes)
    if has_norms:
        _skip_codes(data, rows)


def _skip_codes(data: mmap.mmap, code_bytes: int) -> None:
    """Skip the codes of a product quantizer, and its centroids."""
    _skip(data, code_bytes)
    (dimensions,) = _read(data, "<i 12x")
    _skip(data, 4 * CENTROIDS * dimensions)


def _skip(data: mmap.mmap, size: int) -> None:
    data.seek(data.tell() + size)  # which raises a ValueError past the end


def _read(data: mmap.mmap, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, data.read(struct.calcsize(layout)))
