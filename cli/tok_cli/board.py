"""The one display of a build's progress: a line for each source, with the state of each of its stages.

It is drawn only on a terminal, and only when an event comes, since a thread of its own would not survive a fork.
"""

import sys
import time
from typing import TYPE_CHECKING, Any, Self

from tok.base.printing import bar, printable
from tok.base.sizes import format_size
from tok_cli.console import BAR_AFTER_SECONDS, Console

if TYPE_CHECKING:
    from tok.base.progress import Event

SECONDS_BETWEEN_DRAWINGS = 0.1
SIGNS = {"fresh": "✓", "done": "✓", "waiting": "·", "running": "▶", "failed": "✗", "held up": "-"}
BAR_WIDTH = 16
OTHER_LINES = 4  # of the terminal, which the sources must leave


class Board:
    """The `progress` callback of `tok build`. Notes and warnings go to the console, above the lines."""

    def __init__(self, console: Console) -> None:
        self._console, self._is_shown = console, not console.quiet and sys.stderr.isatty()
        self._states: dict[str | None, dict[str, str]] = {}  # by source and stage
        self._current: Event | None = None
        self._next_drawing = time.monotonic() + BAR_AFTER_SECONDS
        self._live: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._clear()

    def __call__(self, event: "Event") -> None:
        if event.kind == "step":
            self._states.setdefault(event.source, {})[event.stage or ""] = event.text
        if event.kind in ("step", "progress"):
            self._current = event
        elif event.kind != "commit":
            self._clear()
            self._console(event)
        has_begun = self._live is not None or time.monotonic() >= self._next_drawing
        is_due = event.kind != "progress" or not event.done or time.monotonic() >= self._next_drawing
        if self._is_shown and self._states and has_begun and is_due:
            self._draw()

    def _draw(self) -> None:
        from rich.console import Console as Terminal
        from rich.live import Live
        from rich.text import Text

        if self._live is None:
            terminal = Terminal(stderr=True, force_terminal=True)
            self._live = Live(
                console=terminal,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
        self._live.start()
        lines = self._lines(max(1, self._live.console.height - OTHER_LINES))
        self._live.update(Text("\n".join(lines), no_wrap=True, overflow="crop"), refresh=True)
        self._next_drawing = time.monotonic() + SECONDS_BETWEEN_DRAWINGS

    def _clear(self) -> None:
        if self._live is not None:
            self._live.stop()

    def _lines(self, most: int) -> list[str]:
        """Return the line of each source. If they are too many, return those around the one at work, and a count."""
        sources, current = list(self._states), self._current
        width = max(len(source or "") for source in sources)
        at = sources.index(current.source) if current and current.source in sources else 0
        first = max(0, min(at - most // 2, len(sources) - most))
        lines = []
        for source in sources[first : first + most]:
            stages = "  ".join(f"{SIGNS[state]} {stage}" for stage, state in self._states[source].items())
            is_at_work = current is not None and current.kind == "progress" and current.source == source
            lines.append(
                f"{source or '':{width}}  {stages}  {_progress(current) if current and is_at_work else ''}"
            )
        if len(sources) > most:
            states = [state for by_stage in self._states.values() for state in by_stage.values()]
            finished = sum(state in ("fresh", "done") for state in states)
            lines.append(
                f"and {len(sources) - most:,} more; {finished:,} of {len(states):,} steps are finished"
            )
        return lines


def _progress(event: "Event") -> str:
    text = printable(event.text)
    if not event.total:
        return f"{text} {format_size(event.done) if event.done else '...'}"
    share = min(1.0, event.done / event.total)
    return f"{bar(share, BAR_WIDTH):░<{BAR_WIDTH}} {share:4.0%} of {format_size(event.total)}, {text}"
