"""What a folder holds beside its data, on a disk, behind a URL or in an archive.

The names of files go in, and those of the data come out. Hidden files, licences and other tools' bookkeeping are known
by their names, and a folder that `datasets` saved lists its own data.
"""

import posixpath
import re
from collections.abc import Callable, Sequence

import msgspec

from tok.storage.store import MARKER

NOT_DATA = re.compile(
    r"""
    \..* | __pycache__ | __MACOSX | Thumbs\.db | desktop\.ini | ~\$.* | tok\.toml
    | _SUCCESS | _(common_)?metadata | _(started|committed)_\d+ | dataset_(infos?|dict)\.json
    # A crawl's indexes, its lists of files and its metadata.
    | (.*\.cdxj? | cdx-\d{5} | cluster\.idx | .*\.warc\.wat
       | (warc|wet|wat|segment|robotstxt|non200responses|cc-index(-table)?)\.paths)(\.gz)?
    | readme([.-].*)?
    | (licen[cs]e|copying)(\.(md|txt|rst))?
    # In lower case, the others may well be documents.
    | (?-i:LICEN[CS]E[-_.][A-Z\d.-]+ | NOTICE | CITATION | CHANGELOG | AUTHORS | CONTRIBUTING | (MD5|SHA\d+)SUMS)
      (\.(md|txt|rst|cff|bib))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
SAVED_STATE, SAVED_INFO = "state.json", "dataset_info.json"


class _DataFile(msgspec.Struct):
    filename: str


class _DatasetState(msgspec.Struct):
    files: list[_DataFile] = msgspec.field(name="_data_files")


def saved_dataset_files(state: bytes) -> list[str] | None:
    """Return the files that a state from `datasets`' save_to_disk lists, or None. Its other Arrow files are caches."""
    try:
        return [entry.filename for entry in msgspec.json.decode(state, type=_DatasetState).files]
    except msgspec.DecodeError:
        return None


def data_among(names: Sequence[str], read: Callable[[str], bytes]) -> set[str]:
    """Return the names that are data, given all the files below a folder by their paths from it."""
    present = set(names)
    closed = []  # folders in which only the files in `listed` are data
    listed: set[str] = set()
    for name in names:
        folder, base = posixpath.split(name)
        folder = posixpath.join(folder, "")
        if base == MARKER:
            closed.append(folder)
        elif base == SAVED_STATE and folder + SAVED_INFO in present:
            files = saved_dataset_files(read(name))
            if files:
                closed.append(folder)
                listed.update(folder + file for file in files)
    prefixes = tuple(closed)
    candidates = [name for name in names if name in listed or not name.startswith(prefixes)]
    return {name for name in candidates if not any(map(NOT_DATA.fullmatch, name.split("/")))}
