"""Declaring an option once: its type, its default, its help and its check.

A command's options are the fields of one frozen `Options` class. The Python function's keywords and its help
are made from that class by `takes`, and the command line makes its flags and the keys of tok.toml from it too.
"""

import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar, dataclass_transform

from tok.base.errors import UsageError, require, require_choice, require_integer
from tok.base.progress import Callback
from tok.base.sizes import exact_size

Check = Callable[[str, Any], Any]  # takes the flag and what was given, and returns the value to keep
Group = TypeVar("Group", bound="Options")
REQUIRED: Any = Parameter.empty

# The sections of a command's --help.
SELECTING = "Choosing documents"
READING = "Reading the corpus"
VOCABULARY = "Vocabulary"
TOKENS = "Special tokens"
RUNNING = "Running"


class Option(NamedTuple):
    """What an option needs besides its type and its default. It stands in the field's `Annotated`."""

    help: str
    metavar: str | None = None  # a Literal's choices are shown by themselves
    section: str | None = None
    check: Check | None = None  # not called for None
    unset: str | None = None  # what happens without it, where the default value does not say
    flags: tuple[str, ...] | None = None  # where they are not its keyword's; () if it has none
    words: tuple[str, ...] = ()  # values that messages may suggest, besides a Literal's choices


class Declared(NamedTuple):
    """One option of an `Options` class, with all that follows from its declaration."""

    keyword: str
    default: Any  # REQUIRED if it has none
    hint: Any
    option: Option
    is_positional: bool

    @property
    def types(self) -> tuple[Any, ...]:
        """The members of its union."""
        is_union = typing.get_origin(self.hint) in (typing.Union, UnionType)
        return typing.get_args(self.hint) if is_union else (self.hint,)

    @property
    def takes_several(self) -> bool:
        return any(typing.get_origin(member) is Sequence for member in self.types)

    @property
    def takes_table(self) -> bool:
        return any(typing.get_origin(member) is Mapping for member in self.types)

    @property
    def choices(self) -> tuple[str, ...]:
        literals = [member for member in self.types if typing.get_origin(member) is Literal]
        return typing.get_args(literals[0]) if literals else ()

    @property
    def is_switch(self) -> bool:
        return bool in self.types

    @property
    def flags(self) -> tuple[str, ...]:
        """Its spellings on the command line. A switch that can be turned off is "--on/--off"."""
        if self.option.flags is not None:
            return self.option.flags
        name = self.keyword.rstrip("_").replace("_", "-")
        return (f"--{name}/--no-{name}",) if self.is_switch and self.default is not False else (f"--{name}",)

    def is_default(self, value: Any) -> bool:
        """Return whether a checked value is the one that the option has when it is not given."""
        if self.default is REQUIRED:
            return False
        return bool(
            value == self.checked(self.default) or (self.default is None and str(value) == self.option.unset)
        )

    def words_for(self, value: Any) -> list[str]:
        """Return the words of a command line that give the option this value; none if only leaving it out does."""
        if value is None:
            return []
        turn_on, _, turn_off = self.flags[0].partition("/")
        if self.is_switch:
            return [turn_on] if value else turn_off.split()
        if self.option.metavar == "SIZE":
            value = exact_size(value)
        words = []
        for item in map(str, value if isinstance(value, list | tuple) else [value]):
            words += [f"{turn_on}={item}"] if item.startswith("-") else [turn_on, item]
        return words

    def checked(self, value: Any) -> Any:
        """Return the value to keep for what was given, or raise a UsageError that names the flag."""
        if value is None and self.default is None:
            return None
        if self.choices:
            value = value.lower() if isinstance(value, str) else value
            require_choice(self.flags[0], value, self.choices)
            # msgspec leaves a default out of a recipe only if it is that very object.
            value = sys.intern(str(value))
        elif self.is_switch:
            require(not isinstance(value, str), f"{self.keyword} cannot be {value!r}", "Give True or False.")
            value = bool(value)
        elif self.hint in (str, str | None):
            require(isinstance(value, str), f"{self.flags[0]} cannot be {value!r}", "Give one string.")
        elif self.hint is int and hasattr(value, "__index__") and not isinstance(value, bool):
            value = int(value)  # JSON cannot hold numpy's
        elif Sequence[str] in self.types and isinstance(value, Iterator):
            value = tuple(value)  # it may be read more than once
        return self.option.check(self.flags[0], value) if self.option.check else value


