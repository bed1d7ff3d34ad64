"""One of two JAX processes of two devices each, on loopback: on_each_jax_process.py FOLDER PORT INDEX"""

import sys

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import tok


def main(folder, port, index):
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, 2, index, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    plain = tok.Loader(folder, 4)
    assert (plain.rank, plain.world_size) == (index, 2)

    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("process", "device"))
    options = {"task": tok.Masked(), "keys": [*tok.Masked.KEYS, "row"], "drop_last": False}
    for spec, rank, world_size in (
        (PartitionSpec(("process", "device")), index, 2),
        (PartitionSpec("process", "device"), index, 2),
        (PartitionSpec("device"), 0, 1),  # the model is split over the processes, so both need the same rows
    ):
        loader = tok.Loader(folder, 32, device=NamedSharding(mesh, spec), **options)
        assert (loader.rank, loader.world_size) == (rank, world_size)
        whole = tok.Loader(folder, 32 * world_size, rank=0, world_size=1, **options)
        for batch, expected in zip(loader, whole, strict=True):
            for key, array in batch.items():
                assert (len(array), array.is_fully_addressable) == (32 * world_size, False)
                for shard in array.addressable_shards:
                    wanted = expected[key][shard.index]
                    assert np.array_equal(np.asarray(shard.data)[: len(wanted)], wanted)
        assert int((batch["row"] >= 0).sum()) == len(expected["row"])  # a sum over both processes
    jax.distributed.shutdown()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
