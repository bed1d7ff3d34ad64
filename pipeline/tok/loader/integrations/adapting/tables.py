"""Makes the new values of a tensor that has a row for each id, and puts them in its place."""

from dataclasses import dataclass
from typing import Any

from tok.vocab.files.old_ids import OldIds


@dataclass(frozen=True)
class IdTable:
    """A parameter or a buffer, and its axis that runs over the ids."""

    tensor: Any
    axis: int


def new_table(table: IdTable, origin: OldIds, new_rows: int) -> Any:
    """Return the values for the new vocabulary, with the old dtype and on the old device.

    A row of padding is the mean of all old pieces, so its logit is their mean. A row of zeros would get most of the
    probability in a model whose logits are all negative, as GPT-2's are.
    """
    import torch

    old = table.tensor.detach().movedim(table.axis, 0)[: origin.old_size]
    precise = torch.promote_types(old.dtype, torch.float32)
    sources = origin.old_ids + [[]] * (new_rows - len(origin.old_ids))
    new = old[[ids[0] if ids else 0 for ids in sources]]
    for row, ids in enumerate(sources):
        if len(ids) > 1:
            new[row] = old[ids].mean(0, dtype=precise)
    if unspelled := [row for row, ids in enumerate(sources) if not ids]:
        new[unspelled] = old.mean(0, dtype=precise).to(old.dtype)
    return new.movedim(0, table.axis).contiguous()


def store_table(table: IdTable, values: Any) -> None:
    """Give the tensor these values. It stays the same object, so what was tied stays tied."""
    import torch

    table.tensor.grad = None
    # While an earlier loss lives, autograd expects the old shape. Only a change of dtype makes it forget that.
    table.tensor.data = values.new_empty(0, dtype=torch.complex64)
    table.tensor.data = values
