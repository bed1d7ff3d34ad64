"""The one place that decides whether a run may write to a path.

An input is never replaced. A file that tok wrote may be. Any other is replaced only if the user named that very
file and gave --force. Files are told apart by their identity, so no link or other spelling changes the answer.
"""

import fnmatch
import glob
import os
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tok.base.errors import TokError, UsageError
from tok.storage.places import Place, Url
from tok.storage.store import PRIVATE

Identity = tuple[int | str, ...]  # a device and an inode; or a store and the parts of a key


def identity_of(place: Place | str | int) -> Identity | None:
    """Return the identity of a URL, a path or an open descriptor, or None if there is no such file."""
    if isinstance(place, Url):
        bucket, *key = [part for part in place.parts if part] or [""]
        return place.usual_scheme, bucket.partition("@")[0], *key
    try:
        status = os.stat(place)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def identities_of(places: Iterable[Place | str]) -> dict[Identity, str]:
    """Return the identities of the places that exist, each with its name for messages."""
    return {identity: str(place) for place in places if (identity := identity_of(place))}


@dataclass(frozen=True)
class Guard:
    """The inputs of one run, against which each of its outputs is checked."""

    files: Mapping[Identity, str] = field(default_factory=dict)
    folders: Mapping[Identity, str] = field(default_factory=dict)  # in which every file is read
    patterns: Sequence[str] = ()  # by which local files were found

    def check_file(
        self, place: Place, is_from_tok: Callable[[], bool], *, is_named: bool, force: bool
    ) -> None:
        """Refuse to replace or delete a file that exists, unless the rules above allow it."""
        identity = identity_of(place)
        if identity is not None and identity in self.files:
            alias = "" if self.files[identity] == str(place) else f", as {self.files[identity]}"
            raise UsageError(
                f"{place} would be replaced, and it is an input of this run{alias}",
                "Give the output another name.",
            )
        if isinstance(place, Path) and place.exists() and not stat.S_ISREG(place.stat().st_mode):
            raise UsageError(f"{place} is a folder, a pipe or a device", "Give the output a file's name.")
        if (is_named and force) or is_from_tok():
            return
        raise TokError(
            f"{place} would be replaced, and tok did not write it, or it has changed since",
            "Give the output another name, or pass --force to replace that file."
            if is_named
            else "Give the output another place, or move that file away. --force does not delete it.",
        )

    def check_holds_no_input(self, folder: Place, shown: str) -> None:
        """Refuse a folder in which tok is to replace and delete files, if one of them is an input."""
        if isinstance(folder, Url):
            above = identity_of(folder) or ()
            held = [identity for identity in self.files if identity[: len(above)] == above]
        else:
            inside = (*folder.glob("*"), *(folder / PRIVATE).glob("*")) if self.files else ()
            held = [identity for identity in identities_of(inside) if identity in self.files]
        if held:
            raise UsageError(
                f"the input {self.files[held[0]]} lies in the output, {shown}", "Give -o another folder."
            )

    def check_outside_input(self, place: Place, shown: str) -> None:
        """Refuse a place where the same command would find its own output next time, and read it as data."""
        spellings = [place]
        if isinstance(place, Path):  # if it is a link, both where that lies and where it leads
            spellings = [Path(os.path.realpath(place.parent), place.name), Path(os.path.realpath(place))]
        above = [identity for one in spellings for identity in _identities_above(one)]
        inputs = [self.folders[identity] for identity in above if identity in self.folders]
        inputs += [pattern for pattern in self.patterns if any(_matches(pattern, one) for one in spellings)]
        if inputs:
            raise UsageError(
                f"{shown} lies in the input {inputs[0]}, so the next run would read it as data",
                "Give it a place outside the input.",
            )


def _identities_above(place: Place) -> list[Identity]:
    """Return the identity of a place, and then those of the folders above it."""
    if isinstance(place, Path):
        return list(identities_of((place, *place.parents)))
    identity = identity_of(place) or ()
    return [identity[:length] for length in range(len(identity), 1, -1)]


def _matches(pattern: str, real: Place) -> bool:
    """Tell whether a pattern of local files would find a path, whose links have been resolved."""
    if isinstance(real, Url):
        return False
    parts = Path(pattern).parts
    first_wild = next(index for index, part in enumerate(parts) if glob.has_magic(part))
    whole = os.path.join(glob.escape(os.path.realpath(Path(*parts[:first_wild]))), *parts[first_wild:])
    if "**" in whole:
        return fnmatch.fnmatchcase(str(real), whole.replace("**/", "*"))
    return any(one.match(whole) for one in (real, *real.parents))  # a folder that matches is read too
