"""How a corpus is to be read."""

import codecs
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import msgspec

from tok.base.errors import UsageError, require, require_choice
from tok.base.sizes import parse_size

FORMATS = ("text", "jsonl", "json", "csv", "tsv", "parquet", "arrow")
ALIASES = {"txt": "text", "ndjson": "jsonl", "feather": "arrow", "pq": "parquet"}
DEFAULT_FIELD = "text"


class CorpusOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads a corpus. Each is a flag of the same name."""

    field: str | Sequence[str] | None
    format: str | None
    docs: Literal["line", "paragraph", "file"]
    encoding: str
    delimiter: str | None
    header: bool
    quoting: bool | None
    on_error: Literal["stop", "skip"]
    max_document_size: int | str
    validation: Any
    test: Any


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    fields: tuple[str, ...] = ()  # none: `text`, or the only text field
    keep: tuple[str, ...] = ()
    format: str | None = None
    docs: str = "line"
    encoding: str = "utf-8"
    delimiter: str | None = None
    header: bool = True
    quoting: bool | None = None  # None: as spreadsheets quote, but refuse what may be a stray quote
    skip_errors: bool = False
    max_document_bytes: int = 256_000_000
    keep_blank: bool = False  # a blank line of plain text is a document

    @property
    def names(self) -> tuple[str, ...]:
        return self.fields or (DEFAULT_FIELD,)

    def recipe(self) -> "Reading":
        """Without what can only turn a failure into a success."""
        return msgspec.structs.replace(
            self, skip_errors=False, max_document_bytes=Reading().max_document_bytes
        )


def as_names(value: str | int | Sequence[str] | None) -> tuple[str, ...]:
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int) else tuple(map(str, value))


def reading_of(options: CorpusOptions, keep: tuple[str, ...] = ()) -> Reading:
    if unknown := sorted(set(options) - set(CorpusOptions.__annotations__)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    fields = tuple(dict.fromkeys(f.partition("=")[0] for f in as_names(options.get("field"))))
    format = options.get("format")
    format = format and ALIASES.get(format.lower(), format.lower())
    require_choice("--format", format, (None, *FORMATS))
    require_choice("--docs", docs := options.get("docs", "line"), ("line", "paragraph", "file"))
    require_choice("--on-error", on_error := options.get("on_error", "stop"), ("stop", "skip"))
    delimiter = options.get("delimiter")
    delimiter = "\t" if delimiter in ("\\t", "tab") else delimiter
    require(
        delimiter is None or (len(delimiter) == 1 and delimiter not in '"\r\n'),
        f"--delimiter cannot be {delimiter!r}",
        "Give one character, or 'tab'.",
    )
    return Reading(
        fields=fields,
        keep=tuple(dict.fromkeys(keep)),
        format=format,
        docs=docs,
        encoding=_codec(options.get("encoding", "utf-8")),
        delimiter=delimiter,
        header=options.get("header", True),
        quoting=options.get("quoting"),
        skip_errors=on_error == "skip",
        max_document_bytes=parse_size(
            "--max-document-size", options.get("max_document_size", Reading().max_document_bytes)
        ),
    )


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except LookupError:
        raise UsageError(
            f"--encoding: no text codec is named {encoding!r}",
            "Name one such as utf-16, cp1252 or shift_jis.",
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")
