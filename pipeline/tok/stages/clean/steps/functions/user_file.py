"""`FILE.py:FUNCTION` goes in, and the function comes out, loaded once in each process.

The file finds its neighbours as a script does. They are in `sys.modules` only while it runs, so a later run in the same
process reads them anew, and the caller's modules of the same names stay as they are.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from tok.base.errors import TokError, UsageError
from tok.base.sizes import some_of
from tok.stages.clean.steps.functions.running import described, one_at_a_time
from tok.stages.clean.steps.functions.sources import digest_of_files, with_neighbours
from tok.storage.places import from_here

MODULE_NAME = "__apply__"


class UserFile:
    """A file of Python with the neighbours that it imports. It pickles as its path and their digest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.files = with_neighbours(path)
            self.digest = digest_of_files(self.files)
        except OSError as error:
            raise TokError(
                f"--apply cannot read {from_here(error.filename)}: {error.strerror}",
                "Check the path. With --ray, every node needs the file there.",
            ) from error
        below = (file.relative_to(path.parent) for file in self.files[1:] if path.parent in file.parents)
        neighbours = {file.parts[0].removesuffix(".py") for file in below}
        self._names = {MODULE_NAME, *neighbours} - {"tok", *sys.stdlib_module_names}
        self._modules: dict[str, ModuleType] = {}
        self._run = os.urandom(8)  # so that a process that outlives this run loads the file anew for the next

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_modules": {}}

    def load(self) -> None:
        """Run the file, as an import does."""
        shown = from_here(self.path)
        module = self._modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        module.__file__ = str(self.path)
        try:
            with self._importable():
                exec(compile(self.path.read_bytes(), self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise TokError(
                f"--apply cannot load {shown}: {described(error)}",
                'Mend that. What is only for running it as a script goes under `if __name__ == "__main__":`.',
            ) from error

    @contextlib.contextmanager
    def function(self, name: str) -> Iterator[Callable[..., Any]]:
        """Yield one of its functions, which may be called until the block ends."""
        with one_at_a_time():
            loaded = self if self._modules else _load_again(self.path, self.digest, self._run)
        with loaded._importable():
            yield _function_in(sys.modules[MODULE_NAME], name, from_here(self.path))

    @contextlib.contextmanager
    def _importable(self) -> Iterator[None]:
        folder = str(self.path.parent)
        with one_at_a_time():
            callers_modules = self._swap_in(self._modules)
            callers_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, True
            sys.path.insert(0, folder)
            try:
                yield
            finally:
                with contextlib.suppress(ValueError):
                    sys.path.remove(folder)
                sys.dont_write_bytecode = callers_choice
                self._modules = self._swap_in(callers_modules)

    def _swap_in(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """Put these in `sys.modules`, and return those that had the names of the file and its neighbours."""
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self._names]
        taken = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(modules)
        return taken


def _function_in(module: ModuleType, name: str, shown: str) -> Callable[..., Any]:
    function: object = getattr(module, name, None)
    if callable(function):
        return function
    members = vars(module).items()
    own = [
        key for key, value in members if callable(value) and getattr(value, "__module__", "") == MODULE_NAME
    ]
    raise UsageError(
        f"{shown} has no function {name!r}",
        f"Choose one of: {some_of(own, 10)}."
        if own
        else "Define it there. It takes a record and returns it.",
    )


@functools.lru_cache(1)
def _load_again(path: Path, digest: str, run: bytes) -> UserFile:
    file = UserFile(path)
    if file.digest != digest:
        raise TokError(
            f"a worker's {path}, or a file that it imports, is not the one that the run began with",
            "Give every node the same files, and run the same command again.",
        )
    file.load()
    return file
