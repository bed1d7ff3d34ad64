"""The options of `tok shard` and `tok.shard`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

from tok.base.errors import require
from tok.base.options import SELECTING, Option, number
from tok.corpus.options import CorpusOptions, SampleOptions, SplitOrAll, TakesCorpus
from tok.stages.options import ShardWritingOptions
from tok.vocab.options import USUAL_VOCAB, VocabByField, VocabOptions

CHAT, WORDS = "Conversations", "Words and tags"
HOLDOUT = number(lambda value: 0 <= value < 1, "Give a share from 0 to below 1, such as 0.01 or 1%.")


class ShardOptions(ShardWritingOptions, VocabOptions, CorpusOptions, SampleOptions, TakesCorpus):
    vocab: VocabByField = USUAL_VOCAB
    _: KW_ONLY
    split: SplitOrAll = None
    holdout: Annotated[
        float, Option("Make a validation split of this share of train.", "F", SELECTING, HOLDOUT)
    ] = 0.0
    keep: Annotated[
        str | Sequence[str], Option("Also store this column, such as a label or a list of labels.", "NAME")
    ] = ()
    tags: Annotated[
        str | None,
        Option("Read a list of words, with a tag for each in this field, such as ner_tags.", "NAME", WORDS),
    ] = None
    prefix_space: Annotated[
        bool | None,
        Option(
            "Whether each word gets a space before it, where the vocabulary adds none.",
            section=WORDS,
            unset="as AutoTokenizer does with add_prefix_space=True",
        ),
    ] = None
    chat: Annotated[
        bool, Option("Read conversations or preference pairs, with a loss mask.", section=CHAT)
    ] = False
    chat_template: Annotated[
        str | os.PathLike[str] | None,
        Option(
            "The template that writes them: a file, a model's folder, chatml, or plain for a base model.",
            "FILE|NAME",
            CHAT,
            unset="the vocabulary's own",
            words=("chatml", "plain"),
        ),
    ] = None
    chat_option: Annotated[
        Mapping[str, Any] | str | Sequence[str] | None,
        Option(
            "A variable of the template, such as enable_thinking=false or date=2025-06-01.", "KEY=VALUE", CHAT
        ),
    ] = None
    train_on: Annotated[
        Literal["assistant", "last", "all"] | None,
        Option("What the loss covers.", section=CHAT, unset="assistant"),
    ] = None
    ignore: Annotated[
        str | Sequence[str],
        Option("A key or a role that may be left out of the text, such as developer.", "NAME", CHAT),
    ] = ()

    @property
    def has_words(self) -> bool:
        return self.words or self.tags is not None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            not (self.has_words and self.chat),
            "--tags and --words do not combine with --chat",
            "Leave one of them out.",
        )
        require(
            self.has_words or self.prefix_space is None,
            "--prefix-space is for lists of words",
            "Pass --tags or --words too.",
        )
        require(
            self.chat or not (self.chat_template or self.chat_option or self.train_on or self.ignore),
            "--chat-template, --chat-option, --train-on and --ignore are for conversations",
            "Pass --chat too.",
        )
        require(
            self.corpus is not None or not self.chat, "no input was given", "Name the file of conversations."
        )
