"""Finds where a saved state goes on in this loader, or refuses it with the name of what differs.

A folder or a mixture must be as it was. A plan may have changed in all that has not been read yet. A mixture's state
can also go on under a plan, whose first phase then takes over the mixture's way of dealing.
"""

from collections.abc import Sequence
from dataclasses import replace

from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.loader.opening import OpenData
from tok.loader.order.buckets import window_of
from tok.loader.order.cursor import Cursor
from tok.loader.order.dealing import whole_weights
from tok.loader.order.history import Point, assumed_history
from tok.loader.order.regimes import Regime, Share, regime_at, regimes_of
from tok.loader.order.schedule import Schedule, ScheduledPhase
from tok.loader.state import SavedState, damaged, frames_of, order_options

AS_IT_WAS = "Make the loader as it was made when the state was saved, or start afresh without the state."
ONLY_THE_FUTURE = (
    "Keep what has been read as it was. A phase may be added, and the current one lengthened or cut short."
)


def resume(saved: SavedState, data: OpenData, share: Share) -> tuple[Schedule, Cursor]:
    """Return the schedule and the cursor with which the state goes on."""
    schedule, task = data.sources.schedule, data.task.settings()
    _check_same("the task", saved.task.get("name"), task["name"])
    for option in task | saved.task:
        _check_same(f"the task's {option}", saved.task.get(option), task.get(option))
    if saved.frames is not None:
        _check_same("the special tokens", saved.frames, frames_of(data))
    for option, value in order_options(data).items():
        _check_same(option, saved.order[option], value)
    _check_same("lanes", saved.schedule.lanes, schedule.lanes)
    regimes = data.sources.regimes(share)
    if schedule.repeats:
        point = Point(saved.epoch, _position_in_epoch(saved, data, share))
    else:
        if saved.schedule.repeats:
            saved = _as_first_phase(saved, data, regimes[0])
        schedule = _with_first_phase_of(saved.schedule, schedule)
        _check_past(saved, schedule, data, regimes)
        point = Point(0, saved.position)
    history = saved.history or assumed_history(point, regimes, schedule.repeats)
    return schedule, Cursor(regimes, schedule.repeats, point, history, restored=True)


def _position_in_epoch(saved: SavedState, data: OpenData, share: Share) -> int:
    if not saved.schedule.repeats:
        raise TokError("the state was saved from a plan, and this loader has none", AS_IT_WAS)
    if saved.data != digest(data.sources.contents()):
        raise TokError("the state was saved from other data, or the data was rebuilt since", AS_IT_WAS)
    was, now = saved.schedule.phases[0], data.sources.schedule.phases[0]
    _check_same("weights", was.weights, now.weights)
    if saved.names_dealing and was.dealing != now.dealing:
        raise TokError("with lanes, a list of folders and {folder: weight} have different orders", AS_IT_WAS)
    if saved.position > now.rows:
        raise damaged(f"epoch {saved.epoch}, rows {saved.position}")
    if saved.step_rows is None or saved.step_rows == [share.step_rows] or not saved.position:
        return saved.position
    if Share(saved.step_rows[0], drop_last=share.drop_last).steps(now.rows - saved.position):
        raise _other_step(saved.step_rows[0])
    return now.rows


def _as_first_phase(saved: SavedState, data: OpenData, first: Regime) -> SavedState:
    """Return the state of a folder or a mixture as that of a plan of one phase, which has given the same rows."""
    (phase,), lanes, share = saved.schedule.phases, saved.schedule.lanes, first.share
    count, has_buckets = len(phase.weights), data.spec.buckets is not None
    contents = data.sources.contents()[:count]
    if saved.data != digest(contents):
        raise TokError("the state was saved from other data than the plan begins with", AS_IT_WAS)
    if data.sources.could_be_list_in_lanes(phase.weights) and not saved.names_dealing:
        raise TokError(
            "the state does not say whether its folders were a list or had weights, and with lanes those differ",
            "Load it into a loader without the plan, and give the plan that loader's state_dict().",
        )
    epoch_rows = used_rows = sum(rows.count for rows in data.sources.rows[:count])
    if saved.position > epoch_rows:
        raise damaged(f"epoch {saved.epoch}, rows {saved.position}")
    if count <= 2 and lanes == 1 and not has_buckets:  # a plan's own way deals these the same rows
        phase = replace(phase, dealing="balanced")
    else:
        if share.drop_last and epoch_rows >= share.step_rows:
            used_rows -= epoch_rows % share.step_rows
        if has_buckets and used_rows % share.step_rows:
            raise TokError(
                "with buckets, each epoch of this run ends in a short batch, and a plan has one only at its end",
                "Pass drop_last=True, or go on without the plan.",
            )
        phase = replace(phase, epoch_rows=epoch_rows, dropped_rows=epoch_rows - used_rows)
    position = saved.epoch * used_rows + min(saved.position, used_rows)
    unending = Schedule([replace(phase, rows=position + epoch_rows)], lanes)
    settled = _settled_rows(unending, [first._replace(stop=unending.rows)], position, data)
    so_far = Schedule([replace(phase, rows=settled)], lanes)
    return replace(saved, schedule=so_far, data=contents, position=position)


