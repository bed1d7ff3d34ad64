"""A job's draft: the records that its steps have left, as they will be written, in one work file.

Later rounds read that instead of the input, so no page is extracted and no step is run twice. Each block is compressed
by itself, and has its size before it.
"""

from collections.abc import Iterator

import msgspec

from tok.base.progress import Advance
from tok.corpus.reading.reader import MOST_CHUNKS_TOGETHER
from tok.corpus.sources.compression import zstd_module
from tok.stages.clean.sifting.rows import JsonRows, WholeRows
from tok.stages.clean.work_files import BYTE, damaged, read_rows
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder

SIZE_BYTES = 8
READ_BYTES = 1 << 20
LEVEL = -4  # of zstd, at which it costs little beside the quickest step


class DraftBlock(msgspec.Struct, array_like=True):
    """What is left of one block. A record is known by its index in the block of the input."""

    extent: int
    shard: int
    field: str  # that holds the text, if the reader inferred it
    indices: list[int]
    sizes: list[int]  # of their texts
    languages: list[str]  # of each, with --lang
    changed: dict[str, list[int]]  # by a cause of the account
    lines: int  # that were hashed, with --repeated-lines
    is_table: bool
    data: memoryview

    def rows(self) -> WholeRows:
        if not self.is_table:
            return JsonRows(self.data)
        from tok.stages.clean.sifting.table_rows import TableRows  # and pyarrow with it

        return TableRows.of(bytes(self.data))

    def packed(self) -> bytes:
        zstd = zstd_module()
        options = {
            zstd.CompressionParameter.compression_level: LEVEL,
            zstd.CompressionParameter.checksum_flag: 1,
        }
        frame: bytes = zstd.compress(msgspec.msgpack.encode(self), options=options)
        return len(frame).to_bytes(SIZE_BYTES, "little") + frame


def draft_weight(size: int) -> float:
    """Return a block's share of the least work that is worth handing to a worker."""
    return max(4 * size / READ_BYTES, 1 / MOST_CHUNKS_TOGETHER)


def read_frames(folder: Folder, file: File, input_bytes: int | None, advance: Advance) -> Iterator[bytes]:
    """Yield each block of a draft, still compressed. Progress counts in bytes of the input that it was made from."""
    held, read, reported = bytearray(), 0, 0
    for data in read_rows(folder, file, BYTE, READ_BYTES):
        held += data.data
        read += len(data)
        share = (input_bytes or 0) * read // file.size
        advance(share - reported)
        reported = share
        while len(held) >= (end := SIZE_BYTES + int.from_bytes(held[:SIZE_BYTES], "little")):
            yield bytes(held[SIZE_BYTES:end])
            del held[:end]


def unpacked(frame: bytes, folder: Folder, file: File) -> DraftBlock:
    zstd = zstd_module()
    try:
        return msgspec.msgpack.decode(zstd.decompress(frame), type=DraftBlock)
    except (zstd.ZstdError, msgspec.DecodeError):
        raise damaged(folder, file) from None
