"""How a corpus is to be read, and which of its documents are chosen.

`CorpusOptions` is what the user says. `Reading` is what the readers need, in the form that travels to the jobs
and stands in a folder's recipe.
"""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import msgspec

from tok.base.errors import UsageError, require, require_choice
from tok.base.options import READING, SELECTING, Option, Options, as_names, number
from tok.base.sizes import parse_size
from tok.corpus.compositions import Composition, composition_of, is_within, parse_compositions
from tok.corpus.conditions import Condition, parse_conditions
from tok.corpus.fields import FieldPath, dotted, folded, match_column
from tok.corpus.format_table import BY_ALIAS, FORMATS

DEFAULT_FIELD = "text"
WORDS_FIELDS = ("tokens", "words")  # the usual names of a list of words
SPLIT_NAMES = ("train", "validation", "test", "all")
SPLIT_HELP = "A split or a slice of one, such as 'train[:1%]'."
FRACTION = number(lambda value: 0 < value <= 1, "Give a share above 0 and up to 1, such as 0.01 or 1%.")

Split = Annotated[str, Option(SPLIT_HELP, "SPEC", SELECTING, words=SPLIT_NAMES)]
SplitOrAll = Annotated[
    str | None, Option(SPLIT_HELP, "SPEC", SELECTING, unset="every split", words=SPLIT_NAMES)
]
Seed = Annotated[int, Option("The seed of every random choice.", "S")]


def _format(flag: str, format: str) -> str:
    name = BY_ALIAS.get(format.lower(), format)
    require_choice(flag, name, tuple(FORMATS))
    return name


