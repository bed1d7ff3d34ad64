"""Picks, for `model=`, the keys and the layout with which a model of `transformers` keeps a row's segments apart.

A wrong choice here trains on wrong data in silence. So each choice comes from a table of experiments, and a model
that is not in the table is refused.
"""

import dataclasses
import re
import sys
from collections.abc import Sequence
from typing import Any

from tok.base.errors import TokError
from tok.base.progress import warn
from tok.loader.integrations.architectures.given import GivenModel, config_of
from tok.loader.integrations.architectures.obstacles import (
    LEAKS,
    UNKNOWN,
    check_extra_mask,
    check_task,
    layer_types,
    obstacle_of,
    window_of_layers,
)
from tok.loader.integrations.architectures.table import ModelFinding, findings
from tok.loader.integrations.architectures.trial import NoTrialError, keeps_documents_apart
from tok.loader.integrations.document_keys import keys_of_documents
from tok.loader.integrations.model_vocab import check_model_vocab
from tok.loader.rows.rows import Rows
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.packed import FLASH_KEYS, PackedTask
from tok.loader.tasks.task import Task


def suit(
    task: Task, keys: Sequence[str] | None, model: Any, sources: Sequence[Rows], for_transformers: bool
) -> tuple[Task, tuple[str, ...]]:
    """Return the task as it is to run, and its keys. With a model, `keys` come on top of those that it needs."""
    rows = sources[0]
    asked = () if keys is None else task.choose_keys(keys, rows, for_transformers)
    if isinstance(task, PackedTask):
        task = task.for_keys(asked)
    if model is None:
        return task, asked or task.choose_keys(None, rows, for_transformers)
    check_model_vocab(config_of(model), rows)
    if isinstance(task, PackedTask):
        task, needed = _fit(task, asked, GivenModel(model), max(sources, key=lambda one: one.widths))
    else:
        needed = keys_of_documents(task, rows, config_of(model))
    return task, task.choose_keys([*needed, *asked], rows, for_transformers)


def _fit(
    task: PackedTask, asked: Sequence[str], model: GivenModel, widest: Rows
) -> tuple[PackedTask, list[str]]:
    """Return the task with the options that keep segments apart in this model, and the keys that it needs."""
    causal, width = isinstance(task, Causal), widest.widths[0]
    found = model.finding(findings().causal if causal else findings().masked, causal)
    check_task(task, model, found)
    if task.layout == "separate":
        as_the_user_says = ModelFinding(
            "separate", shifts_labels=not (isinstance(task, Causal) and task.shift_labels)
        )
        return shaped(task, model, found or as_the_user_says, width)
    if obstacle := obstacle_of(model, found, width):
        raise TokError(obstacle, _ways_out(task))
    assert found is not None
    task, keys = shaped(task, model, found, width)
    if "attention_mask" in asked and "attention_mask" not in keys:
        check_extra_mask(model, found, width)
        keys.append("attention_mask")
    _try_what_the_table_cannot_know(task, keys, model, widest)
    _check_temperature(task, model.config, width)
    return task, keys


def shaped(
    task: PackedTask, model: GivenModel, found: ModelFinding, width: int
) -> tuple[PackedTask, list[str]]:
    """Return the task and the keys that tell the model where segments lie, in the way that was found for it."""
    keys = ["input_ids", "labels", *(["mm_token_type_ids"] if found.needs_token_types else [])]
    if isinstance(task, Causal):
        task = dataclasses.replace(task, shift_labels=not found.shifts_labels)
    if task.layout == "separate":
        return task, [*keys, "attention_mask"]
    first = found.first_position
    offset = first if isinstance(first, int) else int(model.config.pad_token_id) + 1
    task = dataclasses.replace(
        task,
        position_offset=offset,
        attention="bool" if model.attention == "sdpa" else "additive",
        mask_dtype=model.dtype if model.dtype in ("float16", "bfloat16") else "float32",
        sliding_window=None,
    )
    keys += ["position_ids", "use_cache"] if isinstance(task, Causal) else ["position_ids"]
    if "flash" in model.attention or found.way == "lengths":
        return dataclasses.replace(task, layout="flat"), [*keys, *FLASH_KEYS]
    if found.way == "positions":
        return task, keys
    task = dataclasses.replace(task, sliding_window=_reach_of_window(task, model.config, width))
    return task, [*keys, "attention_mask"]


def _reach_of_window(task: PackedTask, config: Any, width: int) -> int | None:
    """Return how many places away a token sees in the sliding layers, or None if one mask suits all layers."""
    window = window_of_layers(config, width)
    if window is None or not layer_types(config):
        return None
    return window if task.LOOKS_AHEAD else window - 1  # a decoder's window counts the token itself


def _try_what_the_table_cannot_know(
    task: PackedTask, keys: Sequence[str], model: GivenModel, rows: Rows
) -> None:
    installed, tested = sys.modules["transformers"].__version__, findings().transformers
    caller = model.untested_caller
    if caller is None and _release(installed) >= _release(tested):
        return
    name = model.name if caller is None else type(caller).__name__
    try:
        is_apart = keeps_documents_apart(model, task, keys, rows)
    except NoTrialError as reason:
        untried = f"{name} has a forward of its own and could not be tried, since {reason}"
        if model.has_own_forward():
            raise TokError(
                f"{untried}; {UNKNOWN}",
                f"If it hands every key of the batch on, pass model=model.config. Otherwise: {_ways_out(task)}",
            ) from reason
        # The class is in the table, and a wrapper may well take its batch in another way.
        if caller is not None:
            warn(f"{untried}; documents stay apart only if it hands every key of the batch on")
        else:
            warn(
                f"{name} is known to keep documents apart in transformers {tested}, and {installed} is older; "
                f"it could not be tried here, since {reason}"
            )
        return
    if not is_apart:
        cause = f"in transformers {installed}" if caller is None else "with its own forward"
        raise TokError(f"{name} mixed two documents in a trial {cause}, {LEAKS}", _ways_out(task))


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]


def _ways_out(task: PackedTask) -> str:
    return (
        f"Pass task=tok.{type(task).__name__}(layout='separate'), which gives each segment a line of its own. "
        "If you know what the model needs, leave model= out, and set keys= and the task's own options: layout, "
        "position_offset, attention, mask_dtype and sliding_window."
    )


def _check_temperature(task: PackedTask, config: Any, width: int) -> None:
    """Warn where Llama 4 would scale attention by a token's place in the line, and not by `position_ids`."""
    if not getattr(config, "attn_temperature_tuning", False):
        return
    if task.layout == "flat" or width > config.floor_scale:
        warn(
            f"{config.model_type} sharpens attention past place {config.floor_scale:,} of a line, whichever document "
            "lies there; layout='separate' avoids that"
        )
