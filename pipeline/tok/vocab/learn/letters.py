"""The characters of a sample, for the learners whose alphabet is not the 256 bytes.

They travel as `Tally.letters` gives them: counts by a key that holds the character, and whether it stood inside a word.
"""

import collections
from collections.abc import Iterator, Mapping

from tok import _native
from tok.vocab.engines.decoding import is_byte_level
from tok.vocab.engines.sentencepiece import METASPACE
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.learn.counter import Words

SHOWN_CHARACTERS = 10


def each_letter(letters: Mapping[int, int]) -> Iterator[tuple[str, bool, int]]:
    """Yield each character, whether it stood inside a word, and how often it did so."""
    for key, count in letters.items():
        yield chr(key // 2), key % 2 == 1, count


def with_spelled(
    letters: Mapping[int, int], spelled: Mapping[str, int], splitter: _native.Splitter
) -> Mapping[int, int]:
    """Return the letters with those of the special tokens that the text spelled, which it needs as it stays text."""
    if not spelled:
        return letters
    words, _, _ = _native.Counter(splitter).count([], _native.Texts.from_strings(spelled))
    return collections.Counter(letters) + collections.Counter(Words(*words).letters())


def missing_pieces(file: TokenizerFile, letters: Mapping[int, int]) -> dict[str, collections.Counter[str]]:
    """Return, by character, the pieces for it that the vocabulary lacks, with their counts. The commonest is first."""
    if is_byte_level(file):
        return {}
    model = file.spec.model
    missing: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for character, is_inner, count in each_letter(letters):
        if model.is_wordpiece:
            piece = model.prefix + character if is_inner else character
        else:
            piece = character.replace(" ", METASPACE)
        if file.model_pieces.find(piece) is None:
            missing[character][piece] += count
    return dict(sorted(missing.items(), key=lambda item: (-item[1].total(), item[0])))


def unknown_characters(file: TokenizerFile, letters: Mapping[int, int]) -> list[str]:
    """Return the commonest of the characters that the vocabulary lacks."""
    return list(missing_pieces(file, letters))[:SHOWN_CHARACTERS]
