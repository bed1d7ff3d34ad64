"""Writes a loader's position as a small dict, and reads every version of that dict into one `SavedState`.

A state holds enough of the loader's settings to tell whether its position means the same in another loader. It is
written in the lowest version that can hold it, so an earlier tok takes what it can follow and refuses the rest.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.loader.opening import OpenData
from tok.loader.order.cursor import Cursor
from tok.loader.order.history import ENDLESS, Point, Stint
from tok.loader.order.regimes import Share, regime_at
from tok.loader.order.schedule import Schedule, ScheduledPhase
from tok.loader.rows.rows import Rows
from tok.loader.tasks.encoder_decoder import EncoderDecoder, EncoderDecoderRows
from tok.loader.tasks.task import FORM, Task

MIXTURE_VERSION, PLAN_VERSION, LANES_VERSION, CONTINUED_VERSION = VERSIONS = 1, 2, 3, 4
REQUIRED = {"version", "data", "weights", "task", "shuffle", "seed", "shuffle_buffer", "epoch", "rows"}
STEP_OPTIONS = ("batch_size", "world_size", "drop_last")  # a resume may change them; `tok decode` needs them
CONTINUED_FIELDS = ("dealing", "epoch_rows", "dropped_rows")  # of a first phase that continues a mixture


@dataclass(frozen=True)
class SavedState:
    """A state of any version, as it is read."""

    schedule: Schedule
    names_dealing: bool  # if not, the state of a list with lanes looks like that of a mixture
    data: Any  # the content of each source of a plan, or one digest of those of a mixture
    task: dict[str, Any]
    order: dict[str, Any]  # as `order_options` gives them
    step_rows: list[int] | None  # of each phase, and only with buckets
    epoch: int
    position: int
    history: tuple[Stint, ...]  # empty if the state does not say how the run came here
    frames: Any  # as `frames_of` gives them, or None if the state has none


def order_options(data: OpenData) -> dict[str, Any]:
    """Return the loader's arguments that decide the order, but for the lanes, which the schedule has."""
    shuffle, seed, window_rows = dataclasses.astuple(data.mixture.shuffling)
    return {"shuffle": shuffle, "seed": seed, "shuffle_buffer": window_rows}


def state_of(data: OpenData, share: Share, cursor: Cursor, further: int = 0) -> dict[str, Any]:
    """Return the state of a loader at that cursor, or so many steps `further` in the same epoch."""
    schedule, contents = data.mixture.schedule, data.sources.contents()
    first = schedule.phases[0]
    state: dict[str, Any]
    if schedule.repeats:
        version = MIXTURE_VERSION if schedule.lanes == 1 else LANES_VERSION
        state = {"version": version, "data": digest(contents), "weights": list(first.weights)}
        if data.sources.could_be_list_in_lanes(first.weights):
            state["dealing"] = first.dealing
    else:
        state = {
            "version": CONTINUED_VERSION if first.epoch_rows else PLAN_VERSION,
            "data": contents,
            "weights": [list(phase.weights) for phase in schedule.phases],
            "phase_rows": [phase.rows for phase in schedule.phases],
            "ramps": [phase.dealing == "ramp" for phase in schedule.phases],
        }
        if first.epoch_rows:
            state |= {name: getattr(first, name) for name in CONTINUED_FIELDS}
    state |= {"task": data.task.settings(), **order_options(data)}
    if state["task"].get("add_special_tokens") and (frames := frames_of(data)):
        state["frames"] = frames  # they come from the tokenizer's files, which the data's content leaves out
    if schedule.lanes > 1:
        state["lanes"] = schedule.lanes
    if data.spec.buckets is not None:
        sizes = [regime_at(cursor.regimes, start).share.step_rows for start in schedule.starts]
        state["step_rows"] = sizes if len(cursor.regimes) > 1 else sizes[0]
    (epoch, position), history = cursor.point(further), cursor.history(further)
    state |= {"epoch": epoch, "rows": position}
    if history and all(stint.kind == "assumed" for stint in history):
        return state  # nothing is known yet of how this run steps
    return (
        state | {name: getattr(share, name) for name in STEP_OPTIONS} | {"history": list(map(list, history))}
    )


def is_state(value: object) -> bool:
    return isinstance(value, Mapping) and set(value) >= REQUIRED and isinstance(value["task"], Mapping)


