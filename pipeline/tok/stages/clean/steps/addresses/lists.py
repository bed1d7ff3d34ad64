"""Reading a list of domains: a file goes in, and its entries come out, a block at a time.

An entry is a host in ASCII, with the path and the query if it names a page. One pattern takes the usual lines of a
whole block. Only the others are parsed one by one.
"""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from tok.base.errors import TokError
from tok.base.progress import Advance
from tok.corpus.sources.source import Source
from tok.stages.clean.steps.addresses.urls import LONGEST_HOST, ascii_host, web_address

BLOCK_CHARACTERS = 1 << 18
LONGEST_LINE = 100_000

# The first group is a usual line's domain, and the second is any other line. 0.0.0.0 stands for itself in hosts files.
LINE = re.compile(
    r"^(?:(?:0\.0\.0\.0[ \t]++|127\.0\.0\.1[ \t]++|\*\.|\|\||https?://)?+"
    r"(?!0\.0\.0\.0$)([a-z0-9_-]++(?:\.[a-z0-9_-]++)++)[/^]?|(.*))$",
    re.MULTILINE,
)
COMMENT = re.compile(r"^(?:[#!;]|\[adblock).*|\s[#;].*")
HOSTS_LINE = re.compile(r"(?:[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(?:%\w+)?)\s+(.*)")
# An ad blocker's rule is no entry if it has options, a selector or a wildcard within it.
ENTRY = re.compile(
    r"(?:\|\||(?:[a-z]+:)?//(?:[^/@\s]*@)?)?(?:\*?\.)?(?P<host>[\w\x80-\U0010ffff.-]+)(?::[0-9]+)?"
    r"(?P<page>[/?][^\s*^|#]*)?\^?"
)
NETWORK = re.compile(r"[0-9.]+/[0-9]{1,2}")  # it would pass for a page
HEADING = re.compile(r"(?:domain|host|url|site|website|fqdn)[ _]?(?:name)?s?")


class _Column(NamedTuple):
    """Where each row of a table has its entry."""

    delimiter: str
    number: int


def read_entries(source: Source, advance: Advance) -> Iterator[list[str]]:
    """Yield the entries of a list. Raise at a line that is none, or if there are none."""
    column = None
    has_domain = (
        False  # a bare word is a top-level domain, as in UT1's lists, but a list of only those is a mistake
    )
    for lines_before, block in _blocks(source, advance):
        entries = []
        for number, (domain, line) in enumerate(LINE.findall(block), lines_before + 1):
            if domain:
                entries.append(domain)
                has_domain = True
                continue
            line = line.lstrip("\ufeff")
            if len(line) >= LONGEST_LINE:
                raise _bad_line(source, number, line)
            content = COMMENT.sub("", (_cell(line, column) if column else line).strip()).strip("\"' \t")
            if not content:
                continue
            if not has_domain and not column and (column := _column_in(line)):
                continue
            found = _entries_in(content)
            if found is None:
                raise _bad_line(source, number, line)
            entries += found
            has_domain = has_domain or bool(found and "." in content)
        yield entries
    if not has_domain:
        raise TokError(
            f"--block-urls: {source.shown} lists no domain", "Give a file with a domain on each line."
        )


def _blocks(source: Source, advance: Advance) -> Iterator[tuple[int, str]]:
    """Yield whole lines in lower case, with the number of lines before them."""
    lines_before = 0
    with source.open() as stream:
        text = io.TextIOWrapper(stream, "utf-8", "replace")
        while block := text.read(BLOCK_CHARACTERS) + text.readline(LONGEST_LINE):
            yield lines_before, block.lower()
            lines_before += block.count("\n")
            advance(len(block))


def _column_in(line: str) -> _Column | None:
    """Return the column of the entries, if the line is a table's header."""
    for delimiter in ",;\t":
        for number, cell in enumerate(line.split(delimiter)):
            if HEADING.fullmatch(cell.strip('" ')):
                return _Column(delimiter, number)
    return None


def _cell(row: str, column: _Column) -> str:
    cells = next(csv.reader([row], delimiter=column.delimiter, skipinitialspace=True))
    is_row = column.number < len(cells) and not row.startswith("#")
    return cells[column.number] if is_row else row


def _entries_in(line: str) -> list[str] | None:
    """Return the entries of a line, or None if it is a bad one."""
    if hosts := HOSTS_LINE.fullmatch(line):
        # Every hosts file has names for the machine itself, such as localhost.
        names = [name for name in hosts[1].split() if name != "0.0.0.0" and not re.fullmatch(r"[\w-]+", name)]
    else:
        names = [line]
    entries = [entry for name in names if (entry := _entry(name))]
    return entries if len(entries) == len(names) else None


def _entry(name: str) -> str | None:
    parts = ENTRY.fullmatch(name)
    if parts is None or len(parts["host"]) > LONGEST_HOST or NETWORK.fullmatch(name):
        return None
    # An identifier may have the letters, marks and digits of any script.
    if not re.sub("[-.。．]", "_", f"_{parts['host']}").isidentifier():
        return None
    host = ascii_host(parts["host"])
    if not host or ".." in host:
        return None
    address = parts["page"] and web_address(f"//{host}{parts['page']}")
    return "".join(address) if address else host


def _bad_line(source: Source, number: int, line: str) -> TokError:
    where = f"{source.shown}:{number}"
    if "\ufffd" in line or "\0" in line:
        return TokError(f"{where}: this line of --block-urls is not text in UTF-8", "Save the list as UTF-8.")
    return TokError(
        f"{where}: {line[:80]!r} is not a domain or a URL, as --block-urls needs",
        "Mend or remove it. A line may be example.com, example.com/page, 0.0.0.0 example.com or ||example.com^. "
        "A table needs a header with a column named domain or url.",
    )
