"""Folded words, shingles, MinHash and shared runs, as plainly as they can be written."""

import re
import unicodedata

from twins.kernels import hash as keyed_hash
from twins.kernels import mix

WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)


def words(text):
    found = [""]
    for character in text:
        kind = unicodedata.category(character)[0]
        if kind not in "LMN":
            found.append("")
        elif kind != "M" and (
            WITHOUT_SPACES.match(character) or WITHOUT_SPACES.match(last_letter(found[-1]))
        ):
            found.append(fold(character))
        else:
            found[-1] += fold(character)
    return [word for word in found if word]


def last_letter(word):
    return next((c for c in reversed(word) if unicodedata.category(c)[0] != "M"), "")


def fold(character):
    return character.lower()[0].replace("ς", "σ")


def runs(found, length):
    return {tuple(found[at : at + length]) for at in range(len(found) - length + 1)}


def shingles(text):
    found = words(text)
    return runs(found, min(5, len(found)))


def jaccard(first, second):
    first, second = shingles(first), shingles(second)
    return len(first & second) / len(first | second)


def hash_of(run):
    total = 0
    for word in run:
        letters = 0
        for character in word:
            letters = (letters + ord(character)) * 0x100000001B3 % 2**64
        total = (total * 0x9E3779B97F4A7C15 + mix(letters)) % 2**64
    return mix(total)


def signature(text):
    """Of a text with at least one word."""
    hashes = list(map(hash_of, shingles(text)))
    family = [(keyed_hash(1, i) | 1, keyed_hash(2, i)) for i in range(128)]
    return [min((x * factor + offset) % 2**32 for x in hashes) % 2**16 for factor, offset in family]


def overlaps(text, item, shortest, longest):
    own = words(item)
    length = min(len(own), longest)
    return len(own) >= shortest and bool(runs(own, length) & runs(words(text), length))
