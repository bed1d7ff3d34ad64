"""`tok clean` reads its input twice, so a pipe or an iterable is first copied to a temporary file."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from tok.base.errors import TokError, require
from tok.corpus.formats.json.layout import as_object
from tok.corpus.formats.json.values import flatten
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, as_json_lines
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.source import Source, local_source
from tok.run.scheduler import Scheduler


@contextlib.contextmanager
def spooled(corpus: Corpus, scheduler: Scheduler) -> Iterator[Corpus]:
    with contextlib.ExitStack() as stack:

        def as_file(source: Source) -> Source:
            if source.size is None:
                is_shared = scheduler.part is not None or scheduler.ray is not None
                require(
                    not is_shared,
                    "a pipe cannot be shared out with --part or --ray",
                    "Write it to files first.",
                )
                source = _copy(
                    source, stack.enter_context(tempfile.TemporaryDirectory("", "tok-")), corpus.reading
                )
            return msgspec.structs.replace(source, partners=tuple(map(as_file, source.partners)))

        yield replace(
            corpus, splits={name: list(map(as_file, sources)) for name, sources in corpus.splits.items()}
        )


def _copy(source: Source, folder: str, reading: Reading) -> Source:
    path = f"{folder}/input"
    with open(path, "wb") as file:
        if source.is_texts:
            file.writelines(_lines_of(source, reading))
        else:
            with contextlib.nullcontext(source.stream) if source.stream else source.open_raw() as stream:
                shutil.copyfileobj(stream, file)
    suffix = "jsonl" if source.is_texts else source.suffix
    copy = local_source(path, source.shown)
    return msgspec.structs.replace(
        copy, name=source.name, suffix=suffix, partners=source.partners, settled=False
    )


def _lines_of(source: Source, reading: Reading) -> Iterator[bytes]:
    for record, line, _ in flatten(source.stream):
        try:
            yield as_json_lines([as_object(record, reading)])
        except (BadRecord, UnicodeDecodeError) as error:
            raise TokError(f"{source.shown}:{line + 1}: {error.args[0]}", "Mend the record.") from None
