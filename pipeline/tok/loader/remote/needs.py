"""Works out how large a cache a run needs, and warns if several machines would fetch the same files.

Both follow from the manifests and the lanes, so they are known before any array is fetched.
"""

import math
import os
from collections.abc import Sequence

import numpy as np

from tok.base.progress import warn
from tok.loader.order.cursor import Share
from tok.loader.order.shuffle import FILES_AT_A_TIME
from tok.tokens.packed.reader import Packed
from tok.tokens.reader import FolderReader


def stored_bytes(readers: Sequence[FolderReader]) -> int:
    """Return the size of all arrays of those folders that are behind a URL."""
    files = {file for reader in readers if reader.is_remote for file in reader.manifest.all_files()}
    return sum(file.size for file in files if file.header_bytes)


def bytes_of_lane(packed: Packed, rows: int, lanes: int) -> int:
    """Return the most bytes of files that so many consecutive rows of a lane's order can lie in."""
    files = packed.manifest.files
    covering = int(np.searchsorted(np.cumsum(sorted(file.rows for file in files)), rows)) + 1
    if lanes > 1:
        covering += 2  # a lane's first and last file may be mostly another's
    groups = -(-covering // FILES_AT_A_TIME) + 1
    sizes = sorted((sum(one.size for one in file.files) for file in files), reverse=True)
    return sum(sizes[: groups * FILES_AT_A_TIME])


def ranks_on_this_machine(world_size: int) -> int:
    """Return the number that torchrun or Slurm gives, or 1 if neither does."""
    said = os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("SLURM_NTASKS_PER_NODE", "")
    return min(world_size, int(said)) if said.isdecimal() and int(said) else 1


def lanes_on_this_machine(share: Share) -> int:
    """Return how many lanes this machine reads. A rank reads those that equal it modulo the divisor below."""
    divisor = math.gcd(share.lanes, share.world_size)
    return min(ranks_on_this_machine(share.world_size), divisor) * share.lanes // divisor


def warn_of_shared_reads(share: Share) -> None:
    if share.world_size <= ranks_on_this_machine(share.world_size):
        return
    if share.lanes == 1:
        warn(
            f"with one lane, every machine of these {share.world_size} ranks downloads all of the data; "
            f"lanes={share.world_size} gives each rank its own files, in another order"
        )
    elif share.lanes % share.world_size:
        warn(
            f"{share.lanes} lanes do not divide among {share.world_size} ranks, so several machines download the same files"
        )
