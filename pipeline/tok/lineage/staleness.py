"""Finding out whether a folder still follows from all that it was made from.

It walks up the notes, and compares each earlier folder's content with what was noted. A change is reported with the
commands that bring it down to the folder that was asked about. A source that is absent has not changed.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from tok.base.errors import TokError
from tok.corpus.sources.cleaned import CorpusManifest
from tok.lineage.note import Lineage, Move, Parent, command_to_rebuild, lineage_of, noted_place
from tok.storage.folders.manifest import COMMANDS, Committed, peek, read_manifest
from tok.storage.places import Place, as_place, from_here
from tok.tokens.shards.manifest import ShardsManifest
from tok.vocab.folder import VocabManifest

# It returns what has happened to a folder's raw inputs, such as "a.jsonl has changed".
InputCheck = Callable[[Place, Move], list[str]]


class Change(NamedTuple):
    """Something that has changed above a folder, and the commands that rebuild all that lies between."""

    what: str
    commands: list[str]


class _WithSiblings(msgspec.Struct):
    siblings: dict[str, str] = {}


def stale_reasons(folder: Place, check_inputs: InputCheck | None = None) -> list[str]:
    """Return a warning for each change above a folder. Without `check_inputs`, only local manifests are read."""
    folder = folder.absolute()
    walk = _Walk(folder, check_inputs)
    if not walk.may_read(folder):
        return []
    lineage, shown = lineage_of(folder), from_here(folder)
    reasons = [left] if (left := left_behind(folder, lineage)) else []
    for what, commands in walk.changes(folder, lineage, Move.of(folder, lineage), is_there=True):
        advice = f"Run {', then '.join(dict.fromkeys(commands))}." if commands else "Delete it."
        reasons.append(f"{shown} is stale: {what}. {advice}")
    return list(dict.fromkeys(reasons))


def left_behind(folder: Place, lineage: Lineage) -> str | None:
    """Return a warning if the folder is a split that its main folder no longer lists."""
    siblings = _siblings_of_main(folder, lineage)
    own = _peek(folder) if siblings is not None else None
    if siblings is None or own is None or own.fingerprint in siblings.values():
        return None
    return f"{from_here(folder)} is left from an earlier run, and {lineage.split_of} may now hold its documents; delete it"


class _Walk:
    """One walk from a folder up to its first inputs."""

    def __init__(self, start: Place, check_inputs: InputCheck | None) -> None:
        self._start, self._check_inputs = start, check_inputs
        self._visited = {start}  # two cleaned corpora can each have been made from the other

    def may_read(self, place: Place | None) -> bool:
        return isinstance(place, Path) or (place is not None and self._check_inputs is not None)

    def changes(self, folder: Place, lineage: Lineage, move: Move, is_there: bool) -> Iterator[Change]:
        """Yield the changes above a folder, which may itself have been deleted."""
        shown = from_here(folder)
        own = [f"{what} than {shown} was made with" for what in self._other_vocabs(lineage, move)]
        if is_there and self._check_inputs is not None:
            stage = f"`tok {lineage.stage}`" if lineage.stage else "tok"
            own += [f"{what} since {stage} made {shown}" for what in self._check_inputs(folder, move)]
        own += [f"{what} since {shown} was cleaned after it" for what in self._other_earlier(lineage, move)]
        above: list[Change] = []
        for parent in lineage.parents:
            place = noted_place(self._start, move.find(parent.path))
            if place is None or not self.may_read(place) or place in self._visited:
                continue
            self._visited.add(place)
            if (found := _peek(place)) is None:
                above += self._above_absent(as_place(move.along(parent.path)), parent, move)
                continue
            if not _has_content(place, found, parent):
                own.append(
                    f"{from_here(place)} was rebuilt by `{_maker(place, found)}` since {shown} was made from it"
                )
            noted = lineage_of(place)
            above += self.changes(place, noted, Move.of(place, noted), is_there=True)
        rebuild = command_to_rebuild(folder, lineage, move)
        # One change above says all that must be run, so this folder's own are named with the first.
        for what, commands in above or ([Change("", [rebuild])] if own else []):
            is_rebuilt = bool(what and commands)
            yield Change(
                "; ".join(filter(None, [what, *own])), [*commands, rebuild] if is_rebuilt else commands
            )
            own = []

    def _above_absent(self, place: Place, parent: Parent, move: Move) -> Iterator[Change]:
        """Yield the changes above a folder that is gone, by the copy of its note."""
        if parent.lineage is None or not self.may_read(noted_place(self._start, str(place))):
            return
        siblings, main = _siblings_of_main(place, parent.lineage), parent.lineage.split_of
        if siblings is not None and place.name.removeprefix(f"{main}-") not in siblings:
            what = f"`tok {parent.lineage.stage}` no longer makes {from_here(place)}, and {main} may now hold its documents"
            yield Change(what, [])
        else:
            yield from self.changes(place, parent.lineage, move, is_there=False)

    def _other_earlier(self, lineage: Lineage, move: Move) -> Iterator[str]:
        """Yield the folders of --after that hold other documents now. What lies above those does not matter."""
        for earlier in lineage.after:
            place = noted_place(self._start, move.find(earlier.path))
            found = _peek(place) if place is not None and self.may_read(place) else None
            if place is not None and found is not None and not _has_content(place, found, earlier):
                yield f"{from_here(place)} was rebuilt by `tok clean`"

    def _other_vocabs(self, lineage: Lineage, move: Move) -> Iterator[str]:
        for path, checksum in lineage.vocabs.items():
            place = noted_place(self._start, move.find(path))
            if place is not None and self.may_read(place) and _holds_other_vocab(place, checksum):
                yield f"`tok vocab` ran again, and {from_here(place)} now holds another vocabulary"


def _holds_other_vocab(place: Place, checksum: str) -> bool:
    # A field's folder goes when one vocabulary replaces them all.
    if isinstance(place, Path) and not place.exists():
        place = place.parent
    found = _peek(place)
    if found is None or found.kind not in ("vocab", "vocabs"):
        return False
    with contextlib.suppress(TokError):
        files = read_manifest(place, VocabManifest, found)[0].files
        return not any(file.checksum == checksum for file in files)
    return found.kind == "vocabs"


def _has_content(place: Place, found: Committed, parent: Parent) -> bool:
    """Return whether a folder still holds the data that was noted, even if its manifest has changed."""
    if found.fingerprint == parent.fingerprint:
        return True
    try:
        if found.kind == CorpusManifest.KIND:
            return read_manifest(place, CorpusManifest, found)[0].content() == parent.content
        shards, _ = read_manifest(place, ShardsManifest, found)
    except TokError:
        return False
    return any(shards.content(field) == parent.content for field in range(len(shards.fields)))


def _maker(place: Place, found: Committed) -> str:
    stage = lineage_of(place).stage
    return f"tok {stage}" if stage else COMMANDS[found.kind]


def _siblings_of_main(folder: Place, lineage: Lineage) -> dict[str, str] | None:
    """Return the fingerprints that a split's main folder lists, or None if it is no split or that folder is absent."""
    found = _peek(folder.absolute().with_name(lineage.split_of)) if lineage.split_of else None
    with contextlib.suppress(msgspec.DecodeError):
        return None if found is None else msgspec.json.decode(found.data, type=_WithSiblings).siblings
    return None


def _peek(folder: Place) -> Committed | None:
    """Return a folder's manifest, or None if it cannot be read for any reason."""
    try:
        return peek(folder)
    except (TokError, OSError):
        return None
