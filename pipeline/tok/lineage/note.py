"""The note of which folders a folder was made from, and by what command.

A manifest must be the same on every machine, so paths are kept in a note beside it. They are absolute. If the folder has
moved since, its sources are first looked for where they would be had they moved with it.
"""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tok.storage.folders.notes import read_note
from tok.storage.places import Place, are_in_one_store, as_place, from_here, is_url

NOTE = "origin.json"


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
    arguments_given: list[str] | None = None  # to that command, if a command line can hold them
    working_folder: str = ""
    parents: list[Parent] = msgspec.field(default_factory=list, name="shards")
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
        return moved if moved != noted and os.path.exists(moved) else noted


def command_to_rebuild(lineage: Lineage, stage: str, move: Move) -> str:
    """Return the command that makes a folder afresh, in backticks. `stage` serves if the note names none."""
    words, arguments = ["tok", lineage.stage or stage, "--force"], lineage.arguments_given
    if arguments is None or (move.old and any(map(os.path.isabs, arguments))):
        return f"`{shlex.join(words)}` with the arguments that it had"
    command, working_folder = shlex.join([*words, *arguments]), move.find(lineage.working_folder)
    if os.path.realpath(working_folder) == os.path.realpath("."):
        return f"`{command}`"
    return f"`{command}` in {from_here(working_folder)}"