@dataclass_transform(frozen_default=True)
class Options:
    """The checked options of one call. A subclass declares options as a dataclass declares fields, and may combine groups.

    It is no real dataclass, because making one takes a millisecond, and every command would make several at start-up.
    """

    declared: ClassVar[dict[str, Declared]] = {}  # by keyword, in the order of the help
    given: frozenset[str]  # the keywords that the caller set, even to their defaults

    def __init_subclass__(cls) -> None:
        found: dict[str, Declared] = {}
        for base in reversed(cls.__bases__):
            found |= base.declared  # type: ignore[attr-defined]
        is_positional = True
        for keyword, annotation in inspect.get_annotations(cls).items():
            if annotation is KW_ONLY:
                is_positional = False
            else:
                hint, option = typing.get_args(annotation)
                found[keyword] = Declared(
                    keyword, getattr(cls, keyword, REQUIRED), hint, option, is_positional
                )
        cls.declared = {option.keyword: option for option in sorted(found.values(), key=_place_in_help)}

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        given = self.signature().bind(*arguments, **keywords).arguments
        values = {
            keyword: option.checked(given.get(keyword, option.default))
            for keyword, option in self.declared.items()
        }
        vars(self).update(values, given=frozenset(given))
        self.__post_init__()

    def __post_init__(self) -> None:
        """Check how the options combine. A subclass extends this."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"cannot set {name}: options are frozen")

    @classmethod
    @functools.cache
    def signature(cls) -> inspect.Signature:
        parameters = []
        for option in cls.declared.values():
            kind = Parameter.POSITIONAL_OR_KEYWORD if option.is_positional else Parameter.KEYWORD_ONLY
            parameters.append(Parameter(option.keyword, kind, default=option.default, annotation=option.hint))
        return inspect.Signature(parameters)

    @classmethod
    @functools.cache
    def by_flag(cls) -> dict[str, tuple[Declared, bool]]:
        """Return each flag's option, and whether the flag turns that on, as --header does and --no-header does not."""
        return {
            flag: (option, not is_off)
            for option in cls.declared.values()
            for spelling in option.flags
            for is_off, flag in enumerate(spelling.split("/"))
        }

    def keywords(self, group: type["Options"]) -> dict[str, Any]:
        """Return the values that the caller gave for the options of one group."""
        return {keyword: getattr(self, keyword) for keyword in group.declared if keyword in self.given}

    def only(self, group: type[Group]) -> Group:
        """Return one group's options without the others, as a job in another process needs them."""
        return group(**self.keywords(group))


def _place_in_help(declaration: Declared) -> int:
    """Return a rank: the arguments come first, then the command's own options, and last those for running it."""
    if declaration.is_positional:
        return 0
    return {None: 1, RUNNING: 3}.get(declaration.option.section, 2)


def flags_for(options: type[Options], keywords: Mapping[str, Any]) -> list[str]:
    """Return the words of a command line that sets these options. Defaults and unknown keywords are left out."""
    words: list[str] = []
    for keyword, value in keywords.items():
        option = options.declared.get(keyword)
        if option is not None and not option.is_default(value):
            words += option.words_for(value)
    return words


class ProgressOptions(Options):
    _: KW_ONLY
    progress: Annotated[
        Callback | None,
        Option(
            "A function that receives each event: progress, a note or a warning.", section=RUNNING, flags=()
        ),
    ] = None


def as_names(value: str | int | Sequence[str] | None) -> tuple[str, ...]:
    """Return the values of an option that may be given once or several times."""
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int) else tuple(map(str, value))


def at_least(least: int) -> Check:
    """Return the check of a whole number."""

    def check(flag: str, value: Any) -> int:
        require_integer(flag, value, least)
        return int(value)

    return check


def number(allows: Callable[[float], bool], advice: str) -> Check:
    """Return the check of a number, which may also be given as text: "0.01", or "1%"."""

    def check(flag: str, value: Any) -> float:
        text = str(value).strip()
        try:
            # Moving the point within the text makes 0.7% exactly the float that 0.007 is.
            parsed = float(f"{text[:-1].rstrip()}e-2" if text.endswith("%") else value)
        except (TypeError, ValueError):
            raise UsageError(f"{flag} cannot be {value!r}", advice) from None
        require(allows(parsed), f"{flag} cannot be {value}", advice)
        return parsed

    return check
