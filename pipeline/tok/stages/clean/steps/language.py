"""The step of --lang: each record gets its language and a score, and those in other languages are dropped.

A code that could never be found is refused at once, since it would quietly keep nothing.
"""

import difflib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from tok.base.errors import UsageError, require
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.detecting import UNKNOWN, detector_revision, language_names, languages_of
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Effect, Lot

ANY = "any"
ALIASES = {"iw": "he", "jw": "jv", "nb": "no", "fil": "tl", "und": UNKNOWN, "unknown": UNKNOWN, "all": ANY}
# The codes of countries that are often given for their languages'. They are only suggested.
COUNTRIES = {"cn": "zh", "tw": "zh", "jp": "ja", "kr": "ko", "dk": "da", "se": "sv", "us": "en", "gb": "en"}
MOST_NEAR = 5


@dataclass(frozen=True)
class LanguageFilter(CleaningStep):
    codes: tuple[str, ...]

    fields = ("language", "language_score")

    def recipe(self) -> dict[str, Any]:
        return {"lang": list(self.codes)}

    def revision(self) -> object:
        return detector_revision()

    def values_of(self, field: str) -> list[str]:
        return [*language_names(), UNKNOWN] if field == "language" else []

    def run(self, lot: Lot) -> Effect:
        found, scores = languages_of(lot.texts)
        fields: dict[str, list[Any]] = {"language": found, "language_score": scores}
        others = (
            [] if ANY in self.codes else [place for place, code in enumerate(found) if code not in self.codes]
        )
        if not others:
            return Effect(fields=fields)
        dropped = Dropped(np.array(others, np.int64), [found[place] for place in others])
        return Effect({"language": dropped}, fields=fields)


def build(options: CleanOptions, reporter: Reporter) -> LanguageFilter:
    given = ",".join(as_names(options.lang))
    names = language_names()
    codes = {_code_of(word, names) for word in given.replace(",", " ").split()}
    require(
        codes and (ANY not in codes or len(codes) == 1),
        f"--lang cannot be {given!r}",
        "Give the codes of the languages to keep, such as en,de, or else only any.",
    )
    return LanguageFilter(tuple(sorted(codes)))


def _code_of(word: str, names: dict[str, str]) -> str:
    """Return the code of the language that a user gave by its code or its name."""
    codes = {name.lower(): code for code, name in names.items()} | ALIASES
    codes |= {code: code for code in (*names, UNKNOWN, ANY)}
    if code := codes.get(word.lower()):
        return code
    first, *rest = re.split("[-_]", word.lower())
    if rest and codes.get(first) in names:
        raise UsageError(
            f"--lang cannot be {word!r}, since regions and scripts are not told apart",
            f"Give {codes[first]}, which keeps all {names[codes[first]]}.",
        )
    near = ", ".join(f"{code} ({names[code]})" for code in _near(first, names))
    raise UsageError(
        f"--lang: {word!r} is not among the {len(names)} languages that tok can tell",
        f"{f'The nearest are {near}. ' if near else ''}Give codes such as en,de. For more languages, use --classify.",
    )


def _near(word: str, names: dict[str, str]) -> list[str]:
    """Return the codes that may be meant, the likeliest first: eng opens a name, deu has a code, jpn is in a name."""
    codes = {name.lower(): code for code, name in names.items()}
    letters_in_order = re.compile(".*?".join(map(re.escape, word[:4])))
    near = [COUNTRIES[word]] if word in COUNTRIES else []
    near += [code for name, code in codes.items() if name.startswith(word)]
    near += [code for code in names if word.startswith(code)]
    near += [codes[name] for name in difflib.get_close_matches(word, codes, cutoff=0.7)]
    near += [code for name, code in codes.items() if letters_in_order.match(name)]
    near += difflib.get_close_matches(word, names, MOST_NEAR, cutoff=0.5)
    return list(dict.fromkeys(near))[:MOST_NEAR]