def upgrade(state: Mapping[str, Any], data: OpenData) -> SavedState:
    """Return a state of any version in the one form that the rest of the loader knows.

    Version 1 is the state of a folder or a mixture, and 3 is that with lanes. Version 2 is the state of a plan, and
    4 is that of a plan whose first phase continues a mixture.
    """
    if not is_state(state):
        raise TokError("this is not the state of a tok.Loader", "Pass what state_dict() returned.")
    version, epoch, rows = state["version"], state["epoch"], state["rows"]
    if version not in VERSIONS:
        raise TokError(f"the state has version {version}, which this tok does not know", "Upgrade tok.")
    if not (isinstance(epoch, int) and isinstance(rows, int) and epoch >= 0 and rows >= 0):
        raise damaged(f"epoch {epoch!r}, rows {rows!r}")

    repeats = version in (MIXTURE_VERSION, LANES_VERSION)
    try:
        if repeats:  # the length of its epoch is not stored
            tables = [{"rows": rows, "weights": state["weights"], "dealing": state.get("dealing", "in turn")}]
        else:
            stored = zip(state["phase_rows"], state["weights"], state["ramps"], strict=True)
            tables = [
                {"rows": length, "weights": weights, "dealing": "ramp" if ramp else "balanced"}
                for length, weights, ramp in stored
            ]
        if version == CONTINUED_VERSION:
            tables[0] |= {name: state[name] for name in CONTINUED_FIELDS}
            if not 0 <= state["dropped_rows"] < state["epoch_rows"]:
                raise ValueError
        schedule = Schedule(msgspec.convert(tables, list[ScheduledPhase]), state.get("lanes", 1), repeats)
    except (KeyError, TypeError, ValueError, IndexError, ZeroDivisionError):
        raise damaged("its weights or phases cannot be read") from None
    if not isinstance(state["data"], str if repeats else list):
        raise damaged(f"data {state['data']!r}")
    if rows > schedule.rows:
        raise damaged(f"rows {rows}")

    # Earlier releases left out some options that were at their default, and stored one that decides no row.
    saved_task = dict(state["task"])
    for option in dataclasses.fields(data.task):  # type: ignore[arg-type]
        if option.metadata != FORM and option.default is not dataclasses.MISSING:
            saved_task.setdefault(option.name, option.default)
    saved_task.pop("attention", None)
    order = {name: state[name] for name in ("shuffle", "seed", "shuffle_buffer")}
    step_rows = state.get("step_rows")
    if step_rows is not None and not isinstance(step_rows, list):
        step_rows = [step_rows] * len(schedule.phases)
    history = _history_of(state.get("history", []), Point(epoch, rows), repeats)
    named = _by_content(state["data"], data.sources.rows[: len(schedule.phases[0].weights)])
    return SavedState(
        schedule,
        "dealing" in state,
        named,
        saved_task,
        order,
        step_rows,
        epoch,
        rows,
        history,
        state.get("frames"),
    )


def _history_of(stored: Any, point: Point, repeats: bool) -> tuple[Stint, ...]:
    """Return a state's stints, or none if they do not lead to its point, as when someone has edited that."""
    try:
        history = msgspec.convert(stored, tuple[Stint, ...])
    except msgspec.ValidationError:
        raise damaged("its history cannot be read") from None
    for stint in history:
        has_size = stint.batch_size > 0 and stint.world_size > 0
        if not (has_size and 0 <= stint.position < stint.stop and 0 <= stint.steps < ENDLESS):
            raise damaged(f"its history has {list(stint)}")
    if not history or bool(history[-1].epoch_rows) != repeats:  # a plan counts a mixture's rows anew
        return history
    last = history[-1]
    is_between_epochs = last.end < point and point.position in (0, last.epoch_rows)
    return history if last.end == point or is_between_epochs else ()


def counts_untrained_rows(saved: SavedState, data: OpenData) -> bool:
    """Tell whether the state was saved from these sources when they had rows that the task now leaves out."""
    sources = data.sources.rows[: len(saved.schedule.phases[0].weights)]
    changed = [rows.content for rows in sources if rows.identity != rows.content]
    if isinstance(saved.data, list):
        return any(content in saved.data for content in changed)
    return bool(changed) and saved.data == digest([rows.content for rows in sources])


def plain_task_of(saved: SavedState, data: OpenData) -> Task | None:
    """Return the task without its tokenizer's frames, if it has them and the state was saved without."""
    task = data.task
    if isinstance(task, EncoderDecoder) and task.add_special_tokens and not saved.task["add_special_tokens"]:
        return task.with_plain_frames()
    return None


def frames_of(data: OpenData) -> list[list[int | None]] | None:
    """Return the special ids of an encoder's and a decoder's row, with None for the text. Other tasks have none."""
    rows = data.sources.rows[0]
    if not isinstance(rows, EncoderDecoderRows):
        return None
    return [[token for token, _ in frame.items] for frame in (rows.frames.source, rows.frames.output)]


def _by_content(saved: Any, sources: list[Rows]) -> Any:
    """Return a state's names for its data, with those that are the fingerprints of these sources as their contents."""
    if isinstance(saved, list):
        contents = {rows.fingerprint: rows.content for rows in sources}
        return [contents.get(str(name), name) for name in saved]
    is_by_fingerprint = saved == digest([rows.fingerprint for rows in sources])
    return digest([rows.content for rows in sources]) if is_by_fingerprint else saved


def damaged(detail: str) -> TokError:
    return TokError(f"the state is damaged: {detail}", "Use an earlier checkpoint.")
