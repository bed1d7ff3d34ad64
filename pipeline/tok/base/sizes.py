"""Sizes, times and counts, as people write them.

`parse_size` reads what a user typed, and the other functions turn numbers into the words of a message.
"""

import re

from tok.base.errors import UsageError

UNITS = "kmgt"


def parse_size(name: str, size: int | str) -> int:
    """Return the bytes in a size such as 4096, "64MB" (powers of 1,000) or "1.5 GiB" (powers of 1,024)."""
    text = str(size).strip().lower().replace("_", "")
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([kmgt])(i?))?b?", text)
    if match:
        number, unit, binary = match.groups()
        step = 1024 if binary else 1000
        steps = UNITS.index(unit) + 1 if unit else 0
        count = round(float(number) * step**steps)
        if count > 0:
            return int(count)
    raise UsageError(f"{name} cannot be {size!r}", "Give a number of bytes above 0, such as 64MB or 2GiB.")


def exact_size(count: int) -> str:
    """Return the shortest text from which `parse_size` gives this number of bytes."""
    for unit, size in (("GB", 10**9), ("GiB", 2**30), ("MB", 10**6), ("MiB", 2**20), ("kB", 10**3)):
        if count % size == 0:
            return f"{count // size}{unit}"
    return str(count)


def format_size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def format_duration(seconds: float) -> str:
    for unit, size, below in (("ms", 0.001, 0.1), ("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if seconds < below:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds / 86_400:,.1f} days"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def some_of(names: list[str], most: int = 5) -> str:
    """Return the first few names as one text, with a count of the rest."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def in_short(value: object) -> str:
    """Return a number or a text as a report shows it."""
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
