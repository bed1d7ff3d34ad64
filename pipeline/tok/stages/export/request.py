"""What every kind of export is given, and the steps that they share."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tok.base.arrays import Int64s
from tok.base.errors import TokError, UsageError, require
from tok.base.progress import Reporter
from tok.stages.driver.origin import stale_reasons
from tok.stages.export.options import ExportOptions
from tok.stages.named_tokens import warn_of_ordinary_pieces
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
    options: ExportOptions
    reporter: Reporter

    @property
    def out(self) -> str:
        return os.fspath(self.options.out)

    def local_out(self) -> Path:
        require(
            not is_url(self.out),
            "an export cannot go to a URL",
            "Write to a local folder, and upload the files.",
        )
        return Path(local_path(self.out))

    def prefix(self) -> Path:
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

    def check(self, reader: ShardReader | Packed) -> None:
        reader.check()
        check_sound(reader.path, reader.fingerprint)
        if not len(reader):
            raise TokError(f"{reader.path} has no documents", "Export another folder.")
        for reason in stale_reasons(reader.path):
            self.reporter.warn(reason)

    def end_token(self, shards: ShardReader) -> int:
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
    return [reader.path / name for name in (MANIFEST, *(file.name for file in reader.manifest.all_files()))]


def document_blocks(offsets: Int64s, most_tokens: int) -> Iterator[tuple[int, int]]:
    """Ranges of a shard's documents, each of at most that many tokens or of one document."""
    first = 0
    while first < len(offsets) - 1:
        last = max(first + 1, int(offsets.searchsorted(offsets[first] + most_tokens, "right")) - 1)
        yield first, last
        first = last
