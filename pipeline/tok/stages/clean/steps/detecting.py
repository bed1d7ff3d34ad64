"""Telling the language of a text, with CLD2."""

from tok._native import Texts
from tok.base.errors import import_extra

UNKNOWN = "un"


def languages_of(texts: Texts) -> tuple[list[str], list[float]]:
    """Return the code of each text's language, and the share of the text that is in it."""
    cld2 = import_extra("pycld2", "crawl", "telling languages")
    printable = ("".join(filter(str.isprintable, text.replace("\n", " "))) for text in texts.strings())
    found = [cld2.detect(text, isPlainText=True)[2][0] for text in printable]
    return [code for _, code, _, _ in found], [percent / 100 for _, _, percent, _ in found]


def detector_revision() -> object:
    """Return all that decides a text's language, besides the text."""
    return import_extra("pycld2", "crawl", "telling languages").__version__
