"""Finding the columns of a CoNLL file.

No standard says what they are, so the file's first lines go in. Its `ConllColumns` come out, with a note that tells
the user. Where those lines could be read in two ways, the file is refused with the flag that settles it.
"""

import collections
import itertools
import re
from collections.abc import Sequence

import msgspec

from tok.base.errors import TokError, require
from tok.corpus.fields import match_column
from tok.corpus.findings import Finding
from tok.corpus.formats.conll.columns import DOCUMENT_MARK, ConllColumns, LineCells, cells_of
from tok.corpus.formats.conll.naming import NEARLY_ALL, SPAN_TAG, WORDS, column_names, nearly_all, numbered
from tok.corpus.formats.opening import OPENS_OBJECT
from tok.corpus.options import DEFAULT_FIELD, Reading

HEAD_BYTES = 1 << 16  # of a file's start, which decide its columns
WORD_NUMBER = re.compile(r"\d+(?:[-.]\d+)?")  # CoNLL-U has ranges such as 3-4, and empty nodes such as 5.1
DECLARED_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.+)")
NAMES_WORDS = re.compile(r"(?i)tokens?|words?|form|text")
NAMES_TAGS = re.compile(
    r"(?i).*(?:tag|label|entity|class|chunk|lemma).*|(?:ner?|[ux]?pos|bio|iob2?)(?:[-_].*)?"
)
SEPARATOR_NAMES = {" ": "spaces", "\t": "tabs"}
SAVED_AS_TABLE = re.compile(r'\S+[,;|](?:O|[BIES]-\S+)|".*"[\t,;]"[^"]+"')
MOST_STEPS = 0.7  # of a column's numbers must follow from the one before, for it to number the words
NO_BLANK_LINE = (
    "it begins with no blank line, so all those lines are one sentence. A table needs --format tsv."
)


def find_columns(shown: str, head: bytes, reading: Reading) -> tuple[ConllColumns, Finding]:
    """Return the columns of a file that begins with these bytes, and what the user is told of them."""
    if OPENS_OBJECT.match(head):
        raise TokError(f"{shown} opens with a JSON object, so it is not CoNLL", "Pass --format jsonl.")
    lines = [line.decode(errors="replace").lstrip("\ufeff") for line in head[:HEAD_BYTES].splitlines()]
    if len(head) > HEAD_BYTES:
        lines = lines[:-1] or lines
    filled = [line for line in lines if line.strip() and not line.startswith(DOCUMENT_MARK)]
    sample = [line for line in filled if line[0] != "#"] or [line for line in filled if "= " not in line]
    separator = _separator_of(shown, sample, reading)
    rows = [cells_of(line, separator) for line in sample] or [[""]]
    if reading.header and _opens_with_header(shown, rows):
        columns = _columns_of([row for row in rows if row != rows[0]] or rows, separator)
        if len(rows[0]) == len(columns.names):
            columns = msgspec.structs.replace(_with_names(columns, rows[0]), header=sample[0])
    else:
        columns = _columns_of(rows, separator)
        if filled and (declared := DECLARED_COLUMNS.match(filled[0])):
            columns = _with_names(columns, declared[1].lower().split())
        elif columns.words == 0 and _begins_with_places(rows):
            columns = _with_chosen_words(shown, columns, sample[0], reading)
    is_unbroken = len(head) > HEAD_BYTES and len(filled) == len(lines)
    return columns, Finding(note=_note(columns), doubt=NO_BLANK_LINE if is_unbroken else "")


def _separator_of(shown: str, lines: list[str], reading: Reading) -> str:
    """Return a tab if the lines have tabs, so that a word may hold spaces, unless spaces plainly separate too."""
    if reading.delimiter:
        require(
            reading.delimiter.isascii(),
            f"--delimiter {reading.delimiter!r} cannot separate the columns of CoNLL",
            "Give a character of ASCII, such as ' ' or 'tab'.",
        )
        return reading.delimiter
    if lines and nearly_all(SAVED_AS_TABLE, lines):
        raise TokError(
            f"{shown} has lines such as {lines[-1][:80]!r}, where CoNLL has only tabs or spaces, and no quoting",
            "Name another separator with --delimiter, and save the file without quotes.",
        )
    if 2 * sum("\t" in line.rstrip() for line in lines) <= len(lines):
        return " "
    tab_width, tab_lines = _usual_width([cells_of(line, "\t") for line in lines])
    space_width, space_lines = _usual_width([cells_of(line, " ") for line in lines])
    fits_spaces, fits_tabs = (count >= NEARLY_ALL * len(lines) for count in (space_lines, tab_lines))
    return " " if fits_spaces and (space_width > tab_width or not fits_tabs) else "\t"


def _usual_width(rows: list[LineCells]) -> tuple[int, int]:
    """Return the most common number of cells, and how many rows have it. The earlier wins a tie."""
    return collections.Counter(map(len, rows)).most_common(1)[0]


