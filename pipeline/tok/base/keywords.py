"""The Python face of a command: a function with a keyword for each of its declared options.

Messages are written with flags, as the command line shows them. An error that leaves such a function has
its flags turned into keywords, so "pass --on-error skip" reads "pass `on_error='skip'`".
"""

import inspect
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from tok.base.errors import TokError
from tok.base.options import Declared, Options

P = ParamSpec("P")
Given = TypeVar("Given", bound=Options)
Result = TypeVar("Result")

QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
VALUE = rf"{QUOTED}|[^\s`]*[^\s`.,;:?)]"
# Text in quotes is the user's, and text in backticks is a command, so the first two branches pass over those.
FLAG = rf"`[^`]*`|(?<!\w)(?:{QUOTED})|(?<![^\s(])(?P<flag>--[a-z][a-z-]*|-o)(?![\w/=])(?: (?!-)(?P<value>{VALUE}))?"


def takes(options: Callable[P, Given]) -> Callable[[Callable[[Given], Result]], Callable[P, Result]]:
    """Turn a function of one `Options` value into a function of that class's keywords, with help for each."""
    kind: Any = options

    def decorate(function: Callable[[Given], Result]) -> Callable[P, Result]:
        def call(*arguments: P.args, **keywords: P.kwargs) -> Result:
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise TypeError(f"{function.__name__}(): {error}") from None
            try:
                return function(options(*arguments, **keywords))
            except TokError as error:
                error.cause, error.advice = (with_keywords(text, kind) for text in error.args)
                raise

        signature = kind.signature().replace(return_annotation=function.__annotations__["return"])
        helps = (f"    {keyword}: {_help(option)}" for keyword, option in kind.declared.items())
        call.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), "", "Arguments:", *helps])
        call.__name__ = call.__qualname__ = function.__name__
        call.__module__ = function.__module__
        call.__signature__ = signature  # type: ignore[attr-defined]
        return call

    return decorate


def _help(declaration: Declared) -> str:
    sentences = [declaration.option.help]
    if declaration.choices:
        sentences.append(f"One of {', '.join(map(repr, declaration.choices))}.")
    if declaration.option.unset:
        sentences.append(f"Default: {declaration.option.unset}.")
    return " ".join(sentences)


def with_keywords(text: str, options: type[Options]) -> str:
    """Return a message with the flags of these options written as their keywords."""
    by_flag = options.by_flag()

    def replace(match: re.Match[str]) -> str:
        if match["flag"] not in by_flag:
            return match[0]
        declaration, is_on = by_flag[match["flag"]]
        keyword, word = declaration.keyword, match["value"]
        if declaration.is_switch:
            keyword = f"{keyword}={is_on}"
        elif word and (value := _as_python(word, text[match.end() :], declaration)):
            return f"`{keyword}={value}`"
        return f"`{keyword}` {word}" if word else f"`{keyword}`"

    return re.sub(FLAG, replace, text)


def _as_python(word: str, rest: str, declaration: Declared) -> str | None:
    """Return the word that follows a flag as Python would write it, or None if it only continues the sentence."""
    if re.fullmatch(rf"{QUOTED}|[\d.]+|[A-Z]+", word):
        return word
    is_known = word in (*declaration.choices, *declaration.option.words)
    is_no_plain_word = re.search(r"[\d=/.\[_]", word)
    ends_a_clause = rest.startswith((".", ",", ";", "?")) and word not in ("out", "too")
    return repr(word) if is_known or is_no_plain_word or ends_a_clause else None
