"""Reads a loader's state from a JSON file, for `tok decode --state`, and finds how that loader was made."""

import json
from typing import Any

from tok.base.errors import TokError, require
from tok.loader.state import STEP_OPTIONS, is_state
from tok.loader.tasks.causal import Causal
from tok.loader.tasks.documents import Documents
from tok.loader.tasks.fields import Fields
from tok.loader.tasks.masked import Masked
from tok.loader.tasks.preference import Preference
from tok.loader.tasks.task import Task
from tok.loader.tasks.translation import Translation
from tok.reports.options import DecodeOptions
from tok.storage.places import Place
from tok.storage.stores import store_at

# These are named as tok.Loader names them.
LOADER_OPTIONS = (*STEP_OPTIONS, "seed", "shuffle", "shuffle_buffer", "lanes")
TASKS = {task.__name__: task for task in (Causal, Masked, Documents, Fields, Preference, Translation)}
HOW_TO_SAVE = "Write it with json.dump(loader.state_dict(), file), with nothing around it."


def read_state(path: Place) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(store_at(path.parent).read(path.name))
    except OSError as error:
        raise TokError(f"cannot read {path}: {error.strerror}", "Check the state's path.") from None
    except ValueError as error:
        raise TokError(f"{path} is not JSON: {error}", HOW_TO_SAVE) from None
    if not is_state(state):
        raise TokError(f"{path} is not the state of a tok.Loader", HOW_TO_SAVE)
    for name in LOADER_OPTIONS:
        if name in state and type(state[name]) is not (bool if name in ("drop_last", "shuffle") else int):
            raise TokError(f"{path} is damaged: {name} cannot be {state[name]!r}", HOW_TO_SAVE)
    return state


def task_of(state: dict[str, Any], path: Place) -> Task:
    """Return the task that the state was saved with."""
    settings = dict(state["task"])
    name = str(settings.pop("name", None))
    if name not in TASKS:
        raise TokError(
            f"{path} is a state of the task {name}, whose rows `tok decode` cannot print",
            "Load it into the run's loader, and call batch_at(step).",
        )
    try:
        task: Task = TASKS[name](**settings)
    except TypeError:
        raise TokError(f"{path} has options that tok.{name} does not know", "Upgrade tok.") from None
    return task


def loader_options(options: DecodeOptions, state: dict[str, Any] | None) -> dict[str, Any]:
    """Return the loader's arguments: those that the state has, and the command's for the rest."""
    given = {name: getattr(options, name) for name in LOADER_OPTIONS}
    if state is None:
        return given
    saved = {"lanes": 1, "max_length": state["task"].get("max_length")} | state
    usual = DecodeOptions()
    for name in (*LOADER_OPTIONS, "max_length"):
        value = getattr(options, name)
        require(
            value in (getattr(usual, name), saved.get(name, value)),
            f"{options.state} has {name} {saved.get(name)}, and this command was given {value}",
            "Leave that option out, since the state takes its place.",
        )
    return {name: saved.get(name, value) for name, value in given.items()}
