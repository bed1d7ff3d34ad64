"""Finds, as a loader is made, what would go wrong with its steps, even in a phase that is weeks away."""

from collections.abc import Sequence

from tok.base.errors import TokError, require
from tok.base.labels import LABEL_COLUMNS
from tok.base.progress import warn
from tok.base.sizes import counted
from tok.loader.devices.device import Device
from tok.loader.opening import OpenData
from tok.loader.order.regimes import Regime
from tok.loader.rows.documents.fields import FieldRows
from tok.loader.rows.documents.framed import FramedRows
from tok.loader.rows.sharded import KEPT


def check_steps(data: OpenData, regimes: Sequence[Regime], device: Device, on_numpy: bool) -> None:
    require(
        not (on_numpy and data.spec.has_bfloat16),
        "numpy has no bfloat16 for the attention mask",
        "Pass device='cpu'.",
    )
    require(
        not (device.needs_full_batches and data.spec.shapes_vary),
        "a JAX sharding needs the same number of lines in every batch, and the same width on every process",
        "Use layout='packed', or for shards pad_to='max'.",
    )
    parts, schedule = device.line_parts(), data.sources.schedule
    for regime in regimes:
        whose = "the loader" if schedule.repeats else f"phase {schedule.phase_at(regime.start)}"
        require(
            regime.share.batch_size % parts == 0,
            f"{whose} has batches of {counted(regime.share.batch_size, 'row')}, which the sharding cannot divide "
            f"among {parts} devices",
            f"Give it a batch_size that is a multiple of {parts}.",
        )
    too_short = [regime for regime in regimes if not regime.steps]
    if len(too_short) == len(regimes):
        raise TokError(
            f"an epoch would have no batch: the data has {_rows_and_step(regimes[0])}",
            "Lower batch_size, pass drop_last=False, or use more data or shorter rows.",
        )
    for regime in too_short:
        warn(f"phase {schedule.phase_at(regime.start)} gives no batch: it has {_rows_and_step(regime)}")
    if _has_filler_that_counts(data, regimes):
        warn(
            "the last batches are filled up with rows that this loss cannot pass over, as it can a label of -100; "
            "add 'row' to keys=, and leave out the rows where it is -1"
        )
    if not regimes[0].share.drop_last and data.sources.has_uneven_epochs():
        warn(
            "an epoch of a weighted mixture repeats some rows and leaves others out, even with "
            "drop_last=False; to see every row once, give the folders as a list"
        )


def _has_filler_that_counts(data: OpenData, regimes: Sequence[Regime]) -> bool:
    """Return whether some filler would pass for labels of floats, or for texts of an embedding model."""
    rows = data.sources.rows[0]
    if not isinstance(rows, FramedRows) or rows.has_mask or "row" in data.keys:
        return False
    labels = [name for name in LABEL_COLUMNS if name in rows.kept and {name, "labels"} & set(data.keys)]
    counts = isinstance(rows, FieldRows) or any(KEPT + name not in rows.filler for name in labels)
    return counts and any(
        one.share.fill and not one.share.drop_last and (one.stop - one.start) % one.share.step_rows
        for one in regimes
    )


def _rows_and_step(regime: Regime) -> str:
    share = regime.share
    ranks = f" on each of {share.world_size} ranks" if share.world_size > 1 else ""
    return f"{counted(regime.stop - regime.start, 'row')}, and a batch takes {share.batch_size:,}{ranks}"
