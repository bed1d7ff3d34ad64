"""A loader as torch's IterableDataset."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from tok.base.errors import TokError, import_extra
from tok.loader.loading import Loader
from tok.loader.ring import Batch

data = import_extra("torch.utils.data", "torch", "as_torch_dataset()")
NO_WORKERS = (
    "a tok.Loader cannot run in a DataLoader's worker processes: each would repeat the same batches",
    "Use DataLoader(dataset, batch_size=None, num_workers=0); the loader has threads of its own.",
)


def _called_by_accelerate() -> bool:
    """Accelerate shards whatever it prepares, and gives a dataset no way to say that it is sharded already."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != "accelerate.data_loader":
        frame = frame.f_back
    return frame is not None


class BatchDataset(data.IterableDataset):  # type: ignore[name-defined,misc]
    """It has no set_epoch: Accelerate would call that with its own count, which restarts at 0 on a resume."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return len(self._loader) * (self._loader.world_size if _called_by_accelerate() else 1)

    def __iter__(self) -> Iterator[Batch]:
        if data.get_worker_info() is not None:
            raise TokError(*NO_WORKERS)
        if self._loader.world_size == 1 or not _called_by_accelerate():
            return iter(self._loader)
        self._loader._serve_all_ranks()
        return self._each_ranks_batch(iter(self._loader))

    def _each_ranks_batch(self, steps: Iterator[Batch]) -> Iterator[Batch]:
        size = self._loader.batch_size
        for step in steps:
            if "cu_seqlens" in step:
                raise TokError(
                    "Accelerate cannot deal out cu_seqlens", "Use the loader as it is, without prepare()."
                )
            for start in range(0, size * self._loader.world_size, size):
                yield {key: values[start : start + size] for key, values in step.items()}

    def __reduce__(self) -> Any:
        raise TokError(*NO_WORKERS)

    def state_dict(self) -> dict[str, Any]:
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._loader.load_state_dict(state)
