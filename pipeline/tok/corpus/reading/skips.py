"""The bad records that --on-error skip left out."""

import os
from pathlib import Path
from typing import BinaryIO

import msgspec

from tok.base.progress import Reporter
from tok.base.sizes import counted

SHOWN = 5


class Skips:
    """Counts them, and lists them as JSON Lines in `path`, or in a temporary file."""

    def __init__(self, path: Path | None) -> None:
        self.count = 0
        self._path = path
        self._file: BinaryIO | None = None
        self._first: list[str] = []

    def add(self, file: str, line: int, cause: str) -> None:
        if self._file is None:
            if self._path is None:
                import tempfile

                descriptor, name = tempfile.mkstemp(".jsonl", "tok-skipped-")
                os.close(descriptor)
                self._path = Path(name)
            self._file = self._path.open("wb")
        self.count += 1
        if self.count <= SHOWN:
            self._first.append(f"{file}:{line}: {cause}")
        self._file.write(msgspec.json.encode({"file": file, "line": line, "cause": cause}) + b"\n")

    def report(self, reporter: Reporter) -> None:
        if self._file is not None:
            self._file.close()
            listed = f"skipped {counted(self.count, 'bad record')}, all listed in {self._path}"
            reporter.warn("\n  ".join([listed, *self._first]))
        elif self._path is not None:
            self._path.unlink(missing_ok=True)
