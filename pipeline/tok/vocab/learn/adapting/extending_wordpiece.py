"""Extending WordPiece: first the characters that it does not know, and then the longer pieces that save most."""

import collections
import unicodedata
from collections.abc import Mapping

import numpy as np

from tok import _native
from tok.vocab.engines.table import model_of, splitter_of
from tok.vocab.files.tokenizer_json import PREFIX, bert_normalizer
from tok.vocab.learn.adapting.extending import Extender, NewPiece
from tok.vocab.learn.adapting.splitting import longest_match
from tok.vocab.learn.letters import each_letter, missing_pieces, with_spelled

MARKED_SHARE = 0.02  # of the words; a language with more needs its marks
LOOKED_AT_CHARACTERS = 200_000


class WordPieceExtender(Extender):
    """What extends WordPiece."""

    def letters(self, tally: _native.Tally, spelled: Mapping[str, int]) -> Mapping[int, int]:
        return with_spelled(tally.letters(), spelled, splitter_of(self.definition))

    def new_pieces(
        self, tally: _native.Tally, letters: Mapping[int, int], room: int, threads: int
    ) -> list[NewPiece]:
        options, prefix, missing = self.options, self.file.spec.model.prefix, self.missing(letters)
        pieces = [piece for forms in missing.values() for piece in sorted(forms, key=len)][:room]
        if len(pieces) < room:
            unknown = missing_pieces(self.file, letters).keys() - missing.keys()
            alphabet = {character for character, _, _ in each_letter(letters)} - unknown
            codes = np.array(sorted(map(ord, alphabet)), np.int64)
            # The core may learn an added token that is spelled like a word. That is dropped, so ask for more.
            taken = {*self.file.added, *options.reserved_tokens}
            wanted = room - len(pieces) + sum(piece.removeprefix(prefix).isalnum() for piece in taken)
            model = model_of(self.definition)
            longer = tally.learn_wordpiece(
                codes, wanted, options.min_count, options.learner_bytes, threads, model
            )
            spelled = (
                prefix + piece[len(PREFIX) :] if piece.startswith(PREFIX) else piece for piece in longer
            )
            pieces += [piece for piece in spelled if piece not in taken]
        ids, unknown_piece = self.file.ids, self.file.unknown_piece or ""
        return [
            NewPiece(piece, [ids[part] for part in longest_match(piece, ids, prefix) or [unknown_piece]])
            for piece in pieces[:room]
        ]

    def warnings_about(self, texts: _native.Texts) -> list[str]:
        normalizer = bert_normalizer(self.file.spec)
        if normalizer is None or not normalizer.strip_accents:
            return []
        each = LOOKED_AT_CHARACTERS // max(1, len(texts))
        words = collections.Counter(word for text in texts.strings() for word in text[:each].split())
        marked = collections.Counter({word: count for word, count in words.items() if _has_marks(word)})
        if marked.total() <= MARKED_SHARE * words.total():
            return []
        [(example, _)] = marked.most_common(1)
        return [
            f"{self.shown} strips accents and other marks, which {marked.total() / words.total():.0%} of the "
            f"sample's words have, such as {example[:40]!r}. No new piece can bring them back; "
            "to keep them, extend a cased model"
        ]


def _has_marks(word: str) -> bool:
    return any(unicodedata.category(character) == "Mn" for character in unicodedata.normalize("NFD", word))
