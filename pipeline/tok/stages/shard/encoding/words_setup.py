"""Setting up `tok shard --tags` or `--words`, before any job runs.

The field of the words, the column of the tags and the space before each word are settled here once, and what was
inferred is told to the user.
"""

import json
from dataclasses import replace

import msgspec

from tok.base.errors import TokError, require
from tok.base.progress import Reporter
from tok.corpus.fields import folded, listed
from tok.corpus.options import WORDS_FIELDS
from tok.corpus.reading.conll_by_content import with_conll_found
from tok.corpus.reading.peeking import first_texts
from tok.corpus.selection.splits import Corpus
from tok.stages.shard.encoding.words import WordsEncoder
from tok.stages.shard.options import ShardOptions
from tok.vocab.vocabulary import Vocab
from tok.vocab.word_spacing import runs_words_together, takes_prefix_space, with_prefix_space


def set_up_words(
    options: ShardOptions, vocabs: list[Vocab], corpus: Corpus, reporter: Reporter
) -> tuple[WordsEncoder, Corpus]:
    """Return the encoder, and the corpus to read from now on, whose first kept column holds any tags."""
    if options.tags is not None:
        corpus = with_conll_found(corpus)
    reading, tags = corpus.reading, options.tags
    field, corpus = (reading.names[0], corpus) if options.field else _find_field(corpus, reporter)
    require(tags != field, f"{field!r} cannot be both the words and their tags", "Give --tags another field.")
    keep = reading.keep if tags is None else tuple(dict.fromkeys((tags, *reading.keep)))
    corpus = replace(corpus, reading=msgspec.structs.replace(reading, fields=(field,), keep=keep, tags=tags))
    prefix_space = _prefix_space(vocabs[0], options.prefix_space, reporter)
    return WordsEncoder(
        [field], [with_prefix_space(vocabs[0])] if prefix_space else vocabs, prefix_space
    ), corpus


def _find_field(corpus: Corpus, reporter: Reporter) -> tuple[str, Corpus]:
    """Return the one field that has a usual name for words, and the corpus to read from now on."""
    whole = msgspec.structs.replace(corpus.reading, fields=(), keep=(), words=False, whole_records=True)
    texts, corpus = first_texts(replace(corpus, reading=whole))
    names = list(dict.fromkeys(name for text in texts for name in _names_in(text)))
    found = [name for name in names if folded(name) in WORDS_FIELDS]
    if not names:  # the jobs say why nothing could be read, and where
        return WORDS_FIELDS[0], corpus
    if len(found) != 1:
        raise TokError(
            f"cannot tell which field of {corpus.sources[0].shown} holds the words; its fields are {listed(names)}",
            "Name it with --field.",
        )
    reporter.note(f"Field: {found[0]!r}, as a list of words; --field chooses another.")
    return found[0], corpus


def _names_in(text: str) -> list[str]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return list(record) if isinstance(record, dict) else []


def _prefix_space(vocab: Vocab, asked: bool | None, reporter: Reporter) -> bool | None:
    if not runs_words_together(vocab):
        if asked is not None:
            reporter.warn(
                "--prefix-space changes nothing: this vocabulary marks the start of a word by itself"
            )
        return None
    if asked is not None:
        return asked
    if takes_prefix_space(vocab):
        reporter.note(
            "Each word gets a space before it. The shards' vocabulary adds it too, as add_prefix_space=True does."
        )
        return True
    reporter.note(
        "Words get no space before them, as AutoTokenizer gives this vocabulary none with is_split_into_words=True. "
        "If the model is to tag running text, pass --prefix-space."
    )
    return False
