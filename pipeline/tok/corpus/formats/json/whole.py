"""Reading JSON whose records are not lines: an array, one inside an object, or objects spread over several lines.

The file is held whole. Only the way to the records is walked here, so that each keeps its line; `json` parses them.
"""

import json
import re
from collections.abc import Iterator
from typing import NoReturn

from tok.base.errors import TokError
from tok.corpus.fields import listed
from tok.corpus.formats.json.decoding import DECODER, TOO_DEEP, describe_syntax_error
from tok.corpus.formats.json.values import PlacedRecord, value_chunks
from tok.corpus.formats.lines import LineBlock
from tok.corpus.options import Reading
from tok.corpus.records import BadRecord, Budget, Chunk, decoded, too_large
from tok.corpus.sources.source import Source

SPACE = re.compile(r"[ \t\n\ufeff]*")  # `cat` leaves byte order marks between files


def whole_chunks(
    source: Source, blocks: Iterator[LineBlock], shard_bytes: int, reading: Reading
) -> Iterator[Chunk]:
    records = _Walk(source.shown, _text_of(source, blocks, reading)).records(reading.records)
    return value_chunks(source.shown, records, Budget(shard_bytes), reading, is_json=True)


def _text_of(source: Source, blocks: Iterator[LineBlock], reading: Reading) -> str:
    data = bytearray()
    for block in blocks:
        data += block.data
        if len(data) > reading.max_document_bytes:
            array = f".{reading.records}[]" if reading.records else ".[]"
            advice = f"Turn it into JSON Lines with `jq -c '{array}'`"
            raise too_large(source.shown, reading, "its JSON, which is read whole,", advice)
    try:
        return decoded(data, reading).replace("\r\n", "\n").replace("\r", "\n")
    except BadRecord as bad:
        before = data.decode(errors="replace").partition("\ufffd")[0]
        # The dot stands for the bad byte, which may open a line.
        line = len((before + ".").encode().splitlines())
        raise TokError(f"{source.shown}:{line}: {bad.cause}", bad.advice) from None


class _Walk:
    """A cursor that moves forward through JSON text, and never rests on white space."""

    def __init__(self, shown: str, text: str) -> None:
        self._shown, self._text = shown, text
        self._line = self._counted = 0
        self._move_to(0)

    def records(self, wrapper: str | None) -> Iterator[PlacedRecord]:
        try:
            if self._sees("["):
                yield from self._elements()
                if self._at < len(self._text):
                    self._fail("Extra data")
            while self._at < len(self._text):
                yield from self._wrapped(wrapper) if wrapper else [self._record()]
        except json.JSONDecodeError as error:
            raise TokError(
                f"{self._shown}:{error.lineno}: {describe_syntax_error(error)}",
                "Mend the file; if each of its lines is a record, pass --format jsonl.",
            ) from None
        except RecursionError:
            raise TokError(f"{self._shown}:{self._line + 1}: {TOO_DEEP}", "Mend the file.") from None

    def _wrapped(self, wrapper: str) -> Iterator[PlacedRecord]:
        line = self._current_line()
        arrays: list[str] = []
        yield from self._members("", wrapper.casefold(), arrays)
        if [name.casefold() for name in arrays].count(wrapper.casefold()) != 1:
            raise TokError(
                f"{self._shown}:{line + 1}: there is no single array named {wrapper!r}; "
                f"its arrays are {listed(arrays)}",
                "Give --records one of those.",
            )

    def _members(self, above: str, wanted: str, arrays: list[str]) -> Iterator[PlacedRecord]:
        """Yield the elements of the wanted array, at any depth in this object. Add every array's name to `arrays`."""
        for _ in self._items("{", "}"):
            if not self._sees('"'):
                self._fail("Expecting a name in double quotes")
            name = above + self._record()[0]
            self._expect(":")
            if self._sees("["):
                arrays.append(name)
            if self._sees("[") and name.casefold() == wanted:
                yield from self._elements()
            elif self._sees("{"):
                yield from self._members(f"{name}.", wanted, arrays)
            else:
                self._record()

    def _elements(self) -> Iterator[PlacedRecord]:
        for _ in self._items("[", "]"):
            yield self._record()

    def _items(self, opening: str, closing: str) -> Iterator[None]:
        """Pause at each item between those brackets. The caller must move past the item before it asks for the next."""
        self._expect(opening)
        if not self._sees(closing):
            yield
            while self._sees(","):
                self._move_to(self._at + 1)
                yield
        if not self._sees(closing):
            self._fail(f"Expecting ',' or {closing!r}")
        self._move_to(self._at + 1)

    def _record(self) -> PlacedRecord:
        line, start = self._current_line(), self._at
        value, end = DECODER.raw_decode(self._text, start)
        self._move_to(end)
        return value, line, end - start

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _sees(self, mark: str) -> bool:
        return self._text.startswith(mark, self._at)

    def _expect(self, mark: str) -> None:
        if not self._sees(mark):
            self._fail(f"Expecting {mark!r}")
        self._move_to(self._at + 1)

    def _move_to(self, place: int) -> None:
        self._at: int = SPACE.match(self._text, place).end()  # type: ignore[union-attr]

    def _fail(self, message: str) -> NoReturn:
        raise json.JSONDecodeError(message, self._text, self._at)
