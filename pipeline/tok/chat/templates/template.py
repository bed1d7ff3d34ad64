"""A chat template as a value: its Jinja source, its variables, and the special tokens that it may write.

It holds only plain data, so it can be sent to the processes that render conversations. Each of them compiles a
source once.
"""

import functools
from dataclasses import dataclass, field
from typing import Any

import jinja2

from tok.base.errors import TokError
from tok.chat.templates.sandbox import Program

DEFAULT, WITH_TOOLS = "default", "tool_use"  # the names that `transformers` gives a model's templates


@dataclass(frozen=True)
class ChatTemplate:
    """A model's chat template, with everything that rendering needs to know of its vocabulary."""

    sources: dict[str, str]  # under DEFAULT and, if the model has a second template for tools, WITH_TOOLS
    shown: str = field(compare=False)  # what error messages call it
    names_read: frozenset[str]  # the variables and functions that it uses
    special: tuple[str, ...]  # the spellings of the vocabulary's special tokens
    variables: dict[str, Any] = field(default_factory=dict)
    date: str | None = None  # what the template prints for today, as YYYY-MM-DD
    parse_special: bool = False

    def reads(self, name: str) -> bool:
        return name in self.names_read


@functools.lru_cache(maxsize=16)
def compiled(source: str, date: str | None = None) -> Program:
    return Program(source, date)


def names_read_by(sources: dict[str, str], shown: str) -> frozenset[str]:
    """Return the variables and functions that the sources use. This compiles them, so run it within limits."""
    try:
        return frozenset(name for source in sources.values() for name in compiled(source).reads)
    except jinja2.TemplateSyntaxError as error:
        raise TokError(f"{shown}:{error.lineno}: {error.message}", "Mend the template.") from None
    except (RecursionError, SyntaxError):  # Python's own errors for statements that are nested too deeply
        raise TokError(f"{shown} is nested too deeply", "Mend the template.") from None
