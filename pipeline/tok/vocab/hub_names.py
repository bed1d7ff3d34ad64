"""Which names go to the model hub, and asking it about one early.

Importing the hub's client takes as long as all of tok's own imports, so the command line has another process do both
that and the download. This module imports little, so that the process starts at once.
"""

import re
from pathlib import Path

from tok.base.threads import Call, ThreadPool

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@[\w./-]+)?")
UNCONVERTED_SUFFIXES = (".model", ".spm", ".tiktoken")

_started: dict[str, Call[tuple[Path, str]]] = {}


def is_model_name(name: str) -> bool:
    """Tell whether a name that is no path here may be a model's, and is not plainly that of a missing file."""
    is_local = name.lower().endswith((".json", ".txt", *UNCONVERTED_SUFFIXES)) or name.startswith("tok-out")
    return not is_local and HUB_NAME.fullmatch(name) is not None


def start_download(name: str) -> None:
    """Begin to fetch a model's vocabulary in another process."""
    from tok.run.processes import in_a_new_process

    if name not in _started:
        pool = ThreadPool(1, "tok-hub", is_awaited=False)
        _started[name] = pool.submit(in_a_new_process, downloaded, name)


def downloaded(name: str) -> tuple[Path, str]:
    """Return the path of the file that holds a model's pieces, and `owner/name@commit`."""
    if name in _started:
        return _started.pop(name).result()
    from tok.vocab.hub import download

    return download(name)
