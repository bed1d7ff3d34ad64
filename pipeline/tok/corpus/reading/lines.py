"""Finding the line of its file at which each extent begins.

A job that starts in the middle of a file does not know how many lines lie before it. The jobs count the lines that
they read, so the answer follows once their results are gone through in order.
"""

from tok.corpus.formats.interface import Extent


def known_first_line(extent: Extent) -> int | None:
    """Return how many lines of its file lie before an extent, or None if only the jobs before it can tell."""
    if extent.first_line is None and extent.start:
        return None
    return extent.first_line or 0


class LineCounter:
    """A running count of lines, over extents or stretches in the order in which the corpus has them."""

    def __init__(self) -> None:
        self._line = 0

    def take(self, lines: int, known_first: int | None) -> int:
        """Return the first of the next `lines` lines. They follow on from the last unless `known_first` is given."""
        first = self._line if known_first is None else known_first
        self._line = first + lines
        return first
