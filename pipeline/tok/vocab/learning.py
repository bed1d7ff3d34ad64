"""From counted words to a vocabulary of an exact size."""

import collections
from dataclasses import dataclass, field

import numpy as np

from tok import _native
from tok.base.errors import UsageError, require, require_integer
from tok.vocab.roles import WELL_KNOWN, well_known
from tok.vocab.tokenizer_json import PREFIX, Normalizer, wordpiece_json
from tok.vocab.vocabulary import SENTINEL, Vocab


@dataclass(frozen=True)
class Learning:
    size: int
    normalizer: Normalizer
    reserved: tuple[str, ...] = ()
    names: dict[str, str] = field(default_factory=dict)  # of the special tokens that were renamed
    extra_ids: int = 0
    min_count: int = 1
    max_word_length: int = 100
    max_alphabet: int | None = None
    memory_bytes: int = 2_000_000_000

    def __post_init__(self) -> None:
        require_integer("--size", self.size, 1)
        require_integer("--extra-ids", self.extra_ids, 0)
        require_integer("--min-count", self.min_count, 1)
        require_integer("--max-word-length", self.max_word_length, 1)
        require_integer("--max-alphabet", 1 if self.max_alphabet is None else self.max_alphabet, 1)
        special = [*self.prefix()[0], *self.sentinels()]
        for piece in special:
            require(
                piece.isprintable() and piece and piece == piece.strip(),
                f"a special token cannot be {piece!r}",
                "Give printable text with no space at either end.",
            )
        if repeated := [piece for piece, count in collections.Counter(special).items() if count > 1]:
            raise UsageError(f"the special token {repeated[0]!r} is given twice", "Give each token once.")
        require(
            self.size > len(special),
            f"--size {self.size} leaves no room beside the {len(special)} special tokens",
            "Raise --size.",
        )

    def prefix(self) -> tuple[list[str], dict[str, str]]:
        """The pieces before the learned ones, and the roles among them."""
        roles = {role: self.names.get(role, names[0]) for role, names in WELL_KNOWN.items()}
        if roles["unk"] not in self.reserved:
            named = list(dict.fromkeys(roles.values()))  # one token may have several roles
            return [*named, *(piece for piece in self.reserved if piece not in named)], roles
        for role, piece in self.names.items():
            require(
                piece in self.reserved,
                f"--{role} {piece} is not among the reserved tokens, which hold the unknown token and so are all",
                "Add it to them.",
            )
        return list(self.reserved), well_known(self.reserved) | self.names

    def sentinels(self) -> list[str]:
        return [SENTINEL.format(index) for index in reversed(range(self.extra_ids))]


@dataclass(frozen=True)
class Learned:
    vocab: Vocab
    alphabet: int  # characters
    coverage: float  # the share of the characters read that are in the alphabet


def learn(tally: _native.Tally, letters: dict[int, int], learning: Learning) -> Learned:
    """`letters` is as Tally.letters gives it."""
    prefix, roles = learning.prefix()
    special = dict.fromkeys([*prefix, *learning.sentinels()])
    room = learning.size - len(special)

    counts: collections.Counter[int] = collections.Counter()
    for letter, count in letters.items():
        counts[letter // 2] += count
    alphabet: list[int] = []
    for code in sorted(counts, key=lambda code: (-counts[code], code))[: learning.max_alphabet]:
        forms = [chr(code), *[PREFIX + chr(code)] * (2 * code + 1 in letters)]
        if (cost := sum(form not in special for form in forms)) > room:
            continue
        room -= cost
        alphabet.append(code)
    alphabet.sort()
    singles = [*map(chr, alphabet), *(PREFIX + chr(code) for code in alphabet if 2 * code + 1 in letters)]

    spare = sum(piece.removeprefix(PREFIX).isalnum() for piece in special)  # which it may learn again
    longer = tally.learn(
        np.array(alphabet, np.int64), room + spare, learning.min_count, learning.memory_bytes * 3 // 4
    )
    learned = [piece for piece in (*singles, *longer) if piece not in special][: learning.size - len(special)]
    ids = {piece: index for index, piece in enumerate([*prefix, *learned, *learning.sentinels()])}
    source = wordpiece_json(ids, special, roles, learning.normalizer, learning.max_word_length)
    coverage = sum(counts[code] for code in alphabet) / max(1, counts.total())
    return Learned(Vocab(source, roles), len(alphabet), coverage)
