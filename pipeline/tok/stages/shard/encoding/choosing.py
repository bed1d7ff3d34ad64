"""Choosing the encoder that the options ask for. It is the only place where the stage tells them apart.

The choice shows twice: in the fields that are read, before the corpus is opened, and in the encoder that is set up
once the corpus and the vocabularies are open. Only the chosen encoder's code is imported.
"""

import os

from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import Corpus
from tok.stages.driver.drive import Run
from tok.stages.shard.encoding.interface import RecordEncoder
from tok.stages.shard.encoding.plain_text import TextEncoder
from tok.stages.shard.options import ShardOptions
from tok.storage.folders.folder import Folder
from tok.vocab.vocabulary import Vocab


def reading_for(options: ShardOptions) -> CorpusOptions:
    """Return the options with which to open the corpus. A process that the encoder needs is started meanwhile."""
    reading = options.keywords(CorpusOptions)
    if options.chat:
        from tok.run.processes import start_early

        start_early("tok.chat.rendering.blocks")
        reading.pop("field", None)  # a conversation takes its whole record
    if options.tags is not None:
        reading["words"] = True
    return CorpusOptions(**reading)


def set_up_encoder(
    options: ShardOptions, vocabs: list[Vocab], corpus: Corpus, folder: Folder, run: Run
) -> tuple[RecordEncoder, Corpus]:
    """Return the encoder, and the corpus to read from now on."""
    if options.has_words:
        from tok.stages.shard.encoding.words_setup import set_up_words

        return set_up_words(options, vocabs, corpus, run.reporter)
    if not options.chat:
        return TextEncoder(corpus.reading.names, vocabs), corpus
    from tok.stages.shard.encoding.chat_setup import set_up_conversations  # and Jinja with it

    return set_up_conversations(options, vocabs, corpus, folder, run)


def side_inputs_of(options: ShardOptions) -> list[str]:
    """Return the paths of the files, besides the corpus and the vocabulary, from which the encoder was set up."""
    if not options.chat:
        return []
    from tok.stages.shard.encoding.template_choice import template_paths

    return list(filter(os.path.isfile, template_paths(options.chat_template)))  # a pipe is read only once
