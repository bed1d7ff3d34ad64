"""How a corpus is to be read.

`CorpusOptions` declares each option: its keyword, its help and its check. The flags and the keys of tok.toml are
made from that. `Reading` holds the checked values, which travel to the jobs and stand in a folder's recipe.
"""

import codecs
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from tok.base.errors import UsageError, require, require_choice
from tok.base.sizes import parse_size
from tok.corpus.conditions import Condition, parse_conditions
from tok.corpus.format_table import BY_ALIAS, FORMATS

DEFAULT_FIELD = "text"


class Option(msgspec.Struct, frozen=True):
    help: str
    metavar: str | None = None  # None for a switch
    kind: Literal["value", "values", "switch", "inputs"] = "value"  # inputs are no part of a Reading
    check: Callable[[Any], Any] = lambda value: value  # from what was given to what a Reading holds
    held_as: str | None = None  # in a Reading, if not under its keyword
    in_recipe: bool = True  # False for what can only turn a failure into a success


def as_names(value: str | int | Sequence[str] | None) -> tuple[str, ...]:
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int) else tuple(map(str, value))


def _fields(field: str | Sequence[str] | None) -> tuple[str, ...]:
    names = [argument.partition("=")[0] for argument in as_names(field)]
    return tuple(dict.fromkeys(names))


def _format(format: str | None) -> str | None:
    name = format and BY_ALIAS.get(format.lower(), format.lower())
    require_choice("--format", name, (None, *FORMATS))
    return name


def _docs(docs: str) -> str:
    require_choice("--docs", docs, ("line", "paragraph", "file"))
    return docs


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except LookupError:
        raise UsageError(
            f"--encoding: no text codec is named {encoding!r}",
            "Name one such as utf-16, cp1252 or shift_jis.",
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("\\t", "tab"):
        return "\t"
    require(
        delimiter is None or (len(delimiter) == 1 and delimiter not in '"\r\n'),
        f"--delimiter cannot be {delimiter!r}",
        "Give one character, or 'tab'.",
    )
    return delimiter


def _skips(on_error: str) -> bool:
    require_choice("--on-error", on_error, ("stop", "skip"))
    return on_error == "skip"


class CorpusOptions(TypedDict, total=False):
    """The keyword arguments of every function that reads a corpus. Each is a flag of the same name."""

    field: Annotated[
        str | Sequence[str] | None,
        Option(
            "The field or column to read; repeat for several. NAME=FILE pairs files by line.",
            "NAME",
            kind="values",
            check=_fields,
            held_as="fields",
        ),
    ]
    format: Annotated[
        str | None, Option(f"{', '.join(FORMATS)}.  [default: by suffix]", "NAME", check=_format)
    ]
    docs: Annotated[
        Literal["line", "paragraph", "file"],
        Option("A document of plain text.  [default: line]", "line|paragraph|file", check=_docs),
    ]
    records: Annotated[
        str | None, Option("The array that holds the records, in a JSON file that wraps them.", "NAME")
    ]
    where: Annotated[
        str | Sequence[str] | None,
        Option(
            "Keep only the records that match, such as 'score >= 3' or 'meta.lang in en,de'; repeat for several.",
            "CONDITION",
            kind="values",
            check=lambda where: parse_conditions(as_names(where)),
        ),
    ]
    encoding: Annotated[str, Option("The files' encoding.  [default: utf-8]", "CODEC", check=_codec)]
    delimiter: Annotated[
        str | None, Option("A table's separator.  [default: its header's]", "CHAR", check=_delimiter)
    ]
    header: Annotated[bool, Option("Whether a table has one.", kind="switch")]
    quoting: Annotated[bool | None, Option("Whether quotes in a table enclose cells.", kind="switch")]
    on_error: Annotated[
        Literal["stop", "skip"],
        Option(
            "At a bad record.  [default: stop]",
            "stop|skip",
            check=_skips,
            held_as="skip_errors",
            in_recipe=False,
        ),
    ]
    max_document_size: Annotated[
        int | str,
        Option(
            "The limit on one document.  [default: 256MB]",
            "SIZE",
            check=lambda size: parse_size("--max-document-size", size),
            held_as="max_document_bytes",
            in_recipe=False,
        ),
    ]
    validation: Annotated[Any, Option("The validation split.", "INPUT", kind="inputs")]
    test: Annotated[Any, Option("The test split.", "INPUT", kind="inputs")]


OPTIONS: dict[str, Option] = {
    keyword: typing.get_args(hint)[1] for keyword, hint in CorpusOptions.__annotations__.items()
}


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of a recipe, so a new option changes no job's key until it is used."""

    fields: tuple[str, ...] = ()  # none: `text`, or the only text field
    keep: tuple[str, ...] = ()
    format: str | None = None
    docs: str = "line"
    encoding: str = msgspec.field(default_factory=lambda: "utf-8")  # so that every recipe names it
    delimiter: str | None = None
    header: bool = True
    quoting: bool | None = None  # None: as spreadsheets quote, but refuse what may be a stray quote
    skip_errors: bool = False
    max_document_bytes: int = 256_000_000
    keep_blank: bool = False  # a blank line of plain text is a document
    records: str | None = None
    where: tuple[Condition, ...] = ()
    keep_cr: bool = False  # a lone CR is text, and does not end a line
    whole_records: bool = False  # a record's one text is the record itself, as JSON
    every_row: bool = False  # in a table, titles and any header are records too, with fewer cells if need be
    all_columns: bool = False  # `Records.whole` will be asked for, so a table's other columns are read too
    table_bytes: int | None = None  # of memory, for the columns of Parquet that one job reads together
    head_only: bool = False  # only the first chunk will be asked for

    @property
    def names(self) -> tuple[str, ...]:
        return self.fields or (DEFAULT_FIELD,)

    def recipe(self) -> "Reading":
        """With only what decides the documents."""
        others = [option.held_as or keyword for keyword, option in OPTIONS.items() if not option.in_recipe]
        others.append("table_bytes")
        return msgspec.structs.replace(self, **{name: getattr(Reading(), name) for name in others})


def reading_of(options: CorpusOptions, keep: tuple[str, ...] = ()) -> Reading:
    values = {}
    for keyword, value in options.items():
        if (option := OPTIONS.get(keyword)) is None:
            raise TypeError(f"unexpected keyword argument {keyword!r}")
        if option.kind != "inputs":
            values[option.held_as or keyword] = option.check(value)
    return Reading(keep=tuple(dict.fromkeys(keep)), **values)
