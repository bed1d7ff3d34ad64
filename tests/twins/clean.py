"""Folded words, shingles, MinHash and shared runs, as plainly as they can be written."""

import functools
import itertools
import re
import unicodedata

from twins.kernels import hash as keyed_hash
from twins.kernels import hash_bytes, mix, quick_hash

WITHOUT_SPACES = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)


@functools.lru_cache(1000)  # each text is compared with many others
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
    return tuple(word for word in found if word)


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


def pieces(text):
    """Yield each word as None, and each other character as it is."""
    for is_word, group in itertools.groupby(text, lambda c: unicodedata.category(c)[0] in "LMN"):
        characters = "".join(group)
        yield from [None] * len(words(characters)) if is_word else characters


def symbols_hash(text):
    spelled = "".join("w" if piece is None else piece for piece in pieces(text))
    spelled = re.sub("[\0- \\s。、，；：！？]", " ", spelled)
    state = words_before = 0
    for character in re.sub(r"(?<=w)[.,;:!?]+(?= |\Z)", "", spelled).replace(" ", ""):
        words_before += character == "w"
        state = state if character == "w" else keyed_hash(state, words_before << 32 | ord(character))
    return state


def letters_hash(key, text):
    letters = "".join(words(text)).encode()
    whole = len(letters) // 4096 * 4096
    for start in range(0, whole, 4096):
        key = keyed_hash(key, quick_hash(letters[start : start + 4096]))
    return keyed_hash(key, quick_hash(letters[whole:]) if letters else symbols_hash(text))


def signature(text):
    """Of a text with at least one word."""
    symbols = symbols_hash(text) if len(words(text)) < 13 else 0
    hashes = [hash_of(shingle) ^ symbols for shingle in shingles(text)]
    family = [(keyed_hash(1, i) | 1, keyed_hash(2, i)) for i in range(128)]
    return [min((x * factor + offset) % 2**32 for x in hashes) % 2**16 for factor, offset in family]


def has_letter(run):
    return any(unicodedata.category(character)[0] == "L" for word in run for character in word)


def runs_of_item(item, shortest, longest):
    """In order, with any repeats, and with those that have no letter."""
    own = words(item)
    length = min(len(own), longest)
    return (
        [tuple(own[at : at + length]) for at in range(len(own) - length + 1)] if len(own) >= shortest else []
    )


def shared_runs(text, item, shortest, longest):
    own = list(filter(has_letter, runs_of_item(item, shortest, longest)))
    return set(own) & runs(words(text), len(own[0])) if own else set()


def overlaps(text, item, shortest, longest):
    return bool(shared_runs(text, item, shortest, longest))


def contaminated(texts, items, shortest=8, longest=13):
    """Return the indices of the texts that go, and the runs that are too common to be evidence."""
    shared = [set().union(*(shared_runs(text, item, shortest, longest) for item in items)) for text in texts]
    common = set()
    for run in set().union(*shared):
        having = [text for text, own in zip(texts, shared, strict=True) if run in own]
        if len(having) > len(texts) / 100 and len(set(having)) >= 100:
            common.add(run)
    by_item = [list(filter(has_letter, runs_of_item(item, shortest, longest))) for item in items]
    boilerplate = {run for run in common if sum(run in item for item in by_item) > 1}
    by_item = [[run for run in item if run not in boilerplate] or item for item in by_item]

    def holds_most(own):
        return any(2 * sum(run in own for run in item) > len(item) for item in by_item)

    return [index for index, own in enumerate(shared) if own - common or holds_most(own)], common


SPACE = " \t\r\v\f"


def lines_of(text):
    """The lines that are not blank, without the white space around them."""
    return [line.strip(SPACE) for line in text.split("\n") if line.strip(SPACE)]


def line_hashes(text, key):
    lines = lines_of(text)
    return [hash_bytes(key, line.encode()) & ~1 | (line not in lines[:at]) for at, line in enumerate(lines)]


def without_lines(text, goes):
    """`goes` says of each line's content whether it goes."""
    pieces = re.split(r"([^\n]*[^\n \t\r\v\f][^\n]*?)(?=\r?(?:\n|\Z))", text)
    gaps, lines = pieces[::2], pieces[1::2]
    kept = [at for at, line in enumerate(lines) if not goes(line.strip(SPACE))]
    joints = [max(gaps[one + 1 : other + 1], key=len) for one, other in itertools.pairwise(kept)]
    body = "".join(joint + lines[at] for joint, at in zip(["", *joints], kept, strict=False))
    return gaps[0] + body + gaps[-1] if lines else text
