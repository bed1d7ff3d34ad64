"""The names that a corpus declares for the numbers in its kept columns.

`datasets` calls such a column a ClassLabel, and writes its names into the schema of Parquet and Arrow. They are read
before any job runs, so that all splits get the same, also those whose files declare none.
"""

import functools
import importlib
from dataclasses import replace
from typing import Any

from tok.base.errors import TokError
from tok.corpus.compositions import stored_name
from tok.corpus.fields import class_names_in, listed
from tok.corpus.format_table import FORMATS
from tok.corpus.formats.interface import named_format
from tok.corpus.options import Reading
from tok.corpus.reading.peeking import looked_into
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.memory.records import features_in
from tok.corpus.sources.memory.tables import features_of
from tok.corpus.sources.source import Source
from tok.storage.remote.together import together


def find_class_names(corpus: Corpus) -> tuple[dict[str, list[str]], Corpus]:
    """Return the names by kept column, and the corpus that must be read in place of this one."""
    reading, splits = corpus.reading, {split: list(sources) for split, sources in corpus.splits.items()}
    found: dict[str, tuple[list[str], str]] = {}  # the names, and the first source that has them
    for sources in splits.values() if reading.keep else ():
        look = functools.partial(_features, reading=reading)
        is_remote = all(source.is_remote for source in sources)
        for index, (features, source) in enumerate(
            together(look, sources) if is_remote else map(look, sources)
        ):
            sources[index] = source
            for column in reading.keep:
                if names := class_names_in(features, stored_name(column, reading.compose)):
                    first, shown = found.setdefault(column, (names, source.shown))
                    if names != first:
                        raise TokError(
                            f"the ClassLabel names of {column!r} are {listed(first)} in {shown}, "
                            f"but {listed(names)} in {source.shown}",
                            "Cast the files to the same features, or shard them apart.",
                        )
    by_column = {column: found[column][0] for column in reading.keep if column in found}
    return by_column, replace(corpus, splits=splits)


def _features(source: Source, reading: Reading) -> tuple[Any, Source]:
    """Return a source's features as `datasets` writes them in JSON, or None, and the source to read from now on."""
    if source.is_table and source.once:
        batch, source = looked_into(source, lambda copy: next(copy.stream, None))
        return features_in(getattr(batch, "schema", None)), source
    if source.is_in_memory:
        table = getattr(source.stream, "table", source.stream)
        return features_of(table) or features_in(getattr(table, "schema", None)), source
    format = named_format(source, reading)
    if format not in ("parquet", "arrow"):
        return None, source
    reader = importlib.import_module(f"tok.corpus.formats.{FORMATS[format]}")
    schema, source = looked_into(source, lambda copy: reader.schema_of(copy, reading))
    return features_in(schema), source
