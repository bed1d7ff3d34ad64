"""Published vocabularies, against `tokenizers` 0.23 for ids and `AutoTokenizer` for all that stands beside them."""

import json
import random
import shutil
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import tok
from helpers.families import CHARACTERS, nasty_texts
from helpers.published import cyrillic
from helpers.support import ROOT, oracle, stories, write

pytestmark = pytest.mark.slow
MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "EleutherAI/pythia-70m",
    "answerdotai/ModernBERT-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM3-3B",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
    "dslim/bert-base-NER",
]
TEXTS = [*stories(20), "A <tool>  call,\n\n    and 中文 É [MASK] <mask> <|endoftext|>."]


def auto(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def copy_of(name, *files):
    from huggingface_hub import hf_hub_download

    Path("model").mkdir()
    for file in files:
        shutil.copy(hf_hub_download(name, file), "model")
    return "model"


@pytest.mark.parametrize("name", MODELS)
def test_ids_and_decoding(name):
    """benchmarks/exact.py does the same with every code point and with whole corpora."""
    vocab = tok.load_vocab(name, parse_special=True)
    code = [
        path.read_text()
        for path in sorted((ROOT / "pipeline").rglob("*.[hp]*"))
        if path.suffix in (".h", ".py")
    ]
    some = [*CHARACTERS[:0x3400], *CHARACTERS[0x3400::97]]
    characters = [" ".join(f"{c} a{c}1" for c in some[at : at + 100]) for at in range(0, len(some), 100)]
    texts = [*TEXTS, *code[::4], *characters, *nasty_texts(random.Random(name), 500)]
    found = vocab.encode(texts)
    assert vocab.engine == "native"
    assert found == oracle(vocab.source, texts, parse_special=True)
    theirs = Tokenizer.from_str(vocab.source.decode())
    assert [vocab.decode(ids) for ids in found] == theirs.decode_batch(found, skip_special_tokens=False)


@pytest.mark.parametrize("name", MODELS)
def test_roles_and_a_saved_copy(name):
    theirs, vocab = auto(name), tok.load_vocab(name)
    end = theirs.eos_token_id if theirs.eos_token else theirs.sep_token_id
    framed = theirs("").input_ids
    assert (vocab.eos_id, vocab.mask_id, len(vocab)) == (end, theirs.mask_token_id, len(theirs))
    assert vocab.pad_id == (theirs.pad_token_id if theirs.pad_token else end)
    assert vocab.bos_id == (framed[0] if framed and framed[0] != end else None)
    tok.shard(TEXTS, name, out="shards")
    tok.open("shards").vocab.save("saved")
    saved = auto("saved")
    assert saved(TEXTS[:-1]).input_ids == theirs(TEXTS[:-1]).input_ids
    for setting in ("chat_template", "eos_token", "pad_token", "mask_token", "model_max_length"):
        assert getattr(theirs, setting) in (getattr(saved, setting), None)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "FacebookAI/xlm-roberta-base"])
def test_text_does_not_become_the_end_token(name):
    vocab = tok.load_vocab(name)
    assert vocab.eos_id in oracle(vocab.source, ["a </s> b"])[0]
    assert vocab.eos_id not in vocab.encode("a </s> b")


@pytest.mark.parametrize("name", ["openai-community/gpt2", "FacebookAI/roberta-base"])
def test_vocab_json_with_merges_txt(name):
    folder = copy_of(name, "vocab.json", "merges.txt", "config.json")
    vocab = tok.load_vocab(folder)
    assert vocab.roles == tok.load_vocab(name).roles
    assert (
        vocab.encode(TEXTS)
        == auto(folder)(TEXTS, add_special_tokens=False, split_special_tokens=True).input_ids
    )


@pytest.mark.parametrize("main", ["vocab.txt", "tokenizer.json"])
def test_side_files_change_the_ids_as_they_do_for_autotokenizer(main):
    folder = copy_of("google-bert/bert-base-uncased", main, "config.json")
    before = tok.load_vocab(folder).encode(TEXTS)
    write("model/tokenizer_config.json", json.dumps({"do_lower_case": True, "tokenize_chinese_chars": False}))
    write("model/special_tokens_map.json", json.dumps({"pad_token": "[FILL]", "sep_token": "[unused1]"}))
    write("model/added_tokens.json", json.dumps({"<tool>": 30522, "[FILL]": 30523}))
    theirs, vocab = auto(folder), tok.load_vocab(folder)
    assert (
        before
        != vocab.encode(TEXTS)
        == theirs(TEXTS, add_special_tokens=False, split_special_tokens=True).input_ids
    )
    assert (vocab.pad_id, vocab.eos_id) == (theirs.pad_token_id, theirs.sep_token_id)


def test_a_vocab_txt_that_is_not_bert_s():
    with pytest.raises(tok.TokError, match="EsmTokenizer"):
        tok.load_vocab("facebook/esm2_t6_8M_UR50D")


@pytest.mark.filterwarnings("ignore::tok.TokWarning")
@pytest.mark.parametrize("name", [*MODELS[:5], "google-t5/t5-small", *MODELS[-2:]])
def test_extended_and_pruned_folders_give_the_same_ids_in_transformers(name):
    old, sample, texts = (
        tok.load_vocab(name),
        cyrillic(500),
        [*cyrillic(5), *stories(5), "In 2024,  12 cafés"],
    )
    changes = {"pruned": {"prune": old, "size": 16_000}}
    if "unk_id" not in json.loads(old.source)["model"]:
        changes["extended"] = {"extend": old, "add": 100, "reserved_tokens": ["<|new|>"]}
    before = auto(name)
    for folder, options in changes.items():
        vocab, after = tok.learn_vocab(sample, out=folder, **options), auto(folder)
        assert vocab.engine == "native"
        assert after.get_vocab() == vocab.ids
        assert after(texts, add_special_tokens=False)["input_ids"] == vocab.encode(texts)
        assert after.convert_ids_to_tokens(after("")["input_ids"]) == before.convert_ids_to_tokens(
            before("")["input_ids"]
        )
        assert after.special_tokens_map.items() >= before.special_tokens_map.items()
        assert after.chat_template == before.chat_template
        assert after.model_input_names == before.model_input_names
        assert after.decode(vocab.special_ids, skip_special_tokens=True) == ""
