"""Refusing --pretokenized for text that was never split into pieces.

The flag only looks each word up, so with a WordPiece vocabulary every word that needs two pieces would be unknown.
The first block of text shows that: it has no `##` piece, and much of it is unknown.
"""

import re
from collections.abc import Sequence

from tok import _native
from tok.base.errors import UsageError
from tok.corpus.reading.peeking import first_block
from tok.corpus.selection.slices import parse_terms
from tok.corpus.selection.splits import Corpus
from tok.vocab.files.tokenizer_json import is_lookup
from tok.vocab.vocabulary import Vocab, definition_of, encode_block

MOST_UNKNOWN = 0.05
LATER_PIECE = re.compile(r"(?<!\S)##[^#\s]")  # a heading of Markdown is none


def check_pretokenized(vocabs: Sequence[Vocab], corpus: Corpus, split: str | None) -> Corpus:
    """Look at the first block that `split` reads, and return the corpus to read from now on."""
    if not any(map(_needs_pieces, vocabs)):
        return corpus
    splits = list(corpus.splits)
    named = dict.fromkeys(term.split for term in parse_terms(split, splits)) if split else splits
    fields, corpus = first_block(corpus, list(named))
    for vocab, texts in zip(vocabs, fields, strict=False):
        refuse_whole_words(vocab, texts)
    return corpus


def refuse_whole_words(vocab: Vocab, texts: _native.Texts) -> None:
    """Raise if the vocabulary only looks pieces up, and these texts hold ordinary words instead."""
    if not _needs_pieces(vocab) or vocab.unk_id is None or any(map(LATER_PIECE.search, texts.strings())):
        return
    ids, _ = encode_block(vocab, texts)
    share = _native.count(ids, vocab.unk_id) / max(1, len(ids))
    if share > MOST_UNKNOWN:
        example = next(word for text in texts.strings() for word in text.split() if _is_unknown(word, vocab))
        raise UsageError(
            "--pretokenized is for text that is already split into the vocabulary's pieces, as in 'un ##afford ##able'. "
            f"This text's first block has no ## piece, and {share:.1%} of it would be unknown, such as {example[:40]!r}",
            "Leave out --pretokenized, and tok splits the words itself. Lists of words with a tag for each are read by "
            "`tok shard --field tokens --tags ner_tags`.",
        )


def _needs_pieces(vocab: Vocab) -> bool:
    return is_lookup(definition_of(vocab).file.spec) and any(map(LATER_PIECE.match, vocab.ids))


def _is_unknown(word: str, vocab: Vocab) -> bool:
    return vocab.unk_id in vocab.encode(word)
