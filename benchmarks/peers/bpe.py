"""A peer learns byte-level BPE: bpe.py NAME CORPUS SIZE PATTERN.

gigatoken and gigabpe have only GPT-2's pattern. For gigabpe the corpus is plain text, and for the others JSON Lines.
"""

import json
import sys
from collections.abc import Iterator


def texts_of(corpus: str) -> Iterator[str]:
    with open(corpus, "rb") as file:
        yield from (json.loads(line)["text"] for line in file)


def with_gigatoken(corpus: str, size: int, pattern: str) -> int:
    import gigatoken

    pieces, _ = gigatoken.train_bpe(gigatoken.JsonlFileSource([corpus], field="text"), size, [])
    return len(pieces)


def with_gigabpe(corpus: str, size: int, pattern: str) -> None:
    """It does not say how many pieces it has learned, so the caller reads its file."""
    import gigabpe

    gigabpe.train_tokenizer([corpus], vocab_size=size, output="tokenizer.json", pretokenizer="bytelevel")


def with_rustbpe(corpus: str, size: int, pattern: str) -> int:
    import rustbpe

    tokenizer = rustbpe.Tokenizer()
    tokenizer.train_from_iterator(texts_of(corpus), vocab_size=size, pattern=pattern)
    return len(tokenizer.get_mergeable_ranks())


def with_tokenizers(corpus: str, size: int, pattern: str) -> int:
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(pattern), "isolated"), byte_level]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=byte_level.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(texts_of(corpus), trainer)
    tokenizer.save("tokenizer.json")
    return tokenizer.get_vocab_size()


if __name__ == "__main__":
    name, corpus, size, pattern = sys.argv[1:]
    print(globals()[f"with_{name}"](corpus, int(size), pattern))
