"""A callable goes in, and a digest comes out that changes with whatever it could compute from.

Pickle walks the objects, so arrays, patterns and partials need no code here. But it writes a function or a class as
just its name, and a set in an order that differs between processes. For those it is given a description instead.
"""

import dis
import functools
import os
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import xxhash

from tok.stages.clean.steps.functions.sources import digest_of_files, is_installed, with_neighbours

UNCHANGING = (str, bytes, int, float, bool, tuple, type(None))  # whether two are one object does not matter
BY_COMPUTED_NAME = {"globals", "eval", "exec"}
ADDED_BY_PYTHON = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl")  # to a class


def digest_of_callable(function: object) -> str:
    """Return the digest. Raise whatever pickle does if the callable reaches an object whose state is hidden."""
    hasher = xxhash.xxh3_128()
    _Describer(SimpleNamespace(write=hasher.update)).dump(function)
    return hasher.hexdigest()


class _Describer(pickle.Pickler):
    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # or it would note which equal strings are one object
        self._seen: dict[int, tuple[int, object]] = {}  # each is kept, so that no other gets its id
        self._file_digest = functools.cache(_file_digest)

    def persistent_id(self, value: Any) -> object:
        """Return what stands for the value, or None if pickle's own way will do."""
        if type(value) in UNCHANGING:
            return None
        if isinstance(value, CodeType):
            return _code(value)
        if type(value) is frozenset:
            return "frozenset", sorted(value, key=repr)
        if id(value) in self._seen:
            return "seen", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._description(value)

    def _description(self, value: Any) -> object:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType):
            return "compiled function", value.__self__, value.__name__
        if type(value) is set:
            return "set", sorted(value, key=repr)
        if isinstance(value, MappingProxyType):
            return "mapping", dict(value)
        if isinstance(value, property):
            return "property", value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return "property", value.func
        if isinstance(value, staticmethod | classmethod | functools._lru_cache_wrapper):
            return type(value).__name__, value.__wrapped__
        return None

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, function.__kwdefaults__
        own = code, closure, defaults, self._file_digest(code.co_filename)
        if is_installed(code.co_filename):
            return "installed function", *own, _version(function.__module__)
        names = sorted(set(_global_names(code)))
        if computing := BY_COMPUTED_NAME.intersection(names):
            raise TypeError(f"{function.__name__} calls {min(computing)}")
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        return "function", *own, vars(function), used

    def _module(self, module: ModuleType) -> object:
        file = self._file_digest(vars(module).get("__file__") or "")
        if _is_library(module):
            return "installed module", module.__name__, file, _version(module.__name__)
        return "module", file, {name: value for name, value in vars(module).items() if name[:2] != "__"}

    def _class(self, kind: type) -> object:
        module = sys.modules.get(kind.__module__)
        if module and _is_library(module):
            return "installed class", module, kind.__qualname__
        members = {name: value for name, value in vars(kind).items() if name not in ADDED_BY_PYTHON}
        return "class", kind.__qualname__, kind.__bases__, members


def _code(code: CodeType) -> object:
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
    return "code", code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, arguments


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _is_library(module: ModuleType) -> bool:
    return module.__name__ in sys.builtin_module_names or is_installed(vars(module).get("__file__") or "")


def _version(module_name: str | None) -> str:
    package = sys.modules.get((module_name or "").partition(".")[0])
    return str(getattr(package, "__version__", ""))


def _file_digest(file: str) -> str:
    """Return the digest of a file of Python, and of its neighbours if it is the user's. A notebook has no such file."""
    if not file.endswith(".py") or not os.path.isfile(file):
        return ""
    path = Path(file).absolute()
    return digest_of_files([path] if is_installed(file) else with_neighbours(path))
