"""`--compose 'text={title}\\n\\n{body}'`: parsing the option, and spelling it again.

A template is literal text with the names of fields in braces. It is only ever cut into those parts, so nothing in it
or in a record is evaluated.
"""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import UsageError, require
from tok.corpus.fields import folded

ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\t": "\t"}
ESCAPE = re.compile(r"\\[\\nt]")
TO_ESCAPES = str.maketrans({character: escape for escape, character in ESCAPES.items()})
BRACES = re.compile(r"\{\{|\}\}|\{(?P<field>[^{}]*)\}|[{}]")
SURROGATE = re.compile("[\ud800-\udfff]")
EXAMPLE = r"Write it like 'text={title}\n\n{body}', with {{ and }} for braces that are text."


class TemplateParts(NamedTuple):
    """A template as the names of its fields, and the literal text before, between and after them."""

    fields: tuple[str, ...]
    literals: tuple[str, ...]  # one more than the fields

    @property
    def is_lone_field(self) -> bool:
        return self.literals == ("", "")


class Composition(msgspec.Struct, frozen=True, array_like=True):
    """One --compose: the name of a new field, and the template that makes it."""

    name: str
    template: str  # with real line ends and tabs, not escapes

    def __str__(self) -> str:
        """Return it as --compose takes it."""
        return f"{self.name}={self.template.translate(TO_ESCAPES)}"

    @property
    def parts(self) -> TemplateParts:
        return _parts_of(self)


@functools.lru_cache(maxsize=256)
def _parts_of(composition: Composition) -> TemplateParts:
    template, refusal = composition.template, f"cannot read --compose '{composition}'"
    fields, literals, end = [], [""], 0
    for match in BRACES.finditer(template):
        literals[-1] += template[end : match.start()]
        end = match.end()
        if match[0] in ("{{", "}}"):
            literals[-1] += match[0][0]
            continue
        require(match["field"] is not None, f"{refusal}: a {match[0]!r} has no partner", EXAMPLE)
        require(match["field"].strip(), f"{refusal}: a pair of braces names no field", EXAMPLE)
        fields.append(match["field"].strip())
        literals.append("")
    literals[-1] += template[end:]
    return TemplateParts(tuple(fields), tuple(literals))


def parse_compositions(given: Any) -> list[Composition]:
    """Return the compositions in a dict, in one NAME=TEMPLATE or in several. Only those strings have escapes."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        pairs = list(map(_name_and_template, given if is_several else [given]))
    by_name: dict[str, Composition] = {}
    for name, template in pairs:
        composition = _checked(name, template)
        require(folded(name) not in by_name, f"--compose makes {name!r} twice", "Give each name once.")
        by_name[folded(name)] = composition
    return list(by_name.values())


def _name_and_template(text: object) -> tuple[str, str]:
    if not isinstance(text, str) or "=" not in text:
        raise UsageError(f"cannot read --compose {text!r}: it is not NAME=TEMPLATE", EXAMPLE)
    name, _, template = text.partition("=")
    # The `=` may be that of a URL's query, whose secret must not become the text of a corpus.
    require(":/" not in name, f"cannot read --compose {text!r}: it is not NAME=TEMPLATE", EXAMPLE)
    return name, ESCAPE.sub(lambda escape: ESCAPES[escape[0]], template)


def _checked(name: object, template: object) -> Composition:
    if not isinstance(name, str) or not name.strip() or re.search("[={}]|:/", name):
        raise UsageError(f"--compose cannot make a field that is named {name!r}", EXAMPLE)
    if not isinstance(template, str) or not template:
        raise UsageError(f"--compose: the template of {name!r} cannot be {template!r}", EXAMPLE)
    require(
        not SURROGATE.search(name + template),
        f"--compose: the template of {name!r} is not valid UTF-8",
        "Check the terminal's encoding.",
    )
    composition = Composition(name.strip(), template)
    _parts_of(composition)  # which refuses a malformed template
    return composition


def composition_of(field: str, compositions: Iterable[Composition]) -> Composition | None:
    """Return the composition that makes this field, or that makes the object or the list in which it lies."""
    holding = [one for one in compositions if is_within(field, one.name)]
    return max(holding, key=lambda one: len(one.name), default=None)


def is_within(field: str, outer: str) -> bool:
    """Tell whether a name such as `meta.body` is that of the outer field, or of a part of it."""
    return f"{folded(field)}.".startswith(f"{folded(outer)}.")


def stored_name(name: str, compositions: Iterable[Composition]) -> str:
    """Return the name under which records store a field as it is, or "" if a template makes it of more."""
    maker = composition_of(name, compositions)
    if maker is None:
        return name
    return maker.parts.fields[0] if maker.parts.is_lone_field else ""
