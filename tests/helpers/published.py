"""Small vocabularies that `tokenizers` trains on English, each in the shape of a published one, and other text."""

import functools
import json

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from helpers.families import LLAMA3
from helpers.support import SAMPLE, stories, write

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}"
SHAPES = ("gpt2", "llama3", "mistral", "bert", "xlm-r")
TO_CYRILLIC = str.maketrans("abcdefghijlmnopqrstuvyz", "абцдефгхийлмнопкрстувыз")


@functools.cache
def spanish():
    return (SAMPLE / "translation/train.es").read_text().splitlines()


def cyrillic(count=None):
    return [line.lower().translate(TO_CYRILLIC) for line in spanish()[:count]]


@functools.cache
def trained(shape):
    """The text of a tokenizer.json. Its last added tokens lie after the model's pieces."""
    texts, usual = stories(400), {"vocab_size": 500, "show_progress": False}
    if shape in ("gpt2", "llama3"):
        tokenizer = Tokenizer(models.BPE(ignore_merges=shape == "llama3"))
        steps = [pre_tokenizers.Split(Regex(LLAMA3), "isolated")] if shape == "llama3" else []
        steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not steps))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **usual)
    elif shape == "bert":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(special_tokens=["<unk>", "[unused0]"], **usual)
    else:
        is_bpe = shape == "mistral"
        tokenizer = Tokenizer(
            models.BPE(unk_token="<unk>", byte_fallback=True) if is_bpe else models.Unigram()
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
        fallback = [f"<0x{byte:02X}>" for byte in range(256)]
        trainer = (
            trainers.BpeTrainer(special_tokens=["<unk>", *fallback], **usual | {"vocab_size": 600})
            if is_bpe
            else trainers.UnigramTrainer(special_tokens=["<unk>"], unk_token="<unk>", **usual)
        )
    tokenizer.train_from_iterator(texts, trainer)

    whole = json.loads(tokenizer.to_str())
    whole["added_tokens"] = [token for token in whole["added_tokens"] if token["content"] == "<unk>"]
    if shape == "mistral":
        whole["pre_tokenizer"] |= {"split": False, "prepend_scheme": "first"}
    tokenizer = Tokenizer.from_str(json.dumps(whole))
    tokenizer.add_special_tokens(["<s>", "</s>"])
    tokenizer.add_tokens(["<café>"])
    framing = [(token, tokenizer.token_to_id(token)) for token in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A </s>", special_tokens=framing)
    tokenizer.enable_padding(pad_token="</s>", pad_id=framing[1][1])
    return tokenizer.to_str(pretty=True)


def published(shape, folder="old"):
    """Write the folder that `transformers` would, and return its name."""
    write(f"{folder}/tokenizer.json", trained(shape))
    added = {str(token.pop("id")): token for token in json.loads(trained(shape))["added_tokens"]}
    config = {"added_tokens_decoder": added, "bos_token": "<s>", "eos_token": "</s>", "model_max_length": 99}
    write(f"{folder}/tokenizer_config.json", json.dumps(config))
    write(f"{folder}/chat_template.jinja", TEMPLATE)
    return folder
