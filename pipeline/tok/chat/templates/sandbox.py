"""Running a chat template, which is a stranger's code.

It runs in Jinja2's immutable sandbox, with the settings and helpers that `transformers` gives it, so that it
writes the same text. Its output is limited, and its date stands still. limits.py limits its time and memory.
"""

import datetime
import functools
import json
import math
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2 import ext, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from tok.base.sizes import format_size
from tok.chat.templates.limits import Clock, OutOfTime, runaway, seconds_for
from tok.corpus.records import BadRecord

# The variables that a `{% generation %}` tag writes before and after its body.
MARK_START, MARK_END = "tok_mark_start", "tok_mark_end"
LEAST_OUTPUT = 4_000_000  # characters that a template may write
MOST_GROWTH = 32  # and more for each byte of the record
MOST_REPEATED = 1 << 20  # items that `*` may make, and bits that `**` may

OTHER_TEMPLATE = "Give --chat-template one that writes it, or pass --on-error skip to leave such records out."

_DICT_ATTRIBUTES = frozenset(dir(dict))
_PLAIN_ATTRIBUTES: dict[type, frozenset[str]] = {
    str: frozenset(["endswith", "lstrip", "replace", "rstrip", "split", "startswith", "strip"]),
    dict: frozenset(["get", "items", "keys", "values"]),
    LoopContext: frozenset(["first", "index", "index0", "last", "length"]),
}
# The methods with which a template looks for a tag in a text, or cuts it there.
_SEEKING = frozenset(
    [
        "split",
        "rsplit",
        "partition",
        "rpartition",
        "find",
        "rfind",
        "index",
        "rindex",
        "startswith",
        "removeprefix",
    ]
)


class TemplateRefusal(BadRecord):
    """A template has raised an error on a conversation."""


class _Generation(ext.Extension):
    """The `{% generation %}` tag of `transformers`, with which a template marks what the assistant writes."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        start, end = (nodes.Output([nodes.Name(name, "load")]) for name in (MARK_START, MARK_END))
        return nodes.Scope([start, *body, end]).set_lineno(line)


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's immutable sandbox, with a limit on the size of what `*` and `**` make.

    It skips the safety checks for a message's keys and for methods that change nothing, which halves the time of a
    rendering.
    """

    intercepted_binops = frozenset(["*", "**"])
    sought: set[str]  # what the running template has looked for in a text, and found

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _PLAIN_ATTRIBUTES.get(kind, ()):
            return getattr(obj, attribute)
        if kind is _Namespace and attribute[0] != "_" and hasattr(obj, attribute):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is types.BuiltinMethodType and type(function.__self__) is str:
            kwargs.pop("_loop_vars", None)
            kwargs.pop("_block_vars", None)
            if (
                function.__name__ in _SEEKING
                and args
                and type(args[0]) is str
                and args[0] in function.__self__
            ):
                self.sought.add(args[0])
            return function(*args, **kwargs)
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if _size_of_result(operator, left, right) > MOST_REPEATED:
            raise SecurityError(f"the result of `{operator}` is too large")
        return super().call_binop(context, operator, left, right)


def _size_of_result(operator: str, left: Any, right: Any) -> int:
    """Return about how many bits or items `*` or `**` would make, or 0 for operands that cannot grow."""
    if isinstance(left, int) and isinstance(right, int):
        return left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    return len(repeated) * times if isinstance(repeated, str | list | tuple) and isinstance(times, int) else 0


class _Namespace(Namespace):
    """Jinja's namespace, without names such as `__html__`, which Python would take for methods of the object."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise SecurityError(f"a namespace cannot hold {name!r}")
        super().__setitem__(name, value)


def _new_dict(*args: Any, **kwargs: Any) -> dict[Any, Any]:
    """Return a dict. Templates get this and not the class, whose `dict.update(message, ...)` would change a message."""
    return dict(*args, **kwargs)


_new_dict.fromkeys = dict.fromkeys  # type: ignore[attr-defined]


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _tojson(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    """Return JSON as `transformers` writes it. Jinja's own filter would escape HTML, and sort the keys."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _clock(date: str | None) -> Callable[[str], str]:
    """Return the template's `strftime_now`, for which it is always the midnight that begins that date."""
    midnight = datetime.datetime.fromisoformat(date or "2000-01-01")
    cached = functools.lru_cache(16)(midnight.strftime)
    # Unlike the cache, a lambda has no attributes for a template to reach.
    return lambda format: cached(format)


class RenderedText(NamedTuple):
    """What a template wrote for one conversation."""

    text: str
    marks: list[int]  # the position in the text of each `{% generation %}` and `{% endgeneration %}`
    sought: set[str]  # the strings that it looked for in some text and found, such as "</think>"


class _Mark:
    """A value that a template writes as no text, and that calls back when it is written."""

    def __init__(self, on_write: Callable[[], None]) -> None:
        self._on_write = on_write

    def __str__(self) -> str:
        self._on_write()
        return ""


class Program:
    """A compiled template. Making one raises jinja2.TemplateSyntaxError if the source is not a template."""

    def __init__(self, source: str, date: str | None = None) -> None:
        Clock.seconds_left = seconds_for(len(source))  # Jinja works out constant expressions as it compiles
        try:
            self._compile(source, date)
        except (MemoryError, OutOfTime) as error:
            raise runaway(error) from None
        finally:
            Clock.seconds_left = math.inf

    def _compile(self, source: str, date: str | None) -> None:
        sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, ext.loopcontrols])
        sandbox.filters["tojson"] = _tojson
        tree = sandbox.parse(source)
        self.reads = meta.find_undeclared_variables(tree)
        self.has_marks = MARK_START in self.reads
        constants = (node.value for node in tree.find_all(nodes.Const))
        self.constants = frozenset(value for value in constants if isinstance(value, str))
        self._sandbox, self._template = sandbox, sandbox.from_string(source)
        self._template.globals = {}  # `run` passes them itself, and Jinja would list them for each rendering
        self._globals = {
            **sandbox.globals,
            "raise_exception": _raise_exception,
            "strftime_now": _clock(date),
            "dict": _new_dict,
            "namespace": _Namespace,
            "documents": None,
        }

    def run(self, variables: Mapping[str, Any], record_bytes: int) -> RenderedText:
        """Return what the template writes with those variables. The limits are wider for a longer record."""
        parts, size, limit = [], 0, LEAST_OUTPUT + MOST_GROWTH * record_bytes
        marks: list[int] = []
        mark = _Mark(lambda: marks.append(size))
        context = self._template.new_context(
            {**self._globals, MARK_START: mark, MARK_END: mark, **variables}, shared=True
        )
        sought = self._sandbox.sought = set()
        Clock.seconds_left = seconds_for(record_bytes)
        try:
            for part in self._template.root_render_func(context):
                parts.append(part)
                size += len(part)
                if size > limit:
                    break
        except (MemoryError, OutOfTime) as error:
            raise runaway(error) from None
        except Exception as error:  # the template's own, or any that its expressions cause
            kind = "" if isinstance(error, jinja2.TemplateError) else f"{type(error).__name__}: "
            cause = f"{kind}{error}"
            raise TemplateRefusal(
                f"the chat template refuses this conversation: {cause[:500]}", OTHER_TEMPLATE
            ) from None
        finally:
            Clock.seconds_left = math.inf
        if size > limit:
            raise BadRecord(f"the chat template writes more than {format_size(limit)}", "Check the template.")
        return RenderedText("".join(parts), marks, sought)
