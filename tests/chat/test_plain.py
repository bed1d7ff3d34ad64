"""`--chat-template plain`: the prompt, the completion and the end token."""

import pytest
import tokenizers
from tokenizers.processors import TemplateProcessing

import tok
from helpers.conversations import assistant, stored, tokenizer_json, user
from helpers.support import run, write

RECORDS = [
    {"prompt": "the cat ", "completion": "sat"},
    {"prompt": "the c", "completion": "at sat\n"},
    {"prompt": "\n\nHuman: the cat?\n\nAssistant:", "completion": " sat"},
    {"prompt": "", "completion": "the cat</s>"},
]


def model(family, with_start):
    tokenizer = tokenizers.Tokenizer.from_str(tokenizer_json(family).decode())
    if with_start:
        tokenizer.post_processor = TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    write("model/tokenizer.json", tokenizer.to_str())
    write("model/tokenizer_config.json", '{"bos_token": "<s>", "eos_token": "</s>"}')
    return tokenizer


def shard(records, vocab="model", **options):
    return tok.shard(records, vocab, out="shards", chat=True, force=True, **options)


@pytest.mark.parametrize("with_start", [False, True])
@pytest.mark.parametrize("family", ["bytes", "spaces"])
def test_the_ids_are_those_of_the_joined_text(family, with_start):
    tokenizer, wanted = model(family, with_start), []
    for record in RECORDS:
        encoding = tokenizer.encode(record["prompt"] + record["completion"].removesuffix("</s>") + "</s>")
        wanted.append((encoding.ids, [end > len(record["prompt"]) for _, end in encoding.offsets]))
    shard(RECORDS, chat_template="plain")
    assert stored() == wanted
    assert "--chat-template plain" in run("inspect", "shards").stdout
    tok.open("shards").vocab.save("saved")
    shard(RECORDS, "saved")
    assert stored() == wanted


def test_it_takes_only_a_prompt_and_a_completion():
    model("bytes", with_start=False)
    with pytest.raises(tok.UsageError, match=r"has no chat template\n.*chat_template='plain'"):
        shard(RECORDS)
    with pytest.raises(tok.TokError, match="one prompt and one completion"):
        shard([{"messages": [user("a"), assistant("b")] * 2}], chat_template="plain")
    with pytest.raises(tok.TokError, match="role is 'system'"):
        shard([RECORDS[0] | {"system": "Be brief."}], chat_template="plain")
