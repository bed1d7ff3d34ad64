"""The columns of one CoNLL file: what separates them, what they are called, and which holds the words.

With them, a line is cut into cells or known for a comment, and a name that the user gave finds its column.
"""

import re

import msgspec

from tok.base.errors import TokError
from tok.corpus.fields import AmbiguousField, folded, listed, match_column
from tok.corpus.formats.conll.naming import CONLL_2003, SPAN_TAG, WORDS

DOCUMENT_MARK = "-DOCSTART-"
USUAL_COMMENT = re.compile(r"#\s+(?:[^=]+\s=\s|(?:newdoc|newpar)\b)")

LineCells = list[str]


class ConllColumns(msgspec.Struct, frozen=True):
    """All that decides how the lines of one CoNLL file are read."""

    separator: str  # a space stands for any run of spaces and tabs
    names: tuple[str, ...]
    inferred: tuple[str, ...]  # the names that the columns would have with no header
    is_numbered: bool = False  # the first column numbers the words of each sentence
    header: str = ""  # the line that names the columns, if there is one
    is_ragged: bool = False  # the line of an entity may have more columns, which are not read
    span_column: int | None = None  # one that has only tags such as O and B-PER

    @property
    def words(self) -> int:
        return self.names.index(WORDS)

    def is_comment(self, line: str) -> bool:
        """Tell whether a line that begins with # and comes before a sentence's words is a comment, and not a word."""
        if USUAL_COMMENT.match(line):
            return True
        cells = cells_of(line, self.separator)
        if len(cells) != len(self.names):  # a lone #word, or one with a tag, is a bad line
            return len(line.split()) > 1 and not SPAN_TAG.fullmatch(cells[-1])
        lacks_tag = self.span_column is not None and not SPAN_TAG.fullmatch(cells[self.span_column])
        return lacks_tag and line[1:2].isspace()

    def find(self, wanted: str) -> int | None:
        """Return the index of the column with that name or number. `tags` is the one that is most likely meant."""
        for names in (self.names, self.inferred):
            if (index := match_column(wanted, names)) is not None:
                return index
        if folded(wanted) == "tags":
            others = [name for name in self.inferred if name not in ("id", WORDS)]
            meant = ["ner_tags", *(others if len(others) == 1 else ())]
        else:  # the only column of tags may have any of the usual names, if its values show none of them
            meant = ["tags"] if folded(wanted) in CONLL_2003 else []
        return next((self.inferred.index(name) for name in meant if name in self.inferred), None)

    def index_of(self, wanted: str, shown: str) -> int:
        """Return what `find` does, or raise an error that lists the columns."""
        try:
            index = self.find(wanted)
        except AmbiguousField as error:
            raise TokError(f"{shown}: the column {error}", "Give the column's number, from 1.") from None
        if index is None:
            raise TokError(
                f"{shown} has no column that is known to be {wanted!r}; its columns are {listed(self.names)}",
                "Give one of those names, or the column's number, from 1.",
            )
        return index


def cells_of(line: str, separator: str) -> LineCells:
    if separator == " ":
        return re.split(r"[ \t]+", line.strip(" \t"))
    return [cell.strip(" \t") for cell in line.rstrip(" \t").split(separator)]
