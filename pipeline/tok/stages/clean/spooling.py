"""`tok clean` reads its input twice, so a pipe, a table or an iterable is first copied to a temporary file.

The copy keeps the name of its source, so that messages and the manifest do not show the temporary one.
"""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import msgspec

from tok.base.errors import TokError, import_extra, require
from tok.corpus.formats.json.picking import as_object
from tok.corpus.formats.json.values import flatten
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, as_json_lines
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source, local_source
from tok.run.scheduler import Scheduler


@contextlib.contextmanager
def spooled(corpus: Corpus, scheduler: Scheduler) -> Iterator[Corpus]:
    """Yield the corpus with a file for every source. The copies are deleted when the block ends."""
    is_shared = scheduler.part is not None or scheduler.ray is not None
    with contextlib.ExitStack() as stack:

        def as_file(source: Source) -> Source:
            if source.size is None:
                require(
                    not is_shared,
                    "a pipe cannot be shared out with --part or --ray",
                    "Write it to files first.",
                )
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tok-"))
                source = _copy(source, folder, corpus.reading.for_readers())
            return msgspec.structs.replace(source, partners=tuple(map(as_file, source.partners)))

        splits = {name: list(map(as_file, sources)) for name, sources in corpus.splits.items()}
        yield replace(corpus, splits=splits)


def _copy(source: Source, folder: str, reading: Reading) -> Source:
    path = f"{folder}/input"
    with open(path, "wb") as file:
        if source.is_table:
            suffix = "arrow"
            _write_batches(source, file)
        elif source.is_in_memory:
            suffix = "jsonl"
            file.writelines(_lines_of(source, reading))
        else:
            suffix = source.suffix
            with contextlib.nullcontext(source.stream) if source.stream else source.open_raw() as stream:
                shutil.copyfileobj(stream, file)
    copy = local_source(path, source.shown)
    return msgspec.structs.replace(
        copy, name=source.name, suffix=suffix, partners=source.partners, settled=False
    )


def _write_batches(source: Source, file: BinaryIO) -> None:
    ipc = import_extra("pyarrow.ipc", "parquet", f"reading {source.shown}")
    batches = iter(source.stream)
    first = next(batches, None)
    if first is not None:
        with ipc.new_stream(file, first.schema) as writer:
            for batch in itertools.chain([first], batches):
                writer.write_batch(batch)


def _lines_of(source: Source, reading: Reading) -> Iterator[bytes]:
    for record, line, _ in flatten(source.stream):
        try:
            yield as_json_lines([as_object(record, reading)])
        except (BadRecord, UnicodeDecodeError) as error:
            raise TokError(f"{source.shown}:{line + 1}: {error.args[0]}", "Mend the record.") from None
