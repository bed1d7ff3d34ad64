"""A loader's state: its position, and enough of its settings to tell whether that position means the same here.

Version 1 is that of a folder or a mixture, whose settings must all be equal. Version 2 is that of a plan, which
may have changed in all that has not been read yet. Version 3 is version 1 with lanes, which an earlier tok must refuse.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.loader.data.sources import Sources
from tok.loader.order.buckets import window_of
from tok.loader.order.cursor import Share
from tok.loader.order.phases import Phased, Span
from tok.loader.rows.mixture import Shuffling
from tok.loader.tasks.task import Task

STEADY_VERSION, PLAN_VERSION, LANES_VERSION = 1, 2, 3
REQUIRED = {"version", "data", "weights", "task", "shuffle", "seed", "shuffle_buffer", "epoch", "rows"}
AS_IT_WAS = "Make the loader as it was made when the state was saved, or start afresh without the state."
ONLY_THE_FUTURE = (
    "Keep what has been read as it was. A phase may be added, and the current one lengthened or cut short."
)


@dataclass(frozen=True)
class Settings:
    sources: Sources
    task: Task
    shuffling: Shuffling
    share: Share

    @property
    def _bucketed(self) -> bool:
        return self.task.bucketing()[0] is not None

    def _fingerprints(self) -> list[str]:
        return [rows.fingerprint for rows in self.sources.rows]

    def state(self, epoch: int, position: int) -> dict[str, Any]:
        schedule = self.sources.schedule
        state: dict[str, Any]
        if isinstance(schedule, Phased):
            state = {
                "version": PLAN_VERSION,
                "data": self._fingerprints(),
                "weights": [list(span.weights) for span in schedule.spans],
                "phase_rows": [span.rows for span in schedule.spans],
                "ramps": [span.ramp for span in schedule.spans],
            }
        else:
            data = digest(self._fingerprints())
            version = STEADY_VERSION if schedule.lanes == 1 else LANES_VERSION
            state = {"version": version, "data": data, "weights": list(schedule.weights)}
        shuffle, seed, window_rows = dataclasses.astuple(self.shuffling)
        state |= {
            "task": self.task.settings(),
            "shuffle": shuffle,
            "seed": seed,
            "shuffle_buffer": window_rows,
        }
        if schedule.lanes > 1:
            state["lanes"] = schedule.lanes
        if self._bucketed:
            state["step_rows"] = self.share.step_rows
        return state | {"epoch": epoch, "rows": position}

    def place_of(self, state: Mapping[str, Any]) -> tuple[int, int]:
        """The epoch and the position at which a state goes on under these settings."""
        if (
            not isinstance(state, Mapping)
            or not set(state) >= REQUIRED
            or not isinstance(state["task"], Mapping)
        ):
            raise TokError("this is not the state of a tok.Loader", "Pass what state_dict() returned.")
        if state["version"] not in (STEADY_VERSION, PLAN_VERSION, LANES_VERSION):
            raise TokError(
                f"the state has version {state['version']}, which this tok does not know", "Upgrade tok."
            )
        epoch, rows = state["epoch"], state["rows"]
        if not (isinstance(epoch, int) and isinstance(rows, int) and epoch >= 0 and rows >= 0):
            raise _damaged(f"epoch {epoch!r}, rows {rows!r}")
        self._check_options(state)
        schedule = self.sources.schedule
        if isinstance(schedule, Phased):
            return 0, self._place_in_plan(schedule, state)
        if state["version"] == PLAN_VERSION:
            raise TokError("the state was saved from a plan, and this loader has none", AS_IT_WAS)
        if state["data"] != digest(self._fingerprints()):
            raise TokError("the state was saved from other data, or the data was rebuilt since", AS_IT_WAS)
        _check_same("weights", state["weights"], schedule.weights)
        if rows > schedule.rows:
            raise _damaged(f"epoch {epoch!r}, rows {rows!r}")
        saved_step = state.get("step_rows", self.share.step_rows)
        if saved_step == self.share.step_rows or not rows:
            return epoch, rows
        if Share(saved_step, drop_last=self.share.drop_last).steps(schedule.rows - rows):
            raise _other_step(saved_step)
        return epoch, schedule.rows

    def _check_options(self, state: Mapping[str, Any]) -> None:
        ours = self.state(0, 0)
        saved_task, our_task = self.task.deciding(state["task"]), self.task.deciding(ours["task"])
        _check_same("the task", saved_task.get("name"), our_task["name"])
        for option in our_task | saved_task:
            _check_same(f"the task's {option}", saved_task.get(option), our_task.get(option))
        for name in ("shuffle", "seed", "shuffle_buffer"):
            _check_same(name, state[name], ours[name])
        _check_same("lanes", state.get("lanes", 1), ours.get("lanes", 1))

    def _place_in_plan(self, plan: Phased, state: Mapping[str, Any]) -> int:
        if state["version"] != PLAN_VERSION:
            state = self._as_first_phase(plan, state)
        saved, position = _saved_plan(state), state["rows"]
        read = position
        if self._bucketed and position:
            if state.get("step_rows") != self.share.step_rows:
                raise _other_step(state.get("step_rows"))
            read = self._end_of_window(saved, position)
        for index, start in enumerate(saved.starts):
            if start < read:
                _check_phase(index, saved, plan, read)
        begun = [span for span, start in zip(saved.spans, saved.starts, strict=True) if start < read]
        ours = self._fingerprints()
        for source, fingerprint in enumerate(state["data"]):
            if any(span.weights[source] for span in begun) and fingerprint != ours[source]:
                raise TokError(
                    f"source {source} of the plan is now {self.sources.names[source]}, which is not the data that was read",
                    "Name the same folders in the same order in the phases that have begun, and do not rebuild them.",
                )
        if self._bucketed and position and self._end_of_window(plan, position) != read:
            raise TokError(
                f"with buckets, the rows up to {read:,} were put in order together, and some have been read",
                f"Leave the plan's boundaries as they were up to row {read:,}.",
            )
        return int(position)

    def _end_of_window(self, plan: Phased, position: int) -> int:
        """Buckets may have handed out any row up to there."""
        window_rows, step_rows = self.shuffling.window_rows, self.share.step_rows
        return window_of(min(position, plan.rows) - 1, window_rows, step_rows, plan.starts, plan.rows).stop

    def _as_first_phase(self, plan: Phased, state: Mapping[str, Any]) -> dict[str, Any]:
        """A run without a plan can go on under one whose first phase deals the same rows."""
        count = len(state["weights"])
        if count > 2 or self._bucketed or plan.lanes > 1:
            raise TokError(
                "the state was saved without a plan, and a plan deals "
                "three or more folders, buckets or lanes in another order",
                "Go on without the plan. A run that starts as a plan, even of one phase, can be changed later.",
            )
        fingerprints = self._fingerprints()[:count]
        if state["data"] != digest(fingerprints):
            raise TokError("the state was saved from other data than the plan begins with", AS_IT_WAS)
        position = state["epoch"] * sum(rows.count for rows in self.sources.rows[:count]) + state["rows"]
        phase = {"weights": [state["weights"]], "phase_rows": [position + 1], "ramps": [False]}
        return {**state, **phase, "data": fingerprints, "rows": position}


def _saved_plan(state: Mapping[str, Any]) -> Phased:
    try:
        phases = zip(state["phase_rows"], state["weights"], state["ramps"], strict=True)
        spans = [{"rows": rows, "weights": weights, "ramp": ramp} for rows, weights, ramp in phases]
        plan = Phased(msgspec.convert(spans, list[Span]))
    except (KeyError, TypeError, ValueError, IndexError, ZeroDivisionError):
        raise _damaged("its plan cannot be read") from None
    if state["rows"] > plan.rows:
        raise _damaged(f"rows {state['rows']}")
    return plan


def _check_phase(index: int, saved: Phased, plan: Phased, read: int) -> None:
    def refuse(change: str) -> TokError:
        return TokError(
            f"phase {index} {change}, and {read:,} rows of the plan have been read", ONLY_THE_FUTURE
        )

    if index >= len(plan.spans):
        raise refuse("is gone")
    was, now, room = saved.spans[index], plan.spans[index], read - saved.starts[index]
    if _drawn_from(was) != _drawn_from(now):
        raise refuse(f"had the weights {_shares(was)} and now has {_shares(now)}")
    if was.ramp != now.ramp:
        raise refuse("was a ramp and is none now" if was.ramp else "was no ramp and is one now")
    if was.ramp and was.rows != now.rows:
        raise refuse(f"is a ramp that has begun, whose length was {was.rows:,} rows and is now {now.rows:,}")
    if min(was.rows, room) != min(now.rows, room):
        raise refuse(f"had {was.rows:,} rows and now has {now.rows:,}")


def _drawn_from(span: Span) -> dict[int, int]:
    return {source: weight for source, weight in enumerate(span.weights) if weight}


def _shares(span: Span) -> str:
    total = sum(span.weights)
    return ", ".join(
        f"{weight / total:.6g} of source {source}" for source, weight in _drawn_from(span).items()
    )


def _check_same(name: str, saved: object, ours: object) -> None:
    if saved != ours:
        raise TokError(f"the state was saved with {name} {saved}, and this loader has {ours}", AS_IT_WAS)


def _damaged(detail: str) -> TokError:
    return TokError(f"the state is damaged: {detail}", "Use an earlier checkpoint.")


def _other_step(saved: object) -> TokError:
    return TokError(
        f"with buckets, a resume in mid-epoch must keep world_size × batch_size at {saved}",
        "Keep that product, or resume from the end of an epoch.",
    )
