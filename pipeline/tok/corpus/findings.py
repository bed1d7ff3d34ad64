"""Telling the user what the readers inferred.

Each chunk carries what was inferred for its file. Those findings are gathered from every worker, so that each is said
once for the whole corpus.
"""

import threading
from typing import NamedTuple

from tok.base.progress import Reporter
from tok.corpus.options import DEFAULT_FIELD
from tok.run.relay import Relay

MOST_DOUBTS = 3


class Finding(NamedTuple):
    """What a reader inferred about one file, since no option said."""

    field: str = ""  # the field that its texts come from
    doubt: str = ""  # what else it might have meant, and the flag that says so
    kind: str = "text"  # the field is the only one of this kind
    note: str = ""  # anything else that the user should know


class Findings:
    """The findings of one corpus so far. It reports each new one."""

    def __init__(self, reporter: Reporter | None = None) -> None:
        self._reporter = reporter or Reporter()
        self._lock = threading.Lock()
        self._file_by_field: dict[str, str] = {}
        self._doubts: set[str] = set()
        self._notes: set[str] = set()
        self._seen: set[Finding] = set()
        self._report = Relay(self._report_new)

    def __reduce__(self) -> tuple[type["Findings"], tuple[()]]:
        """Pickle as an empty one. Nobody listens on another machine, so `Divider` surveys a cluster's files itself."""
        return Findings, ()

    def add(self, shown: str, finding: Finding) -> None:
        if finding not in self._seen:
            self._seen.add(finding)
            self._report(shown, finding)

    def _report_new(self, shown: str, finding: Finding) -> None:
        with self._lock:
            if finding.field and finding.field.strip().casefold() not in self._file_by_field:
                self._add_field(shown, finding.field.strip(), finding.kind)
            if finding.note and finding.note not in self._notes and len(self._notes) < MOST_DOUBTS:
                self._notes.add(finding.note)
                self._reporter.note(f"{shown}: {finding.note}")
            if finding.doubt and finding.doubt not in self._doubts and len(self._doubts) < MOST_DOUBTS:
                self._doubts.add(finding.doubt)
                self._reporter.warn(f"{shown}: {finding.doubt}")

    def _add_field(self, shown: str, field: str, kind: str) -> None:
        if self._file_by_field:
            first_field, first_file = next(iter(self._file_by_field.items()))
            self._reporter.warn(
                f"the files differ in their field: {first_field!r} is read from {first_file}, and {field!r} "
                f"from {shown}. If that is wrong, choose one with --field, or leave files out."
            )
        elif field.casefold() != DEFAULT_FIELD:
            self._reporter.note(
                f"Field: {field!r}, the only {kind} field of {shown}; --field chooses another."
            )
        self._file_by_field[field.casefold()] = shown
