"""Warnings for where ordinary text and special tokens may be taken for each other.

A flag such as `--bos none` may name an ordinary word, and a document may spell a special token.
"""

from collections.abc import Mapping

from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.vocab.roles import WELL_KNOWN
from tok.vocab.vocabulary import Vocab, definition_of

WITHOUT = {
    "bos": " To have no start token, pass --no-bos to `tok pack`.",
    "eos": " To have no end token, pass --no-eos to `tok pack`.",
}


def warn_of_ordinary_pieces(vocab: Vocab, given: Mapping[str, str], reporter: Reporter) -> None:
    special = {token.content for token in definition_of(vocab).file.spec.added_tokens}
    special.update(*WELL_KNOWN.values())
    for role, piece in given.items():
        # A word counts as ordinary even among the added tokens: a vocab.txt adds any piece that is named.
        if piece.isalnum() or piece not in special:
            reporter.warn(
                f"--{role} names {piece!r}, an ordinary piece: the model cannot tell it from the same word in the text."
                + WITHOUT.get(role, "")
            )


def warn_of_spelled_specials(documents: int, reporter: Reporter) -> None:
    if documents:
        reporter.warn(
            f"{counted(documents, 'document')} spelled a special token, which was kept as ordinary text; "
            "--parse-special makes it the token"
        )
