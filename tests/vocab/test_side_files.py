"""The files beside a vocabulary. tests/integration/test_published_vocabularies.py holds these to `AutoTokenizer`."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
from tokenizers import ByteLevelBPETokenizer, Tokenizer, normalizers

import tok
from helpers.support import contents, ids_in, jsonl, oracle, run, stories, write

TEXTS = [*stories(30), "A <tool> call, <|end|> and 中文."]
WORDS = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n<stop>\n中\n文\n##文\nab\na\n##b\n"


def model_folder(**side_files):
    """Byte-level BPE, whose special tokens are <|start|> and <|end|>."""
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(TEXTS, 300, special_tokens=["<|start|>", "<|end|>"], show_progress=False)
    Path("model").mkdir(exist_ok=True)
    tokenizer.save("model/tokenizer.json")
    for name, content in side_files.items():
        write(f"model/{name}.json", json.dumps(content))
    return tokenizer


def test_roles_and_new_tokens_come_from_the_older_side_files():
    model_folder(
        tokenizer_config={"eos_token": "<|start|>", "bos_token": "<|start|>"},
        special_tokens_map={"eos_token": {"content": "<|end|>"}, "pad_token": "<|fill|>"},
        added_tokens={"<|fill|>": 301, "<tool>": 300},
    )
    vocab = tok.load_vocab("model")
    assert (vocab.roles, len(vocab), vocab.pad_id) == ({"eos": "<|end|>", "pad": "<|fill|>"}, 302, 301)
    assert vocab.encode("<tool>") == [300]
    assert 301 not in vocab.encode("<|fill|>")
    assert vocab.encode(TEXTS) == oracle(vocab.source, TEXTS)


def test_a_config_that_lists_its_tokens_supersedes_those_files():
    listed = {"300": {"content": "<tool>", "special": False, "normalized": False, "lstrip": True}}
    model_folder(
        tokenizer_config={"added_tokens_decoder": listed, "eos_token": "<|end|>"},
        special_tokens_map={"eos_token": "<|start|>"},
        added_tokens={"other": 301},
    )
    vocab = tok.load_vocab("model")
    assert (vocab.roles, len(vocab), vocab.encode("  <tool>")) == ({"eos": "<|end|>"}, 301, [300])


def test_a_rerun_stops_only_for_side_files_that_change_roles_or_ids():
    model_folder(tokenizer_config={"eos_token": "<|start|>"})
    write("a.jsonl", jsonl(TEXTS))
    tok.shard("a.jsonl", "model", out="shards")
    before = contents("shards")
    write("model/chat_template.jinja", "{{ messages }}")
    assert (tok.shard("a.jsonl", "model", out="shards").shards_reused, contents("shards")) == (1, before)
    assert tok.shard("a.jsonl", "model", out="shards", force=True).shards_reused == 1
    tok.load_vocab("shards").save("saved")
    assert Path("saved/chat_template.jinja").read_text() == "{{ messages }}"
    write("model/special_tokens_map.json", json.dumps({"eos_token": "<|end|>"}))
    with pytest.raises(tok.TokError, match="other special tokens"):
        tok.shard("a.jsonl", "model", out="shards")
    write("model/added_tokens.json", json.dumps({"<tool>": 300}))
    with pytest.raises(tok.TokError, match="another vocabulary"):
        tok.shard("a.jsonl", "model", out="shards")


def test_the_chat_template_and_the_settings_go_with_every_copy():
    model_folder(tokenizer_config={"eos_token": "<|end|>", "model_max_length": 77})
    write("model/chat_template.jinja", "{{ messages }}")
    tok.shard(TEXTS, "model", out="shards")
    tok.pack("shards", 16, out="packed")
    shutil.rmtree("model")
    pickle.loads(pickle.dumps(tok.load_vocab("packed"))).save("saved")
    tok.load_vocab("saved", bos="<|start|>").save("again")
    assert Path("again/chat_template.jinja").read_text() == "{{ messages }}"
    config = json.loads(Path("again/tokenizer_config.json").read_text())
    assert (config["model_max_length"], config["eos_token"], config["bos_token"]) == (
        77,
        "<|end|>",
        "<|start|>",
    )
    tok.shard(TEXTS, "again", out="started")
    tok.pack("started", 512, out="started-rows")
    assert tok.Loader("started-rows", 1).next_batch()["input_ids"][0, 0] == 0


def test_a_vocab_txt_follows_its_side_files():
    write("bert/vocab.txt", WORDS)
    assert tok.load_vocab("bert").encode("中文 ab") == [5, 6, 8]
    write("bert/tokenizer_config.json", json.dumps({"tokenize_chinese_chars": False}))
    write("bert/special_tokens_map.json", json.dumps({"sep_token": "<stop>"}))
    write("bert/added_tokens.json", json.dumps({"b a": 11}))
    vocab = tok.load_vocab("bert")
    assert (vocab.encode("中文 AB A"), vocab.eos_id, vocab.engine) == ([5, 7, 9, 11], 4, "native")
    write("bert/tokenizer_config.json", json.dumps({"tokenizer_class": "EsmTokenizer"}))
    with pytest.raises(tok.TokError, match="EsmTokenizer, which does not split"):
        tok.load_vocab("bert")
    assert tok.load_vocab("bert", pretokenized=True).encode("ab 中") == [8, 5]


def test_vocab_json_with_merges_txt():
    tokenizer = model_folder(tokenizer_config={"eos_token": "<|end|>", "tokenizer_class": "GPT2Tokenizer"})
    expected = tok.load_vocab("model").encode(TEXTS)
    tokenizer.save_model("model")
    Path("model/tokenizer.json").unlink()
    merges = Path("model/merges.txt").read_text()
    write("model/merges.txt", "\ufeff" + merges.replace("\n", "\r\n") + "\r\n")
    for source in ("model", "model/vocab.json", "model/merges.txt"):
        vocab = tok.load_vocab(source)
        assert (vocab.encode(TEXTS), vocab.roles, vocab.engine) == (expected, {"eos": "<|end|>"}, "native")
    write("model/merges.txt", merges + "no such\n")
    with pytest.raises(tok.TokError, match=rf"merges\.txt:{merges.count(chr(10)) + 1}: 'no such'"):
        tok.load_vocab("model")
    write("model/tokenizer_config.json", json.dumps({"tokenizer_class": "CLIPTokenizer"}))
    with pytest.raises(tok.TokError, match="CLIPTokenizer"):
        tok.load_vocab("model")


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("tokenizer.model", b"\n\x0e\n\x05<unk>", "AutoTokenizer"),
        ("tokenizer.model", b"IQ== 0\nIg== 1\n", "TikTokenConverter"),
    ],
)
def test_a_file_that_needs_converting_says_how(name, content, advice):
    write(f"model/{name}", content)
    for source in ("model", f"model/{name}"):
        with pytest.raises(tok.TokError, match=advice):
            tok.load_vocab(source)


@pytest.mark.parametrize("name", ["tokenizer_config", "special_tokens_map", "added_tokens"])
def test_a_damaged_side_file_is_named(name):
    model_folder()
    write(f"model/{name}.json", "{")
    with pytest.raises(tok.TokError, match=rf"{name}\.json"):
        tok.load_vocab("model")


def test_the_width_and_the_size_follow_the_largest_id():
    model_folder()
    whole = json.loads(Path("model/tokenizer.json").read_text())
    whole["model"]["vocab"]["A"] = 70_000
    source = write("gaps.json", json.dumps(whole))
    tok.shard(TEXTS, source, out="shards")
    assert ids_in("shards") == oracle(source.read_bytes(), TEXTS)
    assert (tok.open("shards")[-1][0], len(tok.open("shards").vocab)) == (70_000, 70_001)


def test_the_fallback_and_spelled_special_tokens_are_each_told_once():
    model_folder()
    tokenizer = Tokenizer.from_file("model/tokenizer.json")
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.save("slow.json")
    write("a.jsonl", jsonl([*TEXTS, "<|end|><|start|>"]))
    for source, engine in (("model", "native"), ("slow.json", "tokenizers")):
        said = run("shard", "a.jsonl", "--vocab", source, "-o", engine, "--shard-size", "2kB")
        assert f"engine: {engine}" in said.stdout + said.stderr
        assert said.stderr.count("2 documents spelled a special token") == 1
        assert said.stderr.count("lacks the normalizer NFKC") == (engine == "tokenizers")
    assert not tok.shard("a.jsonl", "model", out="parsed", parse_special=True).warnings
    assert ids_in("parsed")[-1] == [1, 0]


def test_byte_level_pieces_are_shown_as_text():
    model_folder()
    shown = run("encode", "--vocab", "model", "--pieces", input="ü \t\n").stdout
    assert shown == "\\xc3 \\xbc ␣ \\t\n"


def test_the_advice_for_a_vocabulary_of_each_field_works(built):
    for folder in ("pair-vocab", "pairs"):
        advice = run("encode", "--vocab", built / folder, input="a", status=2).stderr
        named = advice.partition("--vocab ")[2].partition(",")[0]
        assert run("encode", "--vocab", named, input="a").stdout.split() == [
            str(index) for index in tok.load_vocab(built / folder, field="en").encode("a")
        ]


def test_side_files_of_another_revision_are_not_passed_over(monkeypatch):
    import huggingface_hub as hub

    model_folder(tokenizer_config={"eos_token": "<|end|>"})
    shutil.copytree("model", "later")
    folders = {"tokenizer.json": "model", "tokenizer_config.json": "model"}

    def download(name, file, revision):
        if file not in folders:
            raise hub.errors.EntryNotFoundError(file)
        return f"{folders[file]}/{file}"

    monkeypatch.setattr(hub, "hf_hub_download", download)
    assert tok.load_vocab("team/name").roles["eos"] == "<|end|>"
    folders["tokenizer_config.json"] = "later"
    with pytest.raises(tok.TokError, match="changed on the model hub"):
        tok.load_vocab("team/name")
