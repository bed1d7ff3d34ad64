"""Wraps a loader as torch's IterableDataset of whole batches.

Accelerate reads such a dataset on rank 0 alone and deals the batches out, so for it every rank's batches are made.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tok.base.errors import TokError, import_extra
from tok.loader.devices.device import Batch
from tok.loader.integrations import callers

if TYPE_CHECKING:
    from tok.loader.loader import Loader

data = import_extra("torch.utils.data", "torch", "as_torch_dataset()")
NO_WORKERS = (
    "a tok.Loader cannot run in a DataLoader's worker processes: each would repeat the same batches",
    "Use DataLoader(dataset, batch_size=None, num_workers=0); the loader has threads of its own.",
)
State = dict[str, Any]


class BatchDataset(data.IterableDataset):  # type: ignore[name-defined,misc]
    """A loader's batches, as a dataset.

    It has no set_epoch: Accelerate would call that with its own count, which restarts at 0 on a resume.
    """

    def __init__(
        self, loader: "Loader", steps_of_all_ranks: Callable[[], Iterator[tuple[Batch, State]]]
    ) -> None:
        self._loader, self._steps_of_all_ranks = loader, steps_of_all_ranks
        self._read_ahead: State | None = None  # the state after the step that Accelerate holds

    def __len__(self) -> int:
        return len(self._loader) * (self._loader.world_size if callers.within_accelerate() else 1)

    def __iter__(self) -> Iterator[Batch]:
        if data.get_worker_info() is not None:
            raise TokError(*NO_WORKERS)
        self._read_ahead = None
        return self._each_ranks_batch() if callers.within_accelerate() else iter(self._loader)

    def _each_ranks_batch(self) -> Iterator[Batch]:
        """Yield the batch of each rank in turn. Accelerate takes them all on rank 0, and deals them out."""
        size, ranks = self._loader.batch_size, self._loader.world_size
        for step, state in self._steps_of_all_ranks():
            for rank in range(ranks):
                if rank == ranks - 1:
                    self._read_ahead = state
                yield _lines(step, slice(rank * size, (rank + 1) * size))
        self._read_ahead = None

    def __reduce__(self) -> Any:
        raise TokError(*NO_WORKERS)

    def state_dict(self) -> State:
        """Return the state. With `use_stateful_dataloader`, Accelerate asks before it reads ahead, and allows for that."""
        if self._read_ahead is not None and callers.within_accelerate():
            return self._read_ahead
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._read_ahead = None
        self._loader.load_state_dict(state)


def _lines(value: Any, lines: slice) -> Any:
    if isinstance(value, dict):
        return {key: _lines(inner, lines) for key, inner in value.items()}
    return value if isinstance(value, bool) else value[lines]
