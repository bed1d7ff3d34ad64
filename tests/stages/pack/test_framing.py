"""A document is framed as its model's own tokenizer frames it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import tok
from helpers.support import ROOT, contents, run, stories, write
from tok.base.progress import Reporter
from tok.reports.verification import verify
from tok.tokens.packed.reader import Packed

RELEASED = ROOT / "tests" / "fixtures" / "state_1"
PIECES = ["<s>", "</s>", "<mask>", "none", "a", "b", "c"]
START, END, _, NONE, A, B, C = range(7)


def shard_with(template, mask=False, out="shards", **options):
    """The document "a b c a b", with a vocabulary whose post-processor has this template."""
    tokenizer = Tokenizer(models.WordLevel({piece: n for n, piece in enumerate(PIECES)}, "none"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(PIECES[: 3 if mask else 2])
    tokenizer.post_processor = processors.TemplateProcessing(template, None, [("<s>", START), ("</s>", END)])
    write("v/tokenizer.json", tokenizer.to_str())
    write("v/tokenizer_config.json", json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    return tok.shard(["a b c a b"], "v", out=out, **options)


def segments_in(folder):
    packed = Packed(folder)
    rows = map(packed.row, range(len(packed)))
    return sorted(part.tolist() for row in rows for part in np.split(row.tokens, np.cumsum(row.lengths))[:-1])


@pytest.mark.parametrize(
    ("template", "mask", "options", "expected"),
    [
        ("<s> $A </s>", True, {}, [[START, A, B, C, END], [START, A, B, END]]),
        ("<s> $A </s>", False, {}, [[START, A, B, C, A], [B, END]]),
        ("<s> $A", True, {}, [[START, A, B, C, A], [B, END]]),
        ("$A </s>", False, {}, [[A, B, C, A, B], [END]]),
        ("$A", False, {}, [[A, B, C, A, B], [END]]),
        ("$A", False, {"bos": "<s>"}, [[START, A, B, C, A], [B, END]]),
        ("$A", False, {"frame": "segment"}, [[A, B, C, A, END], [B, END]]),
        ("<s> $A </s>", True, {"no_bos": True}, [[A, B, C, A, END], [B, END]]),
        ("<s> $A </s>", True, {"no_eos": True}, [[START, A, B, C, A], [START, B]]),
        ("<s> $A", False, {"no_eos": True}, [[START, A, B, C, A], [B]]),
        ("<s> $A </s>", True, {"frame": "none"}, [[A, B, C, A, B]]),
        ("<s> $A </s>", True, {"no_bos": True, "no_eos": True}, [[A, B, C, A, B]]),
        ("<s> $A", False, {"strategy": "concat", "no_eos": True}, [[START, A, B, C, A, B]]),
    ],
)
def test_the_frame(template, mask, options, expected):
    shard_with(template, mask)
    tok.pack("shards", 5, out="packed", **options)
    assert segments_in("packed") == sorted(expected)
    assert tok.pack("shards", 5, out="packed", **options).files_reused == 1
    assert not verify(Path("packed"), 1, Reporter())["damaged"]


def test_a_start_token_that_was_named_to_shard_is_used():
    shard_with("$A", bos="<s>")
    assert tok.pack("shards", 8, out="packed").bos == "<s>"
    shard_with("$A", out="plain")
    assert tok.pack("plain", 8, out="bare").bos is None
    assert "differ in their bos token" in tok.pack(["plain", "shards"], 8, out="mixed").warnings[0]
    shard_with("$A", out="plain", bos="<s>", force=True)
    assert tok.pack("plain", 8, out="bare", force=True).bos == "<s>"


def test_the_command_shows_the_frame_and_warns_of_an_ordinary_piece():
    shard_with("$A")
    shown = run("pack", "shards", "-o", "default").stderr
    assert "Frame: document </s>\n" in shown
    assert "warning" not in shown
    shown = run("pack", "shards", "-o", "odd", "--bos", "none").stderr
    assert "Frame: none document </s>\n" in shown
    assert "warning: --bos names 'none', an ordinary piece" in shown
    assert "ordinary piece" in shard_with("$A", out="other", eos="a").warnings[-1]
    with pytest.raises(tok.UsageError, match="do not combine"):
        tok.pack("shards", out="x", eos="</s>", no_eos=True)


def test_rows_with_another_frame_are_explained_and_can_be_kept():
    for name in ("shards", "packed"):
        shutil.copytree(RELEASED / f"bpe-with-bos-{name}", name)
    command = ["pack", "shards", "--seq-len", 16, "-o", "packed"]
    refusal = run(*command, status=1).stderr
    assert "made with --frame segment --bos '<|im_start|>', not --frame document --no-bos" in refusal
    assert "Pass --frame segment --bos '<|im_start|>' to keep it, --force to" in refusal
    assert tok.pack("shards", 16, out="packed", frame="segment", bos="<|im_start|>").files_reused == 1
    assert contents("packed") == contents(RELEASED / "bpe-with-bos-packed")
    result = tok.pack("shards", 16, out="packed", force=True)
    assert result.tokens == sum(len(ids) + 1 for ids in tok.open("shards"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "is_encoder"),
    [
        ("google-bert/bert-base-uncased", True),
        ("FacebookAI/roberta-base", True),
        ("FacebookAI/xlm-roberta-base", True),
        ("answerdotai/ModernBERT-base", True),
        ("openai-community/gpt2", False),
        ("EleutherAI/pythia-70m", False),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", False),
        ("HuggingFaceTB/SmolLM3-3B", False),
        ("google-t5/t5-small", False),
    ],
)
def test_each_published_family_against_transformers(model, is_encoder):
    check_against_transformers(model, is_encoder)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["Llama 2", "Llama 2, no start", "Gemma", "Qwen", "OLMo 2", "Llama 3"])
def test_a_tiny_one_of_each_gated_or_large_family_against_transformers(family):
    """Mistral is framed as Llama 2 is, and Llama 4 as Llama 3."""
    import transformers

    def pieces(*names):
        return {"vocab": {piece: index for index, piece in enumerate(names)}, "merges": []}

    marked, bytes_ = (
        ["▁", *sorted(set("".join(stories(30))) - {" "})],
        sorted(pre_tokenizers.ByteLevel.alphabet()),
    )
    if family.startswith("Llama 2"):
        tokenizer = transformers.LlamaTokenizer(
            **pieces("<unk>", "<s>", "</s>", *marked), add_bos_token=family == "Llama 2"
        )
    elif family == "Gemma":
        special = "<pad>", "<eos>", "<bos>", "<unk>", "<mask>"
        tokenizer = transformers.GemmaTokenizer(**pieces(*special, *marked), add_bos_token=True)
    elif family == "Qwen":
        special = "<|endoftext|>", "<|im_start|>", "<|im_end|>"
        tokenizer = transformers.Qwen2Tokenizer(**pieces(*bytes_, *special), eos_token="<|im_end|>")
    elif family == "OLMo 2":
        tokenizer = transformers.GPT2Tokenizer(
            **pieces(*bytes_, "<|endoftext|>", "<|pad|>"), pad_token="<|pad|>"
        )
    else:
        start, end = "<|begin_of_text|>", "<|eot_id|>"
        inner = Tokenizer(models.BPE(**pieces(*bytes_)))
        inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        inner.add_special_tokens([start, "<|end_of_text|>", end])
        template = processors.TemplateProcessing(f"{start} $A", None, [(start, len(bytes_))])
        inner.post_processor = processors.Sequence([processors.ByteLevel(), template])
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=inner, bos_token=start, eos_token=end
        )
    tokenizer.save_pretrained("model")
    result = check_against_transformers("model", is_encoder=False)
    assert (result.bos is not None) == (family in ("Llama 2", "Gemma", "Llama 3"))


def check_against_transformers(model, is_encoder):
    from transformers import AutoTokenizer

    judge, texts = AutoTokenizer.from_pretrained(model), stories(30)
    tok.shard(texts, model, out="shards")
    end = judge.sep_token_id if is_encoder else judge.eos_token_id
    expected = [ids if ids[-1] == end else [*ids, end] for ids in judge(texts).input_ids]
    assert tok.pack("shards", 512, out="whole").frame == ("segment" if is_encoder else "document")
    assert segments_in("whole") == sorted(expected)

    result = tok.pack("shards", 8, out="cut")
    cut = segments_in("cut")
    assert len(cut) > 2 * len(texts)
    assert sum(ids.count(end) for ids in cut) == (len(cut) if is_encoder else len(texts))
    return result