def _codec(flag: str, encoding: str) -> str:
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except LookupError:
        raise UsageError(
            f"{flag}: no text codec is named {encoding!r}", "Name one such as utf-16, cp1252 or shift_jis."
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _delimiter(flag: str, delimiter: str) -> str:
    if delimiter in ("\\t", "tab"):
        return "\t"
    require(
        len(delimiter) == 1 and delimiter not in '"\r\n',
        f"{flag} cannot be {delimiter!r}",
        "Give one character, or 'tab'.",
    )
    return delimiter


def _compositions(flag: str, given: Any) -> tuple[str, ...] | None:
    """Return each as NAME=TEMPLATE, the one form that a command line, a note and Python can all give again."""
    return tuple(map(str, parse_compositions(given))) or None


class TakesCorpus(Options):
    """Name it last among a class's bases, so that `corpus` is the first argument."""

    corpus: Annotated[
        Any, Option("A path, a glob, a URL, a table, or an iterable of texts or records.", flags=())
    ] = None


class SampleOptions(Options):
    _: KW_ONLY
    fraction: Annotated[
        float,
        Option("Keep each document with this probability, such as 0.01 or 1%.", "F", SELECTING, FRACTION),
    ] = 1.0
    seed: Seed = 0


class HeldOutOptions(Options):
    _: KW_ONLY
    validation: Annotated[Any, Option("The inputs of the validation split.", "INPUT", SELECTING)] = None
    test: Annotated[Any, Option("The inputs of the test split.", "INPUT", SELECTING)] = None


class CorpusOptions(HeldOutOptions):
    _: KW_ONLY
    field: Annotated[
        str | Sequence[str] | None,
        Option("The field or column to read. NAME=FILE pairs files by line.", "NAME", READING),
    ] = None
    words: Annotated[
        bool, Option("The field is a list of words, and is `tokens` unless it is named.", section=READING)
    ] = False
    compose: Annotated[
        Mapping[str, str] | str | Sequence[str] | None,
        Option(
            r"Make a field from others, such as 'text={title}\n\n{body}'. A lone {name} renames one.",
            "NAME=TEMPLATE",
            READING,
            _compositions,
        ),
    ] = None
    format: Annotated[
        str | None,
        Option(
            f"One of {', '.join(FORMATS)}.", "NAME", READING, _format, unset="by suffix", words=tuple(FORMATS)
        ),
    ] = None
    docs: Annotated[
        Literal["line", "paragraph", "file"], Option("What a document is, in plain text.", section=READING)
    ] = "line"
    records: Annotated[
        str | None,
        Option("The array that holds the records, in a JSON file that wraps them.", "NAME", READING),
    ] = None
    where: Annotated[
        str | Sequence[str] | None,
        Option(
            "Keep only the records that match, such as 'score >= 3' or 'meta.lang in en,de'.",
            "CONDITION",
            READING,
        ),
    ] = None
    encoding: Annotated[str, Option("The files' encoding.", "CODEC", READING, _codec)] = "utf-8"
    delimiter: Annotated[
        str | None, Option("A table's separator.", "CHAR", READING, _delimiter, unset="its header's")
    ] = None
    header: Annotated[bool, Option("Whether a table has a header.", section=READING)] = True
    quoting: Annotated[bool | None, Option("Whether quotes in a table enclose cells.", section=READING)] = (
        None
    )
    on_error: Annotated[Literal["stop", "skip"], Option("What to do at a bad record.", section=READING)] = (
        "stop"
    )
    max_document_size: Annotated[
        int | str, Option("The limit on one document.", "SIZE", READING, parse_size)
    ] = "256MB"


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the readers go by. Defaults are left out of a recipe, so a new option changes none until it is used."""

    fields: tuple[str, ...] = ()  # none: `text`, or the only text field
    keep: tuple[str, ...] = ()
    format: str | None = None
    docs: str = CorpusOptions.docs
    encoding: str = msgspec.field(default_factory=lambda: CorpusOptions.encoding)  # so every recipe names it
    delimiter: str | None = None
    header: bool = CorpusOptions.header
    quoting: bool | None = None  # None: as spreadsheets quote, but refuse what may be a stray quote
    skip_errors: bool = False
    max_document_bytes: int = parse_size("--max-document-size", CorpusOptions.max_document_size)
    keep_blank: bool = False  # a blank line of plain text is a document
    records: str | None = None
    where: tuple[Condition, ...] = ()
    keep_cr: bool = False  # a lone CR is text, and does not end a line
    whole_records: bool = False  # a record's one text is the record itself, as JSON
    every_row: bool = False  # in a table, titles and any header are records too, with fewer cells if need be
    all_columns: bool = False  # `Records.whole` will be asked for, so a table's other columns are read too
    table_bytes: int | None = None  # of memory, for the columns of Parquet that one job reads together
    batch_rows: int | None = None  # read Parquet and Arrow so many rows at a time, whatever their size
    head_only: bool = False  # only the first chunk will be asked for
    compose: tuple[Composition, ...] = ()
    sides: tuple[str, ...] = ()  # with --compose, the names of paired files
    # `for_readers` sets these two. `Records.stored` will be asked for, and these fields looked for in what it gives.
    sought: tuple[str, ...] | None = None
    only_sought: bool = False  # a table's other columns need not be read
    words: bool = False  # the one field is a list of words
    tags: str | None = None  # the kept column that has a tag for each word
    looked_up: tuple[str, ...] = ()  # composed fields that a stage reads in its own way

    @property
    def names(self) -> tuple[str, ...]:
        if self.compose and not self.fields:
            return (self._composed_default(),)
        return self.fields or (DEFAULT_FIELD,)

    @property
    def kept_or_tested(self) -> tuple[str, ...]:
        return (*self.keep, *self.looked_up, *(condition.field for condition in self.where))

    def format_of(self, suffix: str) -> str | None:
        """Return the format that --format or else a file's suffix names, if either does."""
        by_suffix = BY_ALIAS.get(suffix)
        if by_suffix in ("warc", "html") and self.docs == "file":  # which asks for the file's exact text
            by_suffix = "text"
        return self.format or by_suffix

    def is_one_document(self, suffix: str) -> bool:
        """Tell whether a file with that suffix is a page, or plain text that is read whole."""
        format = self.format_of(suffix)
        return format == "html" or (self.docs == "file" and format in (None, "text"))

    def flag_of(self, name: str) -> str:
        """Return the flag with which the user named a field that is read."""
        return "--tags" if name == self.tags else "--keep" if name in self.keep else "--field"

    def _composed_default(self) -> str:
        """Return the field to read if none is named: the only composed one with no other use, or else `text`."""
        made = [one.name for one in self.compose]
        unused = [name for name in made if not any(is_within(used, name) for used in self.kept_or_tested)]
        is_only_one = len(unused) == 1 and DEFAULT_FIELD not in map(folded, made)
        return unused[0] if is_only_one else DEFAULT_FIELD

    def for_readers(self) -> "Reading":
        """Return what a format's reader goes by. With --compose, it picks no fields, and gives records as stored."""
        if not self.compose:
            return self
        named = self.kept_or_tested if self.whole_records else (*self.names, *self.kept_or_tested)
        sought = [field for one in self.compose for field in one.parts.fields]
        sought += [name for name in named if not composition_of(name, self.compose)]
        return msgspec.structs.replace(
            self,
            fields=(),
            keep=(),
            words=False,
            tags=None,
            where=tuple(one for one in self.where if not composition_of(one.field, self.compose)),
            compose=(),
            looked_up=(),
            whole_records=True,
            sought=tuple(dict.fromkeys(sought)),
            only_sought=not self.whole_records,
        )

    def wanted_names(self, paths: Iterable[FieldPath | None] = ()) -> frozenset[str]:
        """Return the folded names of all fields that are read or tested. `paths` are where a file has them."""
        named = (*self.names, *self.kept_or_tested)
        found = (dotted(path) for path in paths if path and isinstance(path[0], str))
        return frozenset(map(folded, (*named, *found)))

    def recipe(self) -> "Reading":
        """Return it without the settings that cannot change a document: they only decide whether a run stops.

        What `tags` implies is left out too.
        """
        return msgspec.structs.replace(
            self,
            skip_errors=False,
            max_document_bytes=Reading().max_document_bytes,
            table_bytes=None,
            all_columns=False,
            keep=tuple(name for name in self.keep if name != self.tags),
            words=self.words and not self.tags,
        )


def reading_of(options: CorpusOptions, keep: Sequence[str] = ()) -> Reading:
    """Return the readers' settings. An option with a field of its own name in `Reading` needs no line here."""
    values = {
        name: getattr(options, name) for name in Reading.__struct_fields__ if name in CorpusOptions.declared
    }
    names = [argument.partition("=")[0] for argument in as_names(options.field)]
    if options.words:
        require(
            len(names) <= 1 and names == list(as_names(options.field)),
            "words are read from one field, and not from paired files",
            "Give one --field, such as --field tokens.",
        )
        names = names or [WORDS_FIELDS[0]]
    values["where"] = parse_conditions(as_names(options.where))
    compositions = parse_compositions(options.compose or ())
    # They are sorted, so that a recipe does not depend on the order in which they were typed.
    values["compose"] = tuple(sorted(compositions, key=lambda one: one.name))
    reading = Reading(
        fields=tuple(dict.fromkeys(names)),
        keep=tuple(dict.fromkeys(keep)),
        skip_errors=options.on_error == "skip",
        max_document_bytes=int(options.max_document_size),
        **values,
    )
    if compositions and any("=" in argument for argument in as_names(options.field)):
        fields = _fields_of_pairs(reading, compositions)
        return msgspec.structs.replace(reading, fields=fields, sides=reading.fields)
    return reading


def _fields_of_pairs(reading: Reading, compositions: Sequence[Composition]) -> tuple[str, ...]:
    """Return what is read of paired files, whose --field names the files: those that no template takes, and the new.

    A composed field that replaces a file's keeps its place, and one that is only kept or tested is not read.
    """
    taken = {match_column(field, reading.fields) for one in compositions for field in one.parts.fields}
    made = {folded(one.name): one.name for one in compositions}
    sides = [name for index, name in enumerate(reading.fields) if index not in taken or folded(name) in made]
    others = set(map(folded, (*sides, *reading.kept_or_tested)))
    new = [name for key, name in made.items() if key not in others]
    return (*sides, *new) or tuple(made.values())
