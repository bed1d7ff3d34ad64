"""Conversations against `transformers` and TRL, with the real templates of SmolLM2 and SmolLM3."""

import datetime
import functools
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import tok
from helpers.conversations import (
    CHATML,
    LLAMA,
    QWEN,
    assistant,
    chat_vocab,
    marked,
    random_conversations,
    stored,
    unmarked,
    user,
)
from helpers.support import ROOT, SAMPLE, jsonl, write
from helpers.tiny_models import loss_of_trl, loss_on_rows, tiny_llama

pytestmark = pytest.mark.slow

SMOL2, SMOL3 = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"
TOOLS = [
    {"type": "function", "function": {"name": "add", "parameters": {"a": {"default": None}, "é": "<b>"}}}
]
CALL = {"type": "function", "function": {"name": "add", "arguments": {"a": None, "é": "<b>"}}}
RECORDS = [
    *({"messages": messages} for messages in random_conversations(150, seed=4, reasoning=True)),
    {"messages": [{"role": "system", "content": "Be brief. /no_think"}, user("a"), assistant("\nb")]},
    {
        "messages": [
            user("\x04 has no piece in SmolLM2"),
            assistant("nor has \x06."),
            user("c"),
            assistant("d"),
        ]
    },
    {
        "messages": [user("a"), assistant("b"), {"role": "tool", "content": "c"}, assistant("d")],
        "tools": TOOLS,
    },
]


@functools.cache
def tokenizer_of(name):
    """Not AutoTokenizer, which puts GPT-2's splitting in place of that in SmolLM2's tokenizer.json.

    It reads the revision that tok fetched, since a mirror of the hub may give the two different ones.
    """
    from huggingface_hub import hf_hub_download
    from transformers import PreTrainedTokenizerFast

    vocab_of(name)
    return PreTrainedTokenizerFast.from_pretrained(Path(hf_hub_download(name, "tokenizer.json")).parent)


vocab_of = functools.cache(tok.load_vocab)


def theirs(name, records, **options):
    """The ids and the masks of `apply_chat_template`."""
    options |= {"return_dict": True, "return_assistant_tokens_mask": True}
    apply = functools.partial(tokenizer_of(name).apply_chat_template, **options)
    found = [apply(record["messages"], tools=record.get("tools")) for record in records]
    return [(one["input_ids"], list(map(bool, one["assistant_masks"]))) for one in found]


def ours(name, records, template=None, ignore=(), **variables):
    file = template and write("template.jinja", template)
    tok.shard(
        write("chats.jsonl", jsonl(records)),
        vocab_of(name),
        out="shards",
        chat=True,
        chat_template=file,
        chat_option=variables,
        ignore=ignore,
        force=True,
    )
    return stored()


@pytest.mark.parametrize("thinking", [True, False])
def test_smollm3_with_its_marks_and_without(thinking):
    variables = {"enable_thinking": thinking, "date": datetime.date.today().isoformat()}
    assert ours(SMOL3, RECORDS, **variables) == theirs(SMOL3, RECORDS, enable_thinking=thinking)

    # Its marks take in what a model need not write: the line break after the end token, and in some revisions the header.
    template = tokenizer_of(SMOL3).chat_template
    answer = r"""{{- "<|im_start|>assistant\n" + ("" if reasoning_mode == "/think" else "<think>\n\n</think>\n") -}}
        {% generation %}{{- content.lstrip("\n") + "<|im_end|>" -}}{% endgeneration %}{{- "\n" -}}"""
    tight = re.sub(r'(?s)(?<=role == "assistant" -%}).*{% endgeneration %}', lambda _: answer, template)
    bare = re.sub("{% (end)?generation %}", "{# #}", template)
    assert template != tight != bare
    assert ours(SMOL3, RECORDS, bare, **variables) == theirs(
        SMOL3, RECORDS, chat_template=tight, enable_thinking=thinking
    )


def test_smollm3_drops_tool_calls_so_they_are_refused():
    with pytest.raises(tok.TokError, match=r"chats\.jsonl:1: the chat template leaves out a tool call"):
        ours(SMOL3, [{"messages": [user("a"), {"role": "assistant", "tool_calls": [CALL]}]}])


