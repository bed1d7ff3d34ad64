"""Learning WordPiece: BERT's words in, a vocabulary of an exact size out.

The special tokens come first, then an alphabet, and the core chooses the longer pieces to fill what is left.
"""

import collections
from collections.abc import Container, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tok import _native
from tok.base.errors import require
from tok.vocab.files.tokenizer_json import PREFIX, NormalizerSettings, wordpiece_json
from tok.vocab.learn.counter import WordCounter
from tok.vocab.learn.learner import Learned, Learner, check_special_tokens, named_then_reserved, sentinels
from tok.vocab.learn.letters import each_letter, with_spelled
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.roles import WELL_KNOWN, given_roles, well_known
from tok.vocab.vocabulary import Vocab


class WordPieceLearner(Learner):
    """What learns WordPiece."""

    def __init__(self, options: LearnerOptions) -> None:
        self.options, self.size = options, options.size
        self._normalizer = NormalizerSettings(not options.cased, bool(options.strip_accents))
        self._leading, self._roles = _leading_and_roles(options)
        self._special = [*self._leading, *sentinels(options.extra_ids)]
        check_special_tokens(self._special)
        require(
            options.size > len(self._special),
            f"--size {options.size} leaves no room beside the {len(self._special)} special tokens",
            "Raise --size.",
        )

    def recipe(self) -> dict[str, Any]:
        options = self.options
        return {
            "size": options.size,
            "normalizer": asdict(self._normalizer),
            "reserved": options.reserved_tokens,
            "names": given_roles(options),
            "extra_ids": options.extra_ids,
            "min_count": options.min_count,
            "max_word_length": options.max_word_length,
            "max_alphabet": options.max_alphabet,
            "memory_bytes": options.memory_bytes,
        }

    def _splitter(self) -> _native.Splitter:
        return _native.BertSplitter(self._normalizer.native())

    def counter(self) -> WordCounter:
        return WordCounter(_native.Counter(self._splitter(), self.options.max_word_length), self._special)

    def letters(self, tally: _native.Tally, spelled: Mapping[str, int]) -> Mapping[int, int]:
        return with_spelled(tally.letters(), spelled, self._splitter())

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        options, special = self.options, set(self._special)
        room = options.size - len(special)
        counts, inner = _characters(letters)
        alphabet = _alphabet(counts, inner, special, room, options.max_alphabet)
        singles = [*alphabet, *(PREFIX + character for character in alphabet if character in inner)]
        learned = [piece for piece in singles if piece not in special]

        # The core may learn a special token that is spelled like a word. That is dropped, so ask for more.
        spare = sum(piece.removeprefix(PREFIX).isalnum() for piece in special)
        codes = np.array([ord(character) for character in alphabet], np.int64)
        wanted = room - len(learned) + spare
        longer = tally.learn_wordpiece(codes, wanted, options.min_count, options.learner_bytes, threads)
        learned += [piece for piece in longer if piece not in special]

        pieces = [*self._leading, *learned[:room], *sentinels(options.extra_ids)]
        ids = {piece: index for index, piece in enumerate(pieces)}
        source = wordpiece_json(ids, special, self._roles, self._normalizer, options.max_word_length)
        coverage = sum(counts[character] for character in alphabet) / max(1, counts.total())
        warnings = []
        if coverage < 1 and options.max_alphabet is None:
            warnings.append(
                f"the alphabet alone exceeds --size; its commonest {len(alphabet):,} characters "
                f"cover {coverage:.2%} of the text"
            )
        return Learned(Vocab(source, self._roles), len(alphabet), coverage, warnings=warnings)


def _leading_and_roles(options: LearnerOptions) -> tuple[list[str], dict[str, str]]:
    """Return the pieces that come before the learned ones, and the roles among them."""
    roles = {role: given_roles(options).get(role, spellings[0]) for role, spellings in WELL_KNOWN.items()}
    if roles["unk"] not in options.reserved_tokens:
        return named_then_reserved(roles, options), roles
    for role, piece in given_roles(options).items():
        require(
            piece in options.reserved_tokens,
            f"--{role} {piece} is not among the reserved tokens, which hold the unknown token and so are all",
            "Add it to them.",
        )
    return list(options.reserved_tokens), well_known(options.reserved_tokens) | given_roles(options)


def _characters(letters: Mapping[int, int]) -> tuple[collections.Counter[str], set[str]]:
    """Return how often each character was seen, and the set of those that were seen inside a word."""
    counts: collections.Counter[str] = collections.Counter()
    inner = set()
    for character, is_inner, count in each_letter(letters):
        counts[character] += count
        if is_inner:
            inner.add(character)
    return counts, inner


def _alphabet(
    counts: Mapping[str, int], inner: Container[str], special: Container[str], room: int, most: int | None
) -> list[str]:
    """Return the commonest characters whose pieces fit in `room`, sorted by code point."""
    commonest = sorted(counts, key=lambda character: (-counts[character], character))
    alphabet = []
    for character in commonest[:most]:
        forms = [character, PREFIX + character] if character in inner else [character]
        cost = sum(form not in special for form in forms)
        if cost <= room:
            room -= cost
            alphabet.append(character)
    return sorted(alphabet)
