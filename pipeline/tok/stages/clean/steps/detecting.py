"""Telling the language of a text: texts go in, and an ISO 639 code and a score for each come out.

The judge is CLD2, which gives up the GIL while it reads. Its `bestEffort` stays off: where it would otherwise give no
answer, its guess for a program's messages in 99 languages was wrong more often than right. An answer that it calls
unreliable is taken, since over four in five of those were right.
"""

import functools
import re
from typing import Any

from tok._native import Texts
from tok.base.errors import import_extra

UNKNOWN = "un"
REVISION = 1  # raise it when any text gets another language or score
MOST_CHARACTERS, GLANCE_CHARACTERS, EXCERPTS = 32_000, 1_600, 16
SURE_SCORE = 0.95

# CLD2 has two codes that ISO withdrew, and a second one for Chinese.
ISO_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
NONCHARACTERS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
REFUSED = re.compile(rf"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef{NONCHARACTERS}]")


def languages_of(texts: Texts) -> tuple[list[str], list[float]]:
    """Return the code of each text's language, and the share of the text that is in it."""
    found = [_language_of(_shortened(text, MOST_CHARACTERS)) for text in texts.strings()]
    return [code for code, _ in found], [score for _, score in found]


def codes_of(texts: Texts) -> list[str]:
    """Return just the codes. That is quicker, since a glance settles a text that is nearly all in one language."""
    codes = []
    for text in texts.strings():
        code, score = _language_of(_shortened(text, GLANCE_CHARACTERS))
        if score < SURE_SCORE and len(text) > GLANCE_CHARACTERS:
            code, _ = _language_of(_shortened(text, MOST_CHARACTERS))
        codes.append(code)
    return codes


def _language_of(text: str) -> tuple[str, float]:
    cld2, known = _cld2(), _known_codes()
    try:
        found = cld2.detect(text, isPlainText=True)[2]
    except cld2.error:
        found = cld2.detect(REFUSED.sub(" ", text), isPlainText=True)[2]
    code = known.get(found[0][1])
    # Chinese may be found twice, once in each script.
    return code or UNKNOWN, sum(
        [share for _, its, share, _ in found if code and known.get(its) == code]
    ) / 100


def language_names() -> dict[str, str]:
    """Return the English name of each language that can be found, by its code."""
    known, its_codes = _known_codes(), dict(_cld2().LANGUAGES)
    names = {known[code]: name for name, code in its_codes.items() if code in known}
    names |= {"zh": "Chinese", "nn": "Nynorsk", "lo": "Lao"}
    return {code: name.removeprefix("X_").replace("_", " ").title() for code, name in sorted(names.items())}


def detector_revision() -> object:
    """Return all that decides a text's language, besides the text."""
    return REVISION, _cld2().__version__


def _cld2() -> Any:
    return import_extra("pycld2", "crawl", "telling languages")


@functools.cache
def _known_codes() -> dict[str, str]:
    """Return ISO's code for each of CLD2's. Mere scripts, such as xx-Runr, and Pig Latin are left out."""
    its_codes = dict(_cld2().LANGUAGES)
    detected = [its_codes[name] for name in _cld2().DETECTED_LANGUAGES]
    return {code: ISO_CODES.get(code, code) for code in detected if not code.startswith(("xx-", "zz"))}


def _shortened(text: str, characters: int) -> str:
    """Return a long text as excerpts from all over it."""
    if len(text) <= characters:
        return text
    starts = (len(text) * number // EXCERPTS for number in range(EXCERPTS))
    return " ".join(text[start : start + characters // EXCERPTS] for start in starts)
