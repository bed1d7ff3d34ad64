"""Accounting for the bad records that --on-error skip left out.

Each one's file, line and cause go to a list on disk, and one warning gives the count and the first few.
"""

from pathlib import Path
from typing import IO

import msgspec

from tok.base.progress import Reporter
from tok.base.sizes import counted

SHOWN = 5


class Skips:
    """The skipped records of one run, listed as JSON Lines in `path`, or else in a temporary file."""

    def __init__(self, path: Path | None) -> None:
        self.count = 0
        self._path = path
        self._file: IO[bytes] | None = None
        self._first: list[str] = []

    def add(self, file: str, line: int, cause: str) -> None:
        if self._file is None:
            self._file = self._path.open("wb") if self._path else _temporary_file()
        self.count += 1
        if self.count <= SHOWN:
            self._first.append(f"{file}:{line}: {cause}")
        self._file.write(msgspec.json.encode({"file": file, "line": line, "cause": cause}) + b"\n")

    def report(self, reporter: Reporter) -> None:
        if self._file is not None:
            self._file.close()
            listed = f"skipped {counted(self.count, 'bad record')}, all listed in {self._file.name}"
            reporter.warn("\n  ".join([listed, *self._first]))
        elif self._path is not None:
            self._path.unlink(missing_ok=True)


def _temporary_file() -> IO[bytes]:
    import tempfile

    return tempfile.NamedTemporaryFile(suffix=".jsonl", prefix="tok-skipped-", delete=False)
