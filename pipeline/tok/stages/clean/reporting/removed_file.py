"""--removed FILE: where the list of removed records may go, and how tok knows a list of its own.

A list carries no mark. It counts as tok's, and so may be replaced, if every line is spelled as tok spells one.
"""

import os
import re
from pathlib import Path

from tok.base.errors import require
from tok.storage.file_set import FileSet
from tok.storage.folders.folder import Folder
from tok.storage.guard import Guard
from tok.storage.places import Location, is_url, local_path

STRING = rb'"(?:[^"\\]++|\\.)*+"'
PLACE = rb'"file":%s,"line":\d+' % STRING
ENTRY = re.compile(
    rb'\{%s,"cause":"[a-z0-9_]+"(?:,"matched":\{%s(?:,"text":%s)?\})?\}\n' % (PLACE, PLACE, STRING)
)
LONGEST_ENTRY_BYTES = 1 << 16


def removed_file(removed: Location, guard: Guard, folder: Folder, force: bool) -> FileSet:
    """Return the file that is to be written, unless it is an input, or someone else's, or would be read as data."""
    require(
        not is_url(removed) and os.fspath(removed) != "-",
        f"--removed cannot be {removed}",
        "Give a local file.",
    )
    path = Path(local_path(removed))
    require(not path.is_dir(), f"--removed {removed} is a folder", "Give a file, such as removed.jsonl.")
    require(
        not Path(os.path.realpath(path.parent), path.name).is_relative_to(os.path.realpath(folder.path)),
        f"--removed {removed} lies in the output, and would be read as data",
        "Give a file outside the input and the output.",
    )
    guard.check_outside_input(path, f"--removed {removed}")
    file = FileSet(path, "", guard, named=path, force=force, is_marked=_is_list_of_removals)
    file.existing()  # raises now, before any work, if what is there may not be replaced
    return file


def _is_list_of_removals(path: Path) -> bool:
    """Return whether every line is spelled exactly as tok writes one."""
    with path.open("rb") as file:
        return all(map(ENTRY.fullmatch, iter(lambda: file.readline(LONGEST_ENTRY_BYTES), b"")))
