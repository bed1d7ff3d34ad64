"""The formats that tok reads. To add one, write a module under formats/ with a `READER`, and add a line here.

Modules are named, not imported, so that `--help` can list the formats without loading any of them.
"""

from typing import NamedTuple


class Format(NamedTuple):
    """Where a format's reader is, and what else the format is called."""

    module: str  # under tok.corpus.formats
    aliases: tuple[str, ...] = ()  # these and its name stand for it, as a suffix or in --format


FORMATS = {
    "text": Format("linewise", ("txt",)),
    "jsonl": Format("linewise", ("ndjson",)),
    "json": Format("linewise"),
    "csv": Format("tabular.rows"),
    "tsv": Format("tabular.rows"),
    "parquet": Format("columnar.parquet", ("pq",)),
    "arrow": Format("columnar.arrow", ("feather",)),
}
BY_ALIAS = {alias: name for name, format in FORMATS.items() for alias in (name, *format.aliases)}
