"""manifest.json: what a folder holds and how it was made. docs/format.md describes it.

Each kind of folder has a subclass of `Manifest`. The checksum of the file is the folder's fingerprint, by which
its other splits list it. Saved states and later stages know it by its `content`, which covers only the data.
"""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

import msgspec

from tok.base.account import Account
from tok.base.errors import TokError
from tok.base.hashing import checksum, digest
from tok.storage.folders.files import File
from tok.storage.places import Location, Place
from tok.storage.store import MANIFEST, MANIFESTS, MARKER, TEMPLATES
from tok.storage.stores import store_at

FORMAT_VERSION = 5  # the newest; a folder is written in the oldest that can hold it
# The format that a manifest with that key needs.
KEYS_SINCE = {"token_arrays": 2, "framed": 3, "may_cut": 3, "columns": 3, "class_names": 1, "lists": 5}
NAMED_TEMPLATES_SINCE = 4  # the format that a file of a named chat template needs
NOT_STATED: Any = msgspec.UNSET
LARGE_BYTES = 1 << 20  # a larger manifest is mapped, not read
COMMANDS = {
    "vocab": "tok vocab",
    "vocabs": "tok vocab",
    "shards": "tok shard",
    "packed": "tok pack",
    "corpus": "tok clean",
}


Count = Annotated[int, msgspec.Meta(ge=0)]


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    """An earlier folder, as the manifest of one that was made from it records it."""

    stage: str  # the command that made it, such as "clean"
    content: str
    account: Account
    inputs: str  # the first few of its inputs' names
    made_from: "list[Step]" = []


class Manifest(msgspec.Struct, kw_only=True):
    """The list of what one folder holds, with the account of how it came to be."""

    KIND: ClassVar[str]
    NAME: ClassVar[str] = MANIFEST
    account: Account = NOT_STATED
    made_from: list[Step] = []  # those of its inputs that were tok's own folders
    is_upgraded: bool = False  # it is not stored, and says that the file had no account

    def all_files(self) -> Iterator[File]:
        raise NotImplementedError

    def content(self) -> str:
        """Return a digest of the data, which does not depend on what the data was made from, or how."""
        return digest([file.checksum for file in self.all_files()])

    def stored_documents(self) -> int:
        """Return how many documents its files hold."""
        return self.account.kept

    def as_step(self) -> Step:
        raise NotImplementedError

    def upgrade(self) -> None:
        """Fill in what the format that it was read from does not state."""
        if self.account is NOT_STATED:
            self.account, self.is_upgraded = self.implied_account(), True

    def implied_account(self) -> Account:
        """Return the account that follows from its other counts."""
        return Account()

    def without_account(self) -> object:
        """Return all that it says besides its account and its lineage, or None if no loader state can name it."""
        return None

    def stored_values(self) -> dict[str, Any]:
        """Return what its file holds, by key. A key that not every folder needs is left out where it is empty."""
        values = msgspec.structs.asdict(self)
        del values["is_upgraded"]
        values["account"] = {} if self.account is NOT_STATED else self.account.as_dict()
        optional = (*KEYS_SINCE, "account", "made_from")
        return {key: value for key, value in values.items() if key not in optional or value not in ([], {})}

    def least_format(self) -> int:
        """Return the oldest format that can hold it."""
        formats = [KEYS_SINCE.get(key, 1) for key in self.stored_values()]
        if any(name.startswith(f"{TEMPLATES}/") for name in self.side_file_names()):
            formats.append(NAMED_TEMPLATES_SINCE)
        return max(formats)

    def side_file_names(self) -> list[str]:
        """Return the usual names of the files that stand beside its vocabularies."""
        return [name for vocab in getattr(self, "vocabs", ()) for name in vocab.side_files]

    def listed_siblings(self) -> dict[str, str]:
        """Return the fingerprints of the folders that hold the other splits, by split."""
        return getattr(self, "siblings", {})

    def list_siblings(self, fingerprints: dict[str, str]) -> None:
        """Enter the fingerprints of the folders that hold the other splits, by split."""
        raise NotImplementedError


class ManifestHeader(msgspec.Struct):
    """The keys that every manifest has, in every format."""

    tok_format: int
    kind: str


class Committed(NamedTuple):
    """A manifest as it is stored, of which only the header has been decoded."""

    kind: str
    fingerprint: str
    data: bytes  # or, for a large one, a map of them


