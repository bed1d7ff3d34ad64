"""Finds the tensors and attributes of a model that depend on its vocabulary.

The model's class is built without weights, from the old config and from a changed one. What differs between the two
is what must change. So no architecture is named here, and the result is what `from_pretrained` would build.
"""

import copy
from collections.abc import Callable
from typing import Any

from tok.base.errors import TokError
from tok.loader.integrations.adapting.configs import BY_HAND, Renumbering, nested_configs, new_sizes
from tok.loader.integrations.adapting.tables import IdTable


def tables_of(model: Any, rows: int) -> list[IdTable]:
    """Return each tensor that has a row for each id. One that several modules share comes once."""
    tensors = _tensors(model)
    built = _tensors(_skeleton(model, rows, lambda config: {}))
    doubled = _tensors(_skeleton(model, rows, lambda config: new_sizes(config, rows, 2 * rows)))
    tables = {}
    for name, tensor in tensors.items():
        if name not in built:
            if rows in tensor.shape:
                raise TokError(
                    f"{name} may have a row for each id, and is no part of {type(model).__name__} as it is built",
                    "Adapt the model before you add to it.",
                )
        elif built[name].shape != doubled[name].shape:
            axis = _axis_of_ids(name, built[name].shape, doubled[name].shape, rows)
            _check_values(name, tensor, built[name].shape)
            tables[id(tensor)] = IdTable(tensor, axis)
    if not tables:
        raise TokError(f"{type(model).__name__} has no tensor with a row for each id", BY_HAND)
    return list(tables.values())


def _axis_of_ids(name: str, shape: Any, doubled: Any, rows: int) -> int:
    axes = [axis for axis in range(len(shape)) if shape[axis] != doubled[axis]]
    if [(shape[axis], doubled[axis]) for axis in axes] != [(rows, 2 * rows)]:
        raise TokError(f"{name} grows with the vocabulary, but not by one row for each id", BY_HAND)
    return axes[0]


def _check_values(name: str, tensor: Any, shape: Any) -> None:
    if tensor.is_meta:
        raise TokError(
            f"{name} is on the meta device, or is offloaded, so it has no values",
            "Load the model's weights without offloading. The CPU will do.",
        )
    if tensor.shape != shape:
        raise TokError(
            f"{name} has the shape {tuple(tensor.shape)}, where the model's config gives {tuple(shape)}",
            "Adapt the model before you shard it or replace its layers.",
        )
    if not tensor.is_floating_point() or tensor.element_size() < 2:
        raise TokError(f"{name} has a row of {tensor.dtype} for each id, and those have no mean", BY_HAND)


def changed_attributes(model: Any, renumbering: Renumbering) -> list[tuple[Any, dict[str, Any]]]:
    """Return each module with the new values of what it took from the config, such as `out_features`."""
    before = dict(_skeleton(model, renumbering.rows, lambda config: {}).named_modules())
    after = dict(_skeleton(model, renumbering.rows, renumbering.changes).named_modules())
    found = []
    for path, module in model.named_modules():
        if path not in before:
            continue
        own, old, new = (_numbers_of(one) for one in (module, before[path], after[path]))
        changes = {name: new[name] for name in own if own[name] == old.get(name) != new.get(name)}
        # A user may have set the config's pad id since the embeddings were built with another.
        if own.get("num_embeddings") == renumbering.rows and own.get("padding_idx") is not None:
            changes["padding_idx"] = renumbering.new_ids.get(own["padding_idx"])
        found.append((module, changes))
    return found


def check_positions(model: Any, renumbering: Renumbering) -> None:
    """Refuse to move the pad token of a model that counts positions from its id, as RoBERTa does."""
    for path, module in model.named_modules():
        pad = getattr(module, "padding_idx", None)
        if "position" in path and pad is not None and renumbering.new_ids.get(pad) != pad:
            raise TokError(
                f"{path} counts positions from the pad token's id, {pad}, and pruning has changed that id",
                "Prune to a size that keeps every piece before the pad token.",
            )


def _skeleton(model: Any, rows: int, changes: Callable[[Any], dict[str, Any]]) -> Any:
    """Return a model of the same class without weights, built with these changes to each of its configs."""
    import torch

    config = copy.deepcopy(model.config)
    for part, settings in [(part, changes(part)) for part in nested_configs(config, rows)]:
        for name, value in settings.items():
            setattr(part, name, value)
    try:
        with torch.device("meta"):
            return type(model)(config)
    except Exception as error:
        raise TokError(
            f"{type(model).__name__} cannot be built from a config alone, which shows tok what to change ({error})",
            "Adapt and save the model as its class of `transformers`, and load that into your own class.",
        ) from error


def _tensors(model: Any) -> dict[str, Any]:
    parameters = dict(model.named_parameters(remove_duplicate=False))
    return parameters | dict(model.named_buffers(remove_duplicate=False))


def _numbers_of(module: Any) -> dict[str, Any]:
    """Return a module's attributes that are whole numbers or lists of them."""
    return {name: value for name, value in vars(module).items() if _is_numbers(value)}


def _is_numbers(value: Any) -> bool:
    return all(map(_is_numbers, value)) if isinstance(value, list | tuple) else type(value) is int
