"""Learning byte-level BPE: the words of a pattern in, a lossless vocabulary of an exact size out.

The core chooses the pieces. Special tokens follow them, and are no part of the model, so no text can reach them.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import msgspec

from tok import _native
from tok.base.errors import require
from tok.vocab.definition import Definition
from tok.vocab.engines.decoding import BYTE_OF, LETTERS, bytes_spelled_by
from tok.vocab.engines.patterns import PATTERNS
from tok.vocab.files.side_files import CONFIG
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import Component, special_tokens, split_then_bytes, template_processor
from tok.vocab.learn.counter import END_OF_TEXT, WordCounter
from tok.vocab.learn.learner import Learned, Learner, check_special_tokens, named_then_reserved, sentinels
from tok.vocab.learn.options import LearnerOptions
from tok.vocab.roles import given_roles
from tok.vocab.vocabulary import vocab_of

BYTES = 256
PIECE_BYTES = 300  # of memory: in the learner, in the file, and in the engine that scores it
# By byte, its letter in GPT-2's alphabet as it is written inside a JSON string.
JSON_LETTERS = [msgspec.json.encode(letter).decode()[1:-1] for letter in LETTERS]


class BpeLearner(Learner):
    """What learns byte-level BPE."""

    def __init__(self, options: LearnerOptions) -> None:
        self.options, self.size = options, options.size
        self._pattern = "llama3" if options.pattern is None else options.pattern
        end = given_roles(options).get("eos", END_OF_TEXT)
        self._roles = {"eos": end, "pad": end} | given_roles(options)
        self._special = [*named_then_reserved(self._roles, options), *sentinels(options.extra_ids)]
        self._check()

    def _check(self) -> None:
        size, least = self.options.size, BYTES + len(self._special)
        check_special_tokens(self._special)
        for piece in self._special:
            require(
                piece not in BYTE_OF,
                f"a special token cannot be {piece!r}, which is how the vocabulary spells one of its bytes",
                f"Give a longer one, such as <|{piece}|>.",
            )
        require(
            size >= least,
            f"--size {size} leaves no room for the {BYTES} bytes and the special tokens",
            f"Give {least} or more.",
        )
        require(
            size <= _native.MOST_BPE_PIECES,
            f"--size {size} is more than --model bpe can learn",
            f"Give {_native.MOST_BPE_PIECES} or less.",
        )

    def recipe(self) -> dict[str, Any]:
        options = self.options
        return {
            "model": "bpe",
            "size": options.size,
            "pattern": self._pattern,
            "reserved": options.reserved_tokens,
            "names": given_roles(options),
            "extra_ids": options.extra_ids,
            "min_count": options.min_count,
            "memory_bytes": options.memory_bytes,
        }

    def counter(self) -> WordCounter:
        splitter = _native.PatternSplitter(PATTERNS[self._pattern].native())
        return WordCounter(_native.ChunkCounter(splitter), self._special)

    def learn(self, tally: _native.Tally, letters: Mapping[int, int], threads: int) -> Learned:
        options = self.options
        # A piece that the file spelled like a special token would be taken for it.
        forbidden = list(filter(None, map(bytes_spelled_by, self._special)))
        budget = max(options.learner_bytes - PIECE_BYTES * options.size, options.learner_bytes // 2)
        room = options.size - len(self._special)
        pieces, merges, count, unused = tally.learn_bpe(
            room, options.min_count, forbidden, budget, JSON_LETTERS, threads
        )
        file = TokenizerFile(self._tokenizer_json(msgspec.Raw(pieces), msgspec.Raw(merges), count))
        vocab = vocab_of(Definition(file, self._roles, side_files={CONFIG: self._config()}))
        warnings = []
        if len(vocab) < options.size:
            warnings.append(
                f"the sample fills only {len(vocab):,} of the {options.size:,} pieces asked for; "
                "raise --fraction or give more text, or else lower --size"
            )
        return Learned(vocab, BYTES, unused=unused, warnings=warnings)

    def _tokenizer_json(self, pieces: msgspec.Raw, merges: msgspec.Raw, count: int) -> bytes:
        special_ids = dict(zip(self._special, itertools.count(count)))
        model = {
            "type": "BPE",
            "ignore_merges": True,  # some pieces are whole words that no merge reaches
            "vocab": pieces,
            "merges": merges,
        }
        whole = {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": special_tokens(special_ids, self._special),
            "normalizer": None,
            "pre_tokenizer": _pre_tokenizer(self._pattern),
            "post_processor": _post_processor(special_ids, self._roles),
            "decoder": _byte_level(),
            "model": model,
        }
        return msgspec.json.encode(whole) + b"\n"

    def _config(self) -> bytes:
        """Return the config that makes `transformers` treat the vocabulary as a decoder's."""
        return msgspec.json.encode(
            {
                **{f"{role}_token": piece for role, piece in self._roles.items()},
                "clean_up_tokenization_spaces": False,
                "model_input_names": ["input_ids", "attention_mask"],
            }
        )


def _post_processor(ids: dict[str, int], roles: dict[str, str]) -> Component:
    """Return BERT's frame for a pair. One text gets no end token, since a model may have to continue it."""
    start = {"bos": roles["bos"]} if "bos" in roles else {}
    return template_processor(ids, roles) | {"single": template_processor(ids, start)["single"]}


def _byte_level(splits: bool = False) -> Component:
    return {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": splits}


def _pre_tokenizer(pattern: str) -> Component:
    if pattern == "gpt2":
        return _byte_level(splits=True)
    return split_then_bytes(PATTERNS[pattern].regex, _byte_level())
