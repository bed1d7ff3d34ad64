"""Lays one batch of packed rows out anew on the host: as a single line, or with a line for each segment.

Every array that has a cell for each token moves alike, and keeps its spare last column.
"""

from collections.abc import Mapping

import numpy as np

from tok.base.arrays import Array
from tok.loader.rows.rows import PADDING, START, Compact


def _real_cells(marks: Array) -> Array:
    """Return which cells are not padding. A batch that is all filler keeps one cell, since no model takes none."""
    real: Array = (marks & PADDING) == 0
    real[:, -1] = False
    real[0, 0] = True
    return real


def flattened(compact: Compact) -> Compact:
    """Return the batch as one line without padding. An array with one value for each row stays as it is."""
    real = _real_cells(compact["marks"])
    real[-1, -1] = True  # becomes the spare column
    flat = {name: array[real][None] if array.ndim == 2 else array for name, array in compact.items()}
    flat["marks"][0, -1] = PADDING | START
    return flat


def separated(compact: Compact, filler: Mapping[str, int]) -> Compact:
    """Return a line for each segment, padded to the longest. A row's single values are repeated for its segments."""
    marks = compact["marks"]
    cells = np.flatnonzero(_real_cells(marks))
    edges = segment_edges(flattened({"marks": marks})["marks"])
    firsts, lengths = cells[edges[:-1]], np.diff(edges)
    inside = np.arange(lengths.max() + 1) < lengths[:, None]
    lines = {}
    for name, array in compact.items():
        if array.ndim == 2:
            lines[name] = np.full(inside.shape, filler.get(name, 0), array.dtype)
            lines[name][inside] = array.reshape(-1)[cells]
        else:
            lines[name] = array[firsts // marks.shape[1]]
    return lines


def segment_edges(marks: Array) -> Array:
    """Return where each segment starts in the joined lines, and their total last. Padding is a segment of its own."""
    starts = (marks[:, :-1] & START) != 0
    starts[:, 0] = True  # a filler row is one segment too
    return np.append(np.flatnonzero(starts), starts.size).astype(np.int32)
