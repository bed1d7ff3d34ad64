"""Choosing the encoder that the options ask for. It is the only place where the stage tells them apart.

The choice comes before the corpus is opened, since it decides which fields are read. It gives a function that sets
the encoder up once the corpus and the vocabularies are open. Only the chosen encoder's code is imported.
"""

from collections.abc import Callable
from typing import Any

from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import Corpus
from tok.stages.driver.drive import Run
from tok.stages.shard.encoding.interface import RecordEncoder
from tok.stages.shard.encoding.plain_text import TextEncoder
from tok.stages.shard.options import ShardOptions
from tok.storage.folders.folder import Folder
from tok.vocab.vocabulary import Vocab

# It returns the encoder, and the corpus to read from then on.
EncoderSetup = Callable[[ShardOptions, list[Vocab], Corpus, Folder, Run], tuple[RecordEncoder, Corpus]]


def choose_encoder(options: ShardOptions) -> tuple[EncoderSetup, dict[str, Any]]:
    """Return the function that sets the encoder up, and the keywords with which to open the corpus."""
    reading = options.keywords(CorpusOptions)
    if not options.chat:
        return _set_up_text, reading
    from tok.run.processes import start_early

    start_early("tok.chat.rendering.blocks")
    from tok.stages.shard.encoding.chat_setup import set_up_conversations  # and Jinja with it

    reading.pop("field", None)  # a conversation takes its whole record
    return set_up_conversations, reading


def _set_up_text(
    options: ShardOptions, vocabs: list[Vocab], corpus: Corpus, folder: Folder, run: Run
) -> tuple[TextEncoder, Corpus]:
    return TextEncoder(corpus.reading.names, vocabs), corpus
