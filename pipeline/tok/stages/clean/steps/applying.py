"""`--apply`: each record goes through the user's own function, which returns it, changed or not, or None.

The function is named as FILE.py:FUNCTION, or in Python is any callable. Jobs are reused only while its digest stays.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from tok.base.errors import UsageError, require
from tok.base.progress import Reporter
from tok.corpus.records import Fault
from tok.run.spreading import Spreader
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.functions.digesting import digest_of_callable
from tok.stages.clean.steps.functions.running import described, one_at_a_time
from tok.stages.clean.steps.functions.user_file import UserFile
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Effect, JsonObject, Lot
from tok.storage.places import absolute_path, local_path

UserFunction = Callable[[JsonObject], object]

FORM = "Give FILE.py:FUNCTION, as in filters.py:keep."
WHAT_TO_RETURN = "Return the record to keep it, or None to remove it."


class Applying(CleaningStep):
    def __init__(self, name: str, digest: str) -> None:
        self._name, self._digest = name, digest

    def function(self) -> AbstractContextManager[UserFunction]:
        """Return a context in which this thread alone may call the function."""
        raise NotImplementedError

    def recipe(self) -> dict[str, Any]:
        return {"apply": self._name}

    def contents(self) -> dict[str, str]:
        return {"apply": self._digest}

    def run(self, lot: Lot) -> Effect:
        return self.run_on(lot.records())

    def run_on(self, records: list[JsonObject]) -> Effect:
        dropped, changed, faults = [], {}, []
        with self.function() as function:
            for place, record in enumerate(records):
                before = repr(record)  # for ==, 1 would be True, and a NaN would differ from itself
                try:
                    result = function(record)
                except (Exception, SystemExit) as error:
                    faults.append(
                        Fault(place, f"{self._name} raised {described(error)}", "Mend the function.")
                    )
                    continue
                if result is None:
                    dropped.append(place)
                elif not isinstance(result, dict):
                    cause = f"{self._name} returned a value of type {type(result).__name__}, not a record"
                    faults.append(Fault(place, cause, WHAT_TO_RETURN))
                elif repr(dict(result)) != before:
                    changed[place] = dict(result)
        gone = Dropped(np.array(dropped, np.int64), [None] * len(dropped))
        return Effect(dropped={"apply": gone} if dropped else {}, records=changed, faults=faults)


class ApplyingFile(Applying):
    def __init__(self, file: UserFile, function_name: str) -> None:
        super().__init__(f"{file.path.name}:{function_name}", file.digest)
        self._file, self._function_name = file, function_name
        self.files = tuple(map(str, file.files))
        self._spreader = Spreader(_run_there)

    def run(self, lot: Lot) -> Effect:
        return self._spreader.call((self, os.getcwd(), lot.records()), lot.texts.nbytes)

    def function(self) -> AbstractContextManager[UserFunction]:
        return self._file.function(self._function_name)


def _run_there(work: tuple[Applying, str, list[JsonObject]]) -> Effect:
    step, folder, records = work
    os.chdir(folder)  # an earlier run, in another folder, may have started this process
    return step.run_on(records)


class ApplyingCallable(Applying):
    """Its callable need not pickle by name: a fork has it already, and Ray sends even a lambda."""

    def __init__(self, function: UserFunction, digest: str) -> None:
        super().__init__(getattr(function, "__name__", type(function).__name__), digest)
        self._function = function

    @contextlib.contextmanager
    def function(self) -> Iterator[UserFunction]:
        with one_at_a_time():
            yield self._function


def build(options: CleanOptions, reporter: Reporter) -> CleaningStep:
    if callable(options.apply):
        return ApplyingCallable(options.apply, _digest_or_nonce(options, reporter))
    location, _, name = str(options.apply).rpartition(":")
    require(location and name.isidentifier(), f"--apply cannot be {str(options.apply)!r}", FORM)
    file = UserFile(Path(absolute_path(local_path(location))))
    reporter.note(f"Running {name} from {file.path}")
    file.load()
    step = ApplyingFile(file, name)
    with step.function():  # which raises if the file lacks it
        return step


def _digest_or_nonce(options: CleanOptions, reporter: Reporter) -> str:
    """Return the callable's digest. If it can have none, return one that no other run has, so that nothing is reused."""
    try:
        return digest_of_callable(options.apply)
    except Exception as error:
        cause = f"tok cannot tell whether the function for `apply` is the same in another run ({error})"
        advice = "Put it in a file that makes what it needs, and give apply='FILE.py:FUNCTION'."
        if options.part is not None:
            raise UsageError(f"{cause}, so parts cannot share it", advice) from error
        reporter.warn(f"{cause}, so this run cannot be continued if it stops. {advice}")
        return os.urandom(16).hex()
