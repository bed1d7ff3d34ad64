"""Marking a cached file as checked, so that every rank and every epoch need not read it all for that again.

The mark is the fraction of a second in the file's time of change, which is set to a hash of the whole seconds, the
inode and this boot of the machine. So a write to the file removes it, and so does a restart, which may lose bytes that
were never synced. Where times are too coarse to hold it, a file is checked whenever it is opened.
"""

import functools
import os
import time
from pathlib import Path

from tok.base.hashing import checksum

SECOND_NS = 10**9


def is_stamped(status: os.stat_result) -> bool:
    return status.st_mtime_ns == _stamped_time(status)


def stamp(file: int | str, status: os.stat_result) -> None:
    """Mark a file as checked, and as used just now. `status` must be that of the bytes that were checked."""
    os.utime(file, ns=(time.time_ns(), _stamped_time(status)))


def _stamped_time(status: os.stat_result) -> int:
    seconds = status.st_mtime_ns // SECOND_NS
    mark = int(checksum(f"{_boot()} {status.st_ino} {seconds}".encode()), 16)
    return seconds * SECOND_NS + mark % SECOND_NS


@functools.cache
def _boot() -> str:
    """Return this boot's id. Outside Linux there is none, so a stamp holds only for the process that made it."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return os.urandom(16).hex()
