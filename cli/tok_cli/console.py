"""All that reaches the terminal: data and reports on standard output, and everything else on standard error.

Colour, progress bars and line wrapping are for a terminal only, so a pipe or a log gets plain, whole lines.
"""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import typer

from tok.base.errors import TokError, UsageError
from tok.base.printing import printable
from tok.base.secrets import public

if TYPE_CHECKING:
    from tok.base.progress import Event

BAR_AFTER_SECONDS = 0.5


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def wrapped(line: str, width: int) -> str:
    """Return a line broken at spaces, and never within a word, a flag or a path. It keeps its indent."""
    if len(line) <= width:
        return line
    import textwrap

    indent = " " * (len(line) - len(line.lstrip(" ")))
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _fitted(text: str, stream: TextIO) -> str:
    """Return text that fits a terminal, which would break it in mid-word. A hint stays one line, to be copied."""
    width = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    if not width:
        return text
    return "\n".join(line if line.startswith("Next") else wrapped(line, width) for line in text.split("\n"))


def tell(text: str, label: str = "", colour: str = "") -> None:
    """Print a message on standard error, after a label such as "error: "."""
    message = _fitted(label + printable(public(text)), sys.stderr)
    if label and has_colour(sys.stderr):
        message = typer.style(label, fg=colour, bold=True) + message[len(label) :]
    print(message, file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    """Print a line of a report, on standard output."""
    print(_fitted(printable(text), sys.stdout))


def show_json(value: Any) -> None:
    import msgspec

    write([msgspec.json.format(msgspec.json.encode(value)) + b"\n"])


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, header_style="bold", padding=(0, 0, 0, 2))
    for index, name in enumerate(header):
        table.add_column(Text(name), justify="left" if index in left else "right", no_wrap=not index)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(force_terminal=sys.stdout.isatty(), width=None if sys.stdout.isatty() else 200)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def write(blocks: Iterable[Any]) -> None:
    for block in blocks:
        rest = memoryview(block)
        while rest:
            rest = rest[os.write(1, rest) :]


def command_line(*words: object) -> str:
    return shlex.join(str(word) for word in words if word)


def account_line(account: dict[str, Any]) -> str:
    from tok.base.account import in_words

    return f"  {in_words(account)}"


def up_to_date(what: str, stale: Sequence[str]) -> str:
    """Return the line for a run that had nothing to do, which must not call stale data up to date."""
    return (
        f"Nothing to do here, but {what} are stale; see the warning."
        if stale
        else f"Nothing to do: {what} are up to date."
    )


def part_done(jobs_missing: int) -> str:
    return f"This part is done. Jobs still to do: {jobs_missing:,}; the part that finishes last commits."


@contextmanager
def guarded() -> Iterator[None]:
    """Turn what a command raises into a message and an exit status."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains as it exits
        raise typer.Exit(0) from None
    except KeyboardInterrupt:
        tell("\nInterrupted. `tok clean`, `shard`, `pack` and `import` continue from what was finished.")
        raise typer.Exit(130) from None
    except TokError as error:
        tell("\n".join(error.args), "error: ", "red")
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    except (OSError, MemoryError) as error:
        place = f"{error.filename}: " if getattr(error, "filename", None) else ""  # type: ignore[union-attr]
        cause = getattr(error, "strerror", None) or str(error) or "out of memory"
        tell(f"{place}{cause}\nMend that, and run the same command again.", "error: ", "red")
        raise typer.Exit(1) from None


class Console:
    """The `progress` callback of a command: it shows the library's events, and with `quiet` only warnings."""

    def __init__(self, quiet: bool, json: bool) -> None:
        self.quiet, self.json = quiet, json
        self.before_commit: Callable[[], None] = lambda: None
        self._started = time.monotonic()
        self._bars = not quiet and sys.stderr.isatty()
        self._bar: Any = None

    def __call__(self, event: "Event") -> None:
        if event.kind == "progress":
            self._advance(event)
        elif event.kind == "commit":
            self.before_commit()
        elif event.kind == "warning":
            self.warn(event.text)
        else:
            self.say(event.text)

    def say(self, text: str) -> None:
        self.clear()
        if not self.quiet:
            tell(text)

    def warn(self, text: str) -> None:
        self.clear()
        tell(text, "warning: ", "yellow")

    def finish(self, result: Any, summary: Iterable[str]) -> None:
        """Show a command's summary, and with --json its result. With --quiet the summary is not even made."""
        self.clear()
        if not self.quiet:
            tell("\n".join(summary))
        if self.json:
            show_json(result)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _advance(self, event: "Event") -> None:
        if not self._bars or time.monotonic() - self._started < BAR_AFTER_SECONDS:
            return
        if self._bar is None or self._bar.desc != printable(event.text):
            from tqdm import tqdm

            self.clear()
            bare = "{desc} ..." if not event.done and not event.total else None
            self._bar = tqdm(
                desc=printable(event.text),
                total=event.total,
                initial=event.done,
                unit="B",
                unit_scale=True,
                leave=False,
                dynamic_ncols=True,
                bar_format=bare,
            )
        if event.done:
            self._bar.bar_format = None
        self._bar.update(min(event.done, event.total or event.done) - self._bar.n)
