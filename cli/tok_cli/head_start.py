"""Having the vocabulary read and its model built on a thread, while a command that encodes is still importing.

A large one takes about as long as all the imports, so it is started before the parser is even loaded. So is the
question to the model hub, for a vocabulary that is given by name.
"""

import contextlib
import itertools
import os

# By command, the flags that name a vocabulary which it will run.
VOCAB_FLAGS = {"shard": ("--vocab",), "encode": ("--vocab",), "vocab": ("--extend", "--prune")}


def preload_from_arguments(arguments: list[str]) -> None:
    """Preload what such a flag seems to name. A wrong guess costs only time, since the parser decides what is loaded."""
    if not arguments or arguments[0] not in VOCAB_FLAGS or {"-h", "--help"} & set(arguments):
        return
    for flag, (earlier, word) in itertools.product(VOCAB_FLAGS[arguments[0]], itertools.pairwise(arguments)):
        if earlier == flag or word.startswith(f"{flag}="):
            name = word.removeprefix(f"{flag}=")
            if not os.path.exists(name):
                _ask_the_hub(name)
            preload_vocab(name)


def _ask_the_hub(name: str) -> None:
    from tok.vocab.hub_names import is_model_name, start_download

    if is_model_name(name):
        with contextlib.suppress(RuntimeError):  # the system refuses a thread
            start_download(name)


def preload_vocab(vocab: object) -> None:
    """Preload the value of the option, which may have come from tok.toml or be the default."""
    from tok.vocab.preloading import preload

    if isinstance(vocab, str):
        preload(vocab)
