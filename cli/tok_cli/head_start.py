"""Having the vocabulary read and its model built on a thread, while a command that encodes is still importing.

A large one takes about as long as all the imports, so it is started before the parser is even loaded.
"""

import itertools

ENCODING_COMMANDS = ("shard", "encode")


def preload_from_arguments(arguments: list[str]) -> None:
    """Preload what --vocab seems to name. A wrong guess costs only time, since the parser decides what is loaded."""
    if not arguments or arguments[0] not in ENCODING_COMMANDS or {"-h", "--help"} & set(arguments):
        return
    for earlier, word in itertools.pairwise(arguments):
        if earlier == "--vocab" or word.startswith("--vocab="):
            preload_vocab(word.removeprefix("--vocab="))


def preload_vocab(vocab: object) -> None:
    """Preload the value of the option, which may have come from tok.toml or be the default."""
    from tok.vocab.preloading import preload

    if isinstance(vocab, str):
        preload(vocab)
