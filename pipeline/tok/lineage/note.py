"""The note of which folders a folder was made from, and by what command.

A manifest must be the same on every machine, so paths are kept in a note beside it. They are absolute. If the folder has
moved since, its sources are first looked for where they would be had they moved with it.
"""

import glob
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tok.lineage.build_record import SOURCES
from tok.storage.folders.notes import read_note
from tok.storage.places import Location, Place, are_in_one_store, as_place, from_here, is_url

NOTE = "origin.json"
WITH_PATH = re.compile(r"([^=/]*=)?(/.*)", re.DOTALL)


class Parent(msgspec.Struct, array_like=True):
    """One of tok's folders, as it was when another was made from it."""

    path: str
    fingerprint: str
    # In shards, that of the field that was read. Without it, only the fingerprint knows the folder.
    content: str = ""
    lineage: "Lineage | None" = None  # a copy of its own, in case it is deleted


class Lineage(msgspec.Struct, omit_defaults=True):
    """The part of the note that tells of other folders."""

    place: str = ""  # where this folder was made
    stage: str = ""  # such as "shard"
    arguments_given: list[str] | None = (
        None  # with absolute paths and no output, if a command line can hold them
    )
    parents: list[Parent] = msgspec.field(default_factory=list, name="shards")
    after: list[Parent] = []  # the cleaned corpora whose duplicates were removed from it
    vocabs: dict[str, str] = {}  # a vocabulary's folder -> the checksum of its tokenizer.json
    split_of: str | None = None  # the folder beside it that it was made with, as one of its other splits
    grown_from: list[str] = []  # the contents that it had before, if inputs have only been added since


def lineage_of(folder: Place) -> Lineage:
    return read_note(folder, NOTE, Lineage) or Lineage()


def noted_place(folder: Place, noted: str) -> Place | None:
    """Return the place that a folder's note names, or None if following it would send a request to another store."""
    place = as_place(noted)
    return place if isinstance(place, Path) or are_in_one_store(folder, place) else None


@dataclass(frozen=True)
class Move:
    """Where a local folder was made, and where it is now. Both are empty if it has not moved."""

    old: str = ""
    new: str = ""

    @staticmethod
    def of(folder: Place, lineage: Lineage) -> "Move":
        if not isinstance(folder, Path) or not lineage.place or is_url(lineage.place):
            return Move()
        is_in_place = os.path.realpath(lineage.place) == os.path.realpath(folder)
        return Move() if is_in_place else Move(lineage.place, os.path.abspath(folder))

    def along(self, noted: str) -> str:
        """Return where a noted path would be had it moved with the folder."""
        if not self.old or is_url(noted):
            return noted
        return os.path.normpath(os.path.join(self.new, os.path.relpath(noted, self.old)))

    def find(self, noted: str) -> str:
        moved = self.along(noted)
        return moved if moved != noted and _is_there(moved) else noted


def _is_there(path: str) -> bool:
    """Return whether there is a file or a folder at this path, or one that matches it as a pattern."""
    return os.path.exists(path) or any(glob.iglob(path, recursive=True))


def command_to_rebuild(folder: Place, lineage: Lineage, move: Move) -> str:
    """Return the command that makes a folder afresh where it is now, as it is typed in the working folder."""
    if folder.parent.parent.name == SOURCES and (build := _command_to_build(folder.parent.parent.parent)):
        return build
    words = ["tok", lineage.stage or ("pack" if lineage.parents else "shard"), "--force"]
    is_renamed_split = lineage.split_of and not folder.name.startswith(f"{lineage.split_of}-")
    if lineage.arguments_given is None or is_renamed_split:
        return f"`{shlex.join(words)}` with the arguments that it had"
    out = folder.with_name(lineage.split_of) if lineage.split_of else folder
    words += [_for_here(word, move) for word in lineage.arguments_given]
    return f"`{shlex.join([*words, '--out', _as_argument(out)])}`"


def _command_to_build(out: Place) -> str | None:
    """Return the command of the build that has this output, if it is one's."""
    lineage = lineage_of(out)
    if lineage.stage != "build":
        return None
    file = _for_here((lineage.arguments_given or [""])[0], Move.of(out, lineage))
    return f"`{shlex.join(['tok', 'build', file, '--force', '--out', _as_argument(out)])}`"


def _for_here(word: str, move: Move) -> str:
    """Return a noted argument with its path, if it has one, as it is found from the working folder."""
    found = WITH_PATH.fullmatch(word)
    if found is None:
        return word
    name, noted = found.groups("")
    return name + _as_argument(move.find(noted) if _is_there(noted) else move.along(noted))


def _as_argument(place: Location) -> str:
    path = from_here(place)
    return f"./{path}" if path.startswith(("-", "~")) else path
