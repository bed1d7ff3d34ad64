"""build.json: what `tok build` has made in its output, and from which settings. docs/format.md describes it.

Each folder of a build is whole without it. It saves a later build from asking each stage, and tells `tok report`
which sources there are.
"""

from typing import Annotated, Any, Literal

import msgspec

from tok.base.errors import TokError
from tok.storage.places import Place
from tok.storage.stores import store_at

RECORD, PLAN, SOURCES, VOCAB = "build.json", "plan.toml", "sources", "vocab"
FOLDERS = {"clean": "clean", "shard": "shards", "pack": "packed"}  # of a source, by stage
SOURCE_NAME = r"\w[\w.-]{0,99}"


class StepRecord(msgspec.Struct, frozen=True):
    """One step, as it was when it last ran."""

    settings: dict[str, Any]  # by keyword, where they are not the defaults
    made_from: dict[str, str]  # a digest of each thing that it read
    content: str
    identity: str  # a digest of all that the steps below take from its folder


class BuildRecord(msgspec.Struct):
    tok_format: Literal[1]
    kind: Literal["build"]
    is_finished: bool = False  # the folders follow from `recipe`
    sources: list[Annotated[str, msgspec.Meta(pattern=rf"^{SOURCE_NAME}\Z")]] = []
    recipe: dict[str, Any] = {}  # the file's tables, without secrets or absolute paths
    steps: dict[str, StepRecord] = {}  # by the folder's path within the output


def source_key(source: str, stage: str) -> str:
    """Return the path of a source's folder within the output."""
    return f"{SOURCES}/{source}/{FOLDERS[stage]}"


def source_name(folder: Place) -> str:
    """Return the name of the source if the folder is one of its main folders, and otherwise the folder's own."""
    is_of_source = folder.parent.parent.name == SOURCES and folder.name in FOLDERS.values()
    return folder.parent.name if is_of_source else folder.name


def read_record(out: Place) -> BuildRecord | None:
    """Return the record of the build in a folder, or None if it has none."""
    try:
        return msgspec.json.decode(store_at(out).read(RECORD), type=BuildRecord)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise TokError(
            f"{out / RECORD} is damaged, or is not from this version of tok: {error}",
            "Move that file away. `tok build` then checks each folder, and writes it again.",
        ) from None


def write_record(out: Place, record: BuildRecord) -> None:
    store = store_at(out)
    store.create()
    store.put(RECORD, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")
