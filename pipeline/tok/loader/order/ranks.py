"""Finds this process's rank and the world size, where the user has not given both.

It asks a JAX sharding, then torch.distributed and jax.distributed, then the environment, and logs what it inferred.
"""

import logging
import os
import sys

from tok.base.errors import UsageError, require, require_integer

_logged: set[tuple[int, int]] = set()


def find_rank(
    rank: int | None, world_size: int | None, of_device: tuple[int, int] | None = None
) -> tuple[int, int]:
    """Return the rank and the world size. `of_device` has those that a JAX sharding over several processes implies."""
    if of_device is not None:
        require(
            rank in (None, of_device[0]) and world_size in (None, of_device[1]),
            f"the sharding makes this process rank {of_device[0]} of {of_device[1]}",
            "Leave rank and world_size out.",
        )
    if rank is None and world_size == 1:
        return 0, 1
    if rank is None or world_size is None:
        found, origin = _surroundings() if of_device is None else (of_device, "the JAX sharding")
        require(
            origin or (rank, world_size) in ((None, None), (0, None)),
            "only one of rank and world_size was given, and nothing here tells the other",
            "Give both.",
        )
        rank = found[0] if rank is None else rank
        world_size = found[1] if world_size is None else world_size
        if origin and (rank, world_size) not in _logged:
            _logged.add((rank, world_size))
            logging.getLogger("tok").info("rank %d of %d, from %s", rank, world_size, origin)
    require_integer("rank", rank, 0)
    require_integer("world_size", world_size, 1)
    require(rank < world_size, f"rank {rank} is outside a world of {world_size}", "Ranks count from 0.")
    return rank, world_size


def _surroundings() -> tuple[tuple[int, int], str]:
    """Return the rank and the world size, and the name of what told them, or "" if nothing did."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return (distributed.get_rank(), distributed.get_world_size()), "torch.distributed"
    jax = sys.modules.get("jax")
    if jax and jax.distributed.is_initialized():
        return (jax.process_index(), jax.process_count()), "jax.distributed"
    if "RANK" not in os.environ and os.environ.get("WORLD_SIZE", "1") == "1":
        return (0, 1), ""
    try:
        return (int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])), "RANK and WORLD_SIZE"
    except (KeyError, ValueError):
        raise UsageError(
            "the environment does not hold a number in both RANK and WORLD_SIZE",
            "Make the loader after the process group, or give it rank and world_size.",
        ) from None