def _with_first_phase_of(saved: Schedule, plan: Schedule) -> Schedule:
    """Return the plan with the saved way of dealing its first phase, if that continues a mixture of its weights."""
    was, now = saved.phases[0], plan.phases[0]
    weights = _drawn_from(was.weights)
    # The weights of a list of folders are their sizes, which a plan has in lowest terms.
    is_same = _drawn_from(now.weights) in (weights, _drawn_from(whole_weights(was.weights)))
    if not (was.epoch_rows and is_same):
        return plan
    first = replace(
        was, rows=now.rows, weights=[weights.get(source, 0) for source in range(len(now.weights))]
    )
    return Schedule([first, *plan.phases[1:]], plan.lanes)


def _check_past(saved: SavedState, plan: Schedule, data: OpenData, regimes: Sequence[Regime]) -> None:
    """Refuse a plan that differs from the saved one in what has been read."""
    continues_mixture = plan.phases[0].epoch_rows > 0
    read = saved.position
    if data.spec.buckets is not None and (saved.position or continues_mixture):
        read = _settled_rows(saved.schedule, _same_steps(saved, regimes), saved.position, data)
    begun = [index for index, start in enumerate(saved.schedule.starts) if start < read]
    if continues_mixture and not begun:
        begun = [0]  # its way of dealing is that of the saved data alone
    for index in begun:
        _check_phase(index, saved.schedule, plan, read)
    drawn_from = {source for index in begun for source in _drawn_from(plan.phases[index].weights)}
    ours = data.sources.contents()
    for source, content in enumerate(saved.data):
        if source in drawn_from and content != ours[source]:
            raise TokError(
                f"source {source} of the plan is now {data.sources.names[source]}, which is not the data that was read",
                "Name the same folders in the same order in the phases that have begun, and do not rebuild them.",
            )
    if _settled_rows(plan, regimes, saved.position, data) != read:
        raise TokError(
            f"with buckets, the rows up to {read:,} were put in order together, and some have been read",
            f"Leave the plan's boundaries as they were up to row {read:,}.",
        )


def _same_steps(saved: SavedState, regimes: Sequence[Regime]) -> list[Regime]:
    """Return the regimes that a plan with buckets had. Refuse other steps in any phase that has begun."""
    plan, sizes = saved.schedule, saved.step_rows or []
    if len(sizes) != len(plan.phases):
        raise damaged("it lacks the size of a step")
    for index, (start, size) in enumerate(zip(plan.starts, sizes, strict=True)):
        has_begun = not index or start < saved.position
        if has_begun and size != regime_at(regimes, start).share.step_rows:
            raise _other_step(f"{size} in phase {index}" if len(sizes) > 1 else size)
    return regimes_of(plan, [(Share(size), ()) for size in sizes])


def _settled_rows(plan: Schedule, regimes: Sequence[Regime], position: int, data: OpenData) -> int:
    """Return where the past ends. Buckets may have handed out any row up to the end of their window."""
    if data.spec.buckets is None or not position:
        return position
    last_read = min(position, plan.rows) - 1
    return window_of(last_read, data.mixture.shuffling.window_rows, regime_at(regimes, last_read), plan).stop


def _check_phase(index: int, saved: Schedule, plan: Schedule, read: int) -> None:
    def refuse(change: str) -> TokError:
        return TokError(
            f"phase {index} {change}, and {read:,} rows of the plan have been read", ONLY_THE_FUTURE
        )

    if index >= len(plan.phases):
        raise refuse("is gone")
    was, now, room = saved.phases[index], plan.phases[index], read - saved.starts[index]
    was_ramp = was.dealing == "ramp"
    if _drawn_from(was.weights) != _drawn_from(now.weights):
        raise refuse(f"had the weights {_shares(was)} and now has {_shares(now)}")
    if was.dealing != now.dealing:
        raise refuse("was a ramp and is none now" if was_ramp else "was no ramp and is one now")
    if was_ramp and was.rows != now.rows:
        raise refuse(f"is a ramp that has begun, whose length was {was.rows:,} rows and is now {now.rows:,}")
    if min(was.rows, room) != min(now.rows, room):
        raise refuse(f"had {was.rows:,} rows and now has {now.rows:,}")


def _drawn_from(weights: list[int]) -> dict[int, int]:
    """Return the weights that are above 0, by source."""
    return {source: weight for source, weight in enumerate(weights) if weight}


def _shares(phase: ScheduledPhase) -> str:
    total, weights = sum(phase.weights), _drawn_from(phase.weights)
    return ", ".join(f"{weight / total:.6g} of source {source}" for source, weight in weights.items())


def _check_same(name: str, saved: object, ours: object) -> None:
    if saved != ours:
        raise TokError(f"the state was saved with {name} {saved!r}, and this loader has {ours!r}", AS_IT_WAS)


def _other_step(saved: object) -> TokError:
    return TokError(
        f"with buckets, a resume in mid-epoch must keep world_size × batch_size at {saved}",
        "Keep that product, or resume from the end of an epoch.",
    )
