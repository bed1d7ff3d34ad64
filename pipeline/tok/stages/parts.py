"""Which jobs of an unfinished folder are still to do."""

import os
from pathlib import Path

from tok.base.folders import PRIVATE, Folder, read_note

NOTE = "plan.json"
Plan = list[tuple[str, str]]  # the name of each job's first record, and the job in words


def note_plan(folder: Folder, plan: Plan) -> None:
    if plan != read_note(folder.path, NOTE, Plan):
        folder.write_note(NOTE, plan)


def read_plan(folder: Path) -> Plan:
    return read_note(folder, NOTE, Plan) or []


def recorded(folder: Path) -> set[str]:
    return set(os.listdir(folder / PRIVATE)) if (folder / PRIVATE).is_dir() else set()
