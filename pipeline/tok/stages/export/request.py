"""What every kind of export is given, and the steps that they share.

Each checks its input, opens a set of files that may replace nothing unasked, writes them, and commits them
together.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tok.base.account import Account
from tok.base.arrays import Int64s
from tok.base.errors import TokError, UsageError, require
from tok.base.progress import Reporter
from tok.stages.export.options import ExportOptions
from tok.stages.named_tokens import warn_of_ordinary_pieces
from tok.stages.staleness import warn_if_stale
from tok.storage.file_set import FileSet
from tok.storage.folders.seal import check_sound
from tok.storage.guard import Guard, identities_of
from tok.storage.places import Place, is_url, local_path
from tok.storage.store import MANIFEST
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.reader import ShardReader
from tok.vocab.vocabulary import with_roles


@dataclass(frozen=True)
class ExportRequest:
    """One call of `tok export`."""

    options: ExportOptions
    reporter: Reporter

    @property
    def out(self) -> str:
        return os.fspath(self.options.out)

    def local_out(self) -> Path:
        """Return -o as a local path. A URL is refused."""
        require(
            not is_url(self.out),
            "an export cannot go to a URL",
            "Write to a local folder, and upload the files.",
        )
        return Path(local_path(self.out))

    def prefix(self) -> Path:
        """Return the start of the files' paths, which is -o without any ".bin"."""
        stem = self.out.removesuffix(".bin")
        require(
            os.path.basename(stem) not in ("", ".", "..", "~"),
            f"-o {self.out} names a folder, not the start of the files' names",
            f"Give one, such as -o {os.path.join(stem, 'train')}.",
        )
        return self.local_out().with_name(os.path.basename(stem))

    def files(self, prefix: Path, endings: str, inputs: Iterable[Place], is_folder: bool = False) -> FileSet:
        """Return the files that are to be written, unless that would replace any that it may not."""
        guard = Guard(identities_of(inputs))
        files = FileSet(
            prefix, endings, guard, named=self.local_out(), force=self.options.force, is_folder=is_folder
        )
        if (taken := files.existing()) and not self.options.force:
            raise TokError(
                f"{taken[0]} exists already", "Pass --force to replace it, or give -o another name."
            )
        return files

    def commit(self, files: FileSet, account: Account) -> list[str]:
        """Put the written files in their places, and return their paths. `account` has what was written as kept."""
        account.check(self.out)
        self.reporter.before_commit()
        return list(map(str, files.commit()))

    def check(self, reader: ShardReader | Packed) -> None:
        """Refuse a folder that is damaged or empty, and warn if what it was made from has changed."""
        reader.check()
        check_sound(reader.path, reader.fingerprint)
        if not len(reader):
            raise TokError(f"{reader.path} has no documents", "Export another folder.")
        warn_if_stale([reader.path], self.reporter)

    def end_token(self, shards: ShardReader) -> int:
        """Return the id to put after each document: that of --eos, or else the vocabulary's own."""
        eos_id = shards.stored_vocab.ids.get("eos")
        if self.options.eos:
            vocab = with_roles(shards.vocab_of(shards.field), {"eos": self.options.eos})
            warn_of_ordinary_pieces(vocab, {"eos": self.options.eos}, self.reporter)
            eos_id = vocab.eos_id
        if eos_id is None:
            raise UsageError(
                f"the vocabulary of {shards.path} has no end token", "Name one of its pieces with --eos."
            )
        return eos_id


def stored_files(reader: ShardReader | Packed) -> list[Place]:
    """Return the paths of a folder's files, which the export must not replace."""
    return [reader.path / name for name in (MANIFEST, *(file.name for file in reader.manifest.all_files()))]


def document_blocks(offsets: Int64s, most_tokens: int) -> Iterator[tuple[int, int]]:
    """Yield [first, last) ranges of a shard's documents, each of at most that many tokens or of one document."""
    first = 0
    while first < len(offsets) - 1:
        last_fitting = int(offsets.searchsorted(offsets[first] + most_tokens, "right")) - 1
        last = max(first + 1, last_fitting)
        yield first, last
        first = last