M = TypeVar("M", bound=Manifest)


def encode_manifest(manifest: Manifest) -> bytes:
    """Return JSON with a line for each key and for each entry of a list, so that grep works on a large manifest."""

    def value_lines(value: Any) -> bytes:
        if isinstance(value, list) and value:
            return b"[\n  " + b",\n  ".join(map(msgspec.json.encode, value)) + b"\n ]"
        return msgspec.json.encode(value)

    fields = {"tok_format": manifest.least_format(), "kind": manifest.KIND, **manifest.stored_values()}
    lines = (b' "%s": %s' % (key.encode(), value_lines(value)) for key, value in fields.items())
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def says_the_same(manifest: Manifest, old: Manifest | None) -> bool:
    """Return whether the old manifest may stay in place of this one.

    One that has no account is kept if only that would be added, since the states that were saved from it hold the
    checksum of its bytes.
    """
    if old is not None and old.is_upgraded and (facts := old.without_account()) is not None:
        return facts == manifest.without_account()
    return manifest == old


def is_tok_folder(folder: Location) -> bool:
    (marker,) = store_at(folder).entries([MARKER])
    return marker is not None


def has_manifest(folder: Location) -> bool:
    return any(store_at(folder).entries(MANIFESTS))


def tok_folders_in(folder: Place) -> list[Place]:
    inside = (folder / name for name in store_at(folder).list())
    return sorted((inner for inner in inside if is_tok_folder(inner)), key=str)


def manifest_bytes(folder: Place) -> Any:
    """Return a manifest's bytes, or for a large one a map of them, or None if the folder has no manifest."""
    store = store_at(folder)
    for name in MANIFESTS:
        with contextlib.suppress(FileNotFoundError):
            data = store.read(name, 0, LARGE_BYTES)
            return store.map(name).data if len(data) == LARGE_BYTES else data
    return None


def peek(folder: Place) -> Committed | None:
    """Return the undecoded manifest of any kind of folder, or None if there is none."""
    data = manifest_bytes(folder)
    return None if data is None else parse_header(folder, data)


def parse_header(folder: Place, data: bytes) -> Committed:
    header = _decode(folder, data, ManifestHeader)
    if header.tok_format > FORMAT_VERSION or header.kind not in COMMANDS:
        raise NewerFormatError(
            f"{folder} holds {header.kind} in format {header.tok_format}; "
            f"this tok reads formats up to {FORMAT_VERSION}",
            "Upgrade tok.",
        )
    return Committed(header.kind, checksum(data), data)


class NewerFormatError(TokError):
    """A folder was written by a later tok. Not even --force replaces it."""


def committed(folder: Place, command: str = "the command that makes it") -> Committed:
    """Return the undecoded manifest of a folder, or raise an error that says why it has none."""
    found = peek(folder)
    if found is not None:
        return found
    if not store_at(folder).exists():
        raise TokError(f"{folder}: no such folder", f"Check the path, or run {command} first.")
    if is_tok_folder(folder):
        raise TokError(
            f"{folder} is unfinished: it has no {MANIFEST}",
            f"Run {command} to its end; `tok inspect` lists the jobs that are missing.",
        )
    advice = f"Check the path, or run {command} first."
    if inside := tok_folders_in(folder):
        advice = f"Give one of the folders in it: {', '.join(map(str, inside))}"
    raise TokError(f"{folder} has no {MANIFEST}, and is not an output of tok", advice)


def read_manifest(folder: Place, kind: type[M], found: Committed | None = None) -> tuple[M, str]:
    """Return a folder's manifest and its fingerprint. `found` saves reading it again."""
    command = f"`{COMMANDS[kind.KIND]}`"
    found = found or committed(folder, command)
    if found.kind != kind.KIND:
        raise TokError(
            f"{folder} was written by `{COMMANDS[found.kind]}`, but a {kind.KIND} folder is needed here",
            f"Give the folder that {command} writes.",
        )
    manifest = _decode(folder, found.data, kind)
    manifest.upgrade()
    return manifest, found.fingerprint


T = TypeVar("T")


def _decode(folder: Place, data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TokError(
            f"{folder / MANIFEST} is damaged, or is not tok's: {error}",
            "Check the path, or run the command that made the folder again with --force.",
        ) from error