def test_smollm2_which_has_no_marks():
    turn = "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}"
    answer = "{{'<|im_start|>assistant\n'}}«{{message['content'] + '<|im_end|>'}}»{{'\n'}}"
    either = f"{{% if message['role'] == 'assistant' %}}{answer}{{% else %}}{turn}{{% endif %}}"
    with_marks = marked(tokenizer_of(SMOL2).chat_template.replace(turn, either))
    found = ours(SMOL2, RECORDS, ignore="tools")
    assert [ids for ids, _ in found] == [ids for ids, _ in theirs(SMOL2, RECORDS)]
    assert found == theirs(SMOL2, RECORDS, chat_template=with_marks)


@pytest.mark.parametrize("template", [LLAMA.replace("{{ bos_token }}", ""), QWEN], ids=["llama", "qwen"])
def test_other_manners_with_tool_calls(template):
    calling = [
        user("a"),
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "content": "3"},
        assistant("b"),
    ]
    records = [*RECORDS, {"messages": calling, "tools": TOOLS}]
    wanted = theirs(SMOL3, records, chat_template=marked(template))
    assert ours(SMOL3, records, unmarked(template)) == ours(SMOL3, records, marked(template)) == wanted


@pytest.mark.filterwarnings("ignore")
def test_a_packed_batch_has_the_loss_of_trl(monkeypatch):
    import datasets

    # The template prints the date, and on some days the last two losses here would be close by chance.
    day = datetime.datetime(2025, 6, 1)
    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", SimpleNamespace(now=lambda: day))
    options = {"enable_thinking": False}
    records = [{"messages": record["messages"], "chat_template_kwargs": options} for record in RECORDS[:8]]
    ours(SMOL3, records, date=day.date().isoformat())
    assert tok.pack("shards", 512, out="packed").rows < 4
    model, dataset = tiny_llama(len(vocab_of(SMOL3))), datasets.Dataset.from_list(records)
    loss = loss_on_rows(model, "packed")
    assert loss == pytest.approx(
        loss_of_trl(model, dataset, tokenizer_of(SMOL3), assistant_only_loss=True), 1e-5
    )
    assert loss != pytest.approx(loss_of_trl(model, dataset, tokenizer_of(SMOL3)), 1e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_plain_template_gives_the_ids_and_the_loss_of_trl():
    import datasets

    texts = [("What is 6 times 7? ", "It is 42."), ("The cap", "ital is Lima.\n"), ("猫は", "かわいい")]
    records = [{"prompt": prompt, "completion": completion} for prompt, completion in texts]
    tok.shard(records, vocab_of(SMOL2), out="shards", chat=True, chat_template="plain")
    tok.pack("shards", 64, out="packed")
    model, dataset = tiny_llama(len(vocab_of(SMOL2))), datasets.Dataset.from_list(records)
    assert loss_on_rows(model, "packed") == pytest.approx(
        loss_of_trl(model, dataset, tokenizer_of(SMOL2)), 1e-5
    )


@pytest.mark.parametrize(("name", "records"), [("chat", "conversations"), ("dpo", "pairs")])
def test_an_example_learns(name, records):
    vocab = chat_vocab(eos="<|im_end|>")
    tiny_llama(len(vocab)).save_pretrained("model")
    vocab.save("tokenizer")
    for file in Path("tokenizer").glob("tokenizer*.json"):
        shutil.copy(file, "model")
    write("model/chat_template.jinja", unmarked(CHATML))
    script, data = ROOT / "examples" / f"{name}.py", SAMPLE / "chats" / f"{records}.jsonl"
    command = [sys.executable, script, data, "--model=model", "--steps=60", "--learning-rate=0.01"]
    printed = subprocess.check_output(command, text=True)
    losses = [float(loss) for loss in re.findall(r"\bloss'?:? '?([\d.]+)", printed)]
    assert len(losses) == 60 and sum(losses[-10:]) / 10 < 0.8 * losses[0]
    if name == "dpo":  # the model starts as its own reference
        assert losses[0] == pytest.approx(math.log(2), 1e-4)
