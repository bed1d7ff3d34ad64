"""Tiny tokenizers with each kind of post-processor, and records for them."""

import json
import random

from tokenizers import Tokenizer, models, pre_tokenizers, processors

from helpers.support import SAMPLE, write

PIECES = ["<pad>", "<unk>", "<s>", "</s>", "<cls>", *(f"w{n}" for n in range(40))]
SPECIAL = [(piece, PIECES.index(piece)) for piece in ("<s>", "</s>", "<cls>")]
START, END, _ = SPECIAL


def template(single, pair):
    return processors.TemplateProcessing(single=single, pair=pair, special_tokens=SPECIAL)


PROCESSORS = {
    "bert": lambda: processors.BertProcessing(END, START),
    "roberta": lambda: processors.RobertaProcessing(END, START),
    "t5": lambda: template("$A </s>", "$A </s> $B </s>"),
    "xlnet": lambda: template("$A </s> <cls>:2", "$A </s> $B:1 </s>:1 <cls>:2"),
    "llama3": lambda: processors.Sequence([processors.ByteLevel(), template("<s> $A", "<s> $A <s>:1 $B:1")]),
    "gpt2": processors.ByteLevel,
}


def framing_tokenizer(kind, folder="vocab", **config):
    """Write a tokenizer's folder, and return the tokenizer."""
    tokenizer = Tokenizer(models.WordLevel({piece: index for index, piece in enumerate(PIECES)}, "<unk>"))
    tokenizer.pre_tokenizer, tokenizer.post_processor = pre_tokenizers.WhitespaceSplit(), PROCESSORS[kind]()
    tokenizer.add_special_tokens(PIECES[:5])
    write(f"{folder}/tokenizer.json", tokenizer.to_str())
    write(f"{folder}/tokenizer_config.json", json.dumps({"pad_token": "<pad>"} | config))
    return tokenizer


def words(count, seed):
    return " ".join(random.Random(seed).choices(PIECES[5:], k=count))


def tagged_records(count=None):
    """The sample's sentences with their tags. `kinds` lists the tags that go on with a name."""
    blocks = (SAMPLE / "names/train.conll").read_text().strip().split("\n\n")[:count]
    columns = (zip(*map(str.split, block.splitlines()), strict=True) for block in blocks)
    return [
        {"tokens": list(words), "tags": list(tags), "kinds": sorted({tag for tag in tags if tag[0] == "I"})}
        for words, tags in columns
    ]
