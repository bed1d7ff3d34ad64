"""manifest.json: what a folder holds and how it was made. docs/format.md describes it."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

import msgspec
import xxhash

from tok.base.errors import TokError
from tok.base.hashing import checksum

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MARKER = ".tok-folder"
NPY_HEADER_BYTES = 128
COMMANDS = {"vocab": "tok vocab", "vocabs": "tok vocab", "shards": "tok shard", "packed": "tok pack"}
REPAIR = "Run `tok verify` on the folder, then the command that made it, which rebuilds only what is damaged."

# A bare name, so that a manifest cannot point outside its folder.
Name = Annotated[str, msgspec.Meta(pattern=r"^[\w%-][\w%.-]*\Z")]


class File(msgspec.Struct, array_like=True, frozen=True, gc=False):
    name: Name
    size: int
    checksum: str


class Manifest(msgspec.Struct, kw_only=True):
    KIND: ClassVar[str]

    def all_files(self) -> Iterator[File]:
        raise NotImplementedError


class Header(msgspec.Struct):
    tok_format: int
    kind: str


class Committed(NamedTuple):
    kind: str
    fingerprint: str
    data: bytes  # or, for a large one, a map of them


M = TypeVar("M", bound=Manifest)


def encode_manifest(manifest: Manifest) -> bytes:
    """JSON with a line for each key and for each entry of a list, which keeps a large one fit for grep."""

    def value_lines(value: Any) -> bytes:
        if isinstance(value, list) and value:
            return b"[\n  " + b",\n  ".join(map(msgspec.json.encode, value)) + b"\n ]"
        return msgspec.json.encode(value)

    fields = {"tok_format": FORMAT_VERSION, "kind": manifest.KIND, **msgspec.structs.asdict(manifest)}
    lines = (b' "%s": %s' % (key.encode(), value_lines(value)) for key, value in fields.items())
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def peek(folder: Path) -> Committed | None:
    """The manifest of any kind of folder, or None if there is none."""
    try:
        with (folder / MANIFEST).open("rb") as file:
            large = os.fstat(file.fileno()).st_size > 1 << 20
            data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    header = _decode(folder, data, Header)
    if header.tok_format > FORMAT_VERSION or header.kind not in COMMANDS:
        raise NewerFormatError(
            f"{folder} holds {header.kind} in format {header.tok_format}; "
            f"this tok reads formats up to {FORMAT_VERSION}",
            "Upgrade tok.",
        )
    return Committed(header.kind, checksum(data), data)


class NewerFormatError(TokError):
    pass


def committed(folder: Path, command: str = "the command that makes it") -> Committed:
    found = peek(folder)
    if found is not None:
        return found
    if not folder.exists():
        raise TokError(f"{folder}: no such folder", f"Check the path, or run {command} first.")
    if (folder / MARKER).exists():
        raise TokError(
            f"{folder} is unfinished: it has no {MANIFEST}",
            f"Run {command} to its end; `tok inspect` lists the jobs that are missing.",
        )
    inside = sorted(str(marker.parent) for marker in folder.glob(f"*/{MARKER}"))
    raise TokError(
        f"{folder} has no {MANIFEST}, and is not an output of tok",
        f"Give one of the folders in it: {', '.join(inside)}"
        if inside
        else f"Check the path, or run {command} first.",
    )


def read_manifest(folder: Path, kind: type[M], found: Committed | None = None) -> tuple[M, str]:
    """The manifest and its fingerprint."""
    command = f"`{COMMANDS[kind.KIND]}`"
    found = found or committed(folder, command)
    if found.kind != kind.KIND:
        raise TokError(
            f"{folder} was written by `{COMMANDS[found.kind]}`, but a {kind.KIND} folder is needed here",
            f"Give the folder that {command} writes.",
        )
    return _decode(folder, found.data, kind), found.fingerprint


T = TypeVar("T")


def _decode(folder: Path, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TokError(
            f"{folder / MANIFEST} is damaged, or is not tok's: {error}",
            "Check the path, or run the command that made the folder again with --force.",
        ) from error


def file_checksum(path: Path) -> str:
    """An array's header is written last, so it is hashed last."""
    hasher = xxhash.xxh3_64()
    with path.open("rb") as file:
        header = file.read(NPY_HEADER_BYTES if path.suffix == ".npy" else 0)
        while block := file.read(1 << 20):
            hasher.update(block)
    hasher.update(header)
    return hasher.hexdigest()


def read_checked(folder: Path, file: File, advice: str = REPAIR) -> bytes:
    """A small file that is not an array."""
    path = folder / file.name
    data = path.read_bytes() if path.is_file() else None
    if data is None or checksum(data) != file.checksum:
        raise TokError(
            f"{path} is {'missing' if data is None else 'not what its manifest describes'}", advice
        )
    return data
