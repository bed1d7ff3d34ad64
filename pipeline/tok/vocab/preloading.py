"""Reading a tokenizer.json and building its model on a thread, while the command line is still importing.

A command that will encode calls `preload` with what --vocab names. That is only a guess at what loading will ask for.
Loading makes every check as it otherwise would, and takes what is ready. Nothing here may import numpy, since that is
the import which the thread is to overlap.
"""

import contextlib
import os
from pathlib import Path

from tok.base.threads import Call, ThreadPool
from tok.storage.places import Place
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly
from tok.vocab.engines.table import assembly_of
from tok.vocab.files.side_files import MAIN_FILES
from tok.vocab.files.tokenizer_file import TokenizerFile

_files: dict[Place, tuple[ThreadPool, Call[TokenizerFile | None]]] = {}


def preload(name: str) -> None:
    """Start on the tokenizer.json that the name seems to stand for. A name that stands for none is passed over."""
    with contextlib.suppress(OSError, ValueError, RuntimeError):  # the last, if the system refuses a thread
        path = Path(name) if os.path.exists(name) else _as_last_fetched(name)
        _start(path / MAIN_FILES[0] if path.is_dir() else path)


def preloaded(path: Place, shown: str) -> TokenizerFile | None:
    """Wait for the file at this path and return it, or return None if it was not preloaded or has a fault."""
    if path not in _files:
        return None
    pool, call = _files.pop(path)
    file = call.result()
    pool.close(wait=True)
    if file:
        file.shown = shown
    return file


def end_preloading() -> None:
    """Wait for whatever was started and not asked for, and drop it. The process may then fork."""
    for path in list(_files):
        preloaded(path, "")


def _start(path: Path) -> None:
    is_file = os.path.isfile(path)  # and not a pipe, which can be read only once
    if is_file and path.suffix == ".json" and path not in _files:
        pool = ThreadPool(1, "tok-preload")
        _files[path] = pool, pool.submit(_read_and_build, path)


def _read_and_build(path: Path) -> TokenizerFile | None:
    try:
        file = TokenizerFile(path.read_bytes())
        assembly = assembly_of(Definition(file, {}))
        if isinstance(assembly, Assembly):
            assembly.build()  # the file keeps the model
    except Exception:  # loading meets the same fault, and names it
        return None
    return file


def _as_last_fetched(name: str) -> Path:
    """Return where the hub's client is likely to have a model of that name. Only the client decides what is loaded."""
    model, _, revision = name.partition("@")
    home = os.environ.get("HF_HOME", "~/.cache/huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE", f"{home}/hub")).expanduser()
    folder = cache / f"models--{model.replace('/', '--')}"
    branch = folder / "refs" / (revision or "main")
    return folder / "snapshots" / (branch.read_text() if branch.is_file() else revision)