def _columns_of(rows: list[LineCells], separator: str) -> ConllColumns:
    seconds = [row[1] for row in rows if len(row) > 1]
    is_numbered = _counts_words([row[0] for row in rows]) and not nearly_all(SPAN_TAG, seconds)
    narrowest = min(map(len, rows))
    is_ragged = is_numbered and separator == "\t" and _has_more_on_entities(rows, narrowest)
    width = narrowest if is_ragged else _usual_width(rows)[0]
    values = list(zip(*(row[:width] for row in rows if is_ragged or len(row) == width), strict=True))
    names = column_names(values, is_numbered and width > 1)
    inside = [[value for value in column if value != "O"] for column in values]
    spans = [
        index for index, name in enumerate(names) if name != WORDS and nearly_all(SPAN_TAG, inside[index])
    ]
    return ConllColumns(separator, names, names, is_numbered, "", is_ragged, max(spans, default=None))


def _counts_words(values: Sequence[str]) -> bool:
    """Tell whether these values count up from 0 or 1, again and again."""
    if not nearly_all(WORD_NUMBER, values):
        return False
    numbers = [int(value) for value in values if value.isdecimal() and len(value) < 10]
    steps = list(itertools.pairwise([-2, *numbers]))
    rises = sum(after == before + 1 for before, after in steps)
    restarts = sum(after <= 1 for _, after in steps)
    is_all_ones = len(steps) > 2 and not rises
    return not is_all_ones and restarts > 0 and rises + restarts >= MOST_STEPS * len(steps)


def _has_more_on_entities(rows: list[LineCells], width: int) -> bool:
    """Tell whether just the lines of entities go on past that width, as in MultiNERD, where they have links."""
    last_of_wider = [row[width - 1] for row in rows if len(row) > width]
    return (
        bool(last_of_wider) and width > 2 and "O" not in last_of_wider and nearly_all(SPAN_TAG, last_of_wider)
    )


def _opens_with_header(shown: str, rows: list[LineCells]) -> bool:
    """Tell whether the first line names the columns. Raise if it is unlike the others, and has no usual name."""
    first, others = rows[0], [row for row in rows if row != rows[0]]
    if any(map(SPAN_TAG.fullmatch, first[1:])):
        return False
    tags = [index for index, cell in enumerate(first) if NAMES_TAGS.fullmatch(cell)]
    recurs = any(row[index : index + 1] == [first[index]] for row in others for index in tags)
    if tags and not recurs and any(map(NAMES_WORDS.fullmatch, first)):
        return True
    last_cells = {row[-1] for row in others if len(row) == len(first)}
    if len(first) == 1 or len(last_cells) < 2 or not all(map(SPAN_TAG.fullmatch, last_cells)):
        return False
    if not NAMES_TAGS.fullmatch(first[-1]):
        raise TokError(
            f"{shown}: its first line may be a header, since {first[-1][:60]!r} is unlike the tags below it",
            "If it is one, delete it, or call the columns `token` and `tag`. If not, mend it or pass --no-header.",
        )
    return True


def _with_names(columns: ConllColumns, given: LineCells) -> ConllColumns:
    """Return the columns under the names that the file gives them, but for the words, which are always `tokens`."""
    words = next((index for index, name in enumerate(given) if NAMES_WORDS.fullmatch(name)), None)
    if words is None or len(given) != len(columns.names):
        return columns
    names = [
        name if name and given.count(name) == 1 and name not in (WORDS, DEFAULT_FIELD) else numbered(index)
        for index, name in enumerate(given)
    ]
    names[words] = WORDS
    inferred = columns.inferred if words == columns.words else tuple(names)
    return msgspec.structs.replace(columns, names=tuple(names), inferred=inferred)


def _begins_with_places(rows: list[LineCells]) -> bool:
    """Tell whether the first column has no words, but something like a sentence's number or a document's name."""
    width, _ = _usual_width(rows)
    first, *others = zip(*(row for row in rows if len(row) == width), strict=True)
    has_counter = len(first) > 2 and any(map(_counts_words, others[:-2]))
    return width > 2 and (has_counter or nearly_all(WORD_NUMBER, first))


def _with_chosen_words(shown: str, columns: ConllColumns, line: str, reading: Reading) -> ConllColumns:
    """Return columns whose words are those that --field numbers, or raise if it does not."""
    names = [numbered(index) for index in range(len(columns.names))]
    words = match_column(reading.names[0], names)
    if words is None:
        raise TokError(
            f"{shown}: cannot tell which column has the words, in lines such as {line[:80]!r}",
            "Give --field its number, from 1, and name any other column by its number too.",
        )
    names[words] = WORDS
    return msgspec.structs.replace(columns, names=tuple(names), inferred=tuple(names))


def _note(columns: ConllColumns) -> str:
    separator = SEPARATOR_NAMES.get(columns.separator, repr(columns.separator))
    names = ", ".join(f"{number} {name}" for number, name in enumerate(columns.names, 1))
    source = ", under a header" if columns.header else ""
    return f"read as CoNLL, with {separator} between the columns{source}: {names}"
