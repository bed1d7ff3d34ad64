"""The errors that tok raises on purpose, and the checks of arguments that raise them.

Each error says what is wrong and what to do about it. Both texts lose the secret of any URL in them.
"""

import importlib
from typing import Any

from tok.base.secrets import public


class TokError(Exception):
    """A failure that the user can act on: `cause` says what is wrong and where, `advice` what to do.

    `args` keeps both as they were written, with flags, after a public function has turned those into keywords.

        try: tok.open("shards")
        except tok.TokError as error: print(error.cause, error.advice)
    """

    def __init__(self, cause: str, advice: str) -> None:
        self.cause = public(cause)
        self.advice = public(advice)
        super().__init__(self.cause, self.advice)

    def __str__(self) -> str:
        return f"{self.cause}\n{self.advice}"


class UsageError(TokError, ValueError):
    """An argument that cannot be right, whatever the data.

    try: tok.pack("shards", 0)
    except tok.UsageError as error: print(error.advice)
    """


class TokWarning(UserWarning):
    """The category of all of tok's warnings. To stop at any of them, make them errors:

    warnings.simplefilter("error", tok.TokWarning)
    """


def require(holds: object, cause: str, advice: str) -> None:
    """Raise a UsageError unless the condition holds."""
    if not holds:
        raise UsageError(cause, advice)


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    named = ", ".join(str(choice) for choice in choices if choice is not None)
    require(value in choices, f"{name} cannot be {value!r}", f"Choose one of: {named}.")


def require_integer(name: str, value: object, least: int) -> None:
    whole = hasattr(value, "__index__") and not isinstance(value, bool)
    require(
        whole and value >= least,  # type: ignore[operator]
        f"{name} cannot be {value!r}",
        f"Give a whole number, {least} or more.",
    )


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Return a module that comes with one of tok's extras, or raise an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(extra, purpose, error) from error


def missing_extra(extra: str, purpose: str, error: ImportError) -> TokError:
    return TokError(
        f"{purpose} needs the '{extra}' extra ({error})",
        f"Install it from tok's checkout: pip install '.[{extra}]'",
    )
