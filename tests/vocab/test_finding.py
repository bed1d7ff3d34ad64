import json
import pickle
import shutil
from pathlib import Path

import pytest
from tokenizers import ByteLevelBPETokenizer, SentencePieceUnigramTokenizer, Tokenizer

import tok
from helpers.support import ids_in, oracle, stories, write

TEXTS = [*stories(50), "two\nlines <|endoftext|> </s> é"]


@pytest.fixture
def bpe():
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        TEXTS, vocab_size=400, special_tokens=["<|endoftext|>"], show_progress=False
    )
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=9)
    config = dict.fromkeys(("bos_token", "eos_token", "unk_token"), "<|endoftext|>")
    write("bpe/tokenizer_config.json", json.dumps(config))
    tokenizer.save("bpe/tokenizer.json")
    return tok.load_vocab("bpe")


def test_bpe_runs_with_no_truncation_or_padding(bpe):
    result = tok.shard(TEXTS, bpe, out="shards")
    assert result.engine == "native"
    assert ids_in("shards") == oracle(bpe.source, TEXTS)
    assert (bpe.bos_id, bpe.eos_id, bpe.pad_id, bpe.unk_id) == (None, 0, 0, None)
    assert bpe.decode(tok.open("shards")[-1]) == TEXTS[-1]
    assert (
        tok.open("shards").vocab.source
        == write("copy", bpe.source).with_name("bpe").joinpath("tokenizer.json").read_bytes()
    )
    assert tok.pack("shards", 16, out="packed").frame == "document"
    assert pickle.loads(pickle.dumps(bpe)).encode(TEXTS) == bpe.encode(TEXTS)


def test_a_vocabulary_with_no_end_token_asks_for_one():
    tokenizer = SentencePieceUnigramTokenizer()
    tokenizer.train_from_iterator(
        TEXTS, vocab_size=90, special_tokens=["<unk>", "<stop>"], unk_token="<unk>", show_progress=False
    )
    tokenizer.save("unigram.json")
    tok.shard(TEXTS, "unigram.json", out="shards")
    assert tok.open("shards").vocab.unk_id == 0
    with pytest.raises(tok.UsageError, match="`eos`"):
        tok.pack("shards", out="packed")
    tok.pack("shards", 16, out="packed", eos="<stop>")
    assert tok.Loader("packed", 1).vocab.eos_id == 1


def test_stored_truncation_is_ignored_and_added_words_are_honoured(vocab):
    tokenizer = Tokenizer.from_file(f"{vocab}/tokenizer.json")
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=50)
    tokenizer.save("cut.json")
    tokenizer.add_tokens(["he sail"])
    tokenizer.save("added.json")
    for name, engine in (("cut.json", "native"), ("added.json", "native")):
        loaded = tok.load_vocab(name)
        assert (loaded.engine, loaded.encode(TEXTS)) == (engine, oracle(loaded.source, TEXTS))


@pytest.mark.parametrize("options", [{}, {"cased": True}, {"strip_accents": False}])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_bare_vocab_txt_has_its_settings_inferred(options, ending):
    texts = [*TEXTS, "Ação Ação é"]
    learned = tok.learn_vocab(texts, 300, **options)
    bare = tok.load_vocab(write("words.txt", "\ufeff" + ending.join(learned.pieces)))
    assert (bare.encode(texts), bare.roles) == (learned.encode(texts), learned.roles)
    assert tok.load_vocab("words.txt", cased=not options.get("cased")).encode(texts) != bare.encode(texts)


def test_pretokenized_text_is_only_looked_up():
    pieces = ["<unk>", "<s>", "</s>", "<pad>", "He@@", "llo", ",", "llo"]
    lines = ["He@@ llo , world", '"llo\x1cllo\u00a0<s>', "he@@ llo,"]
    ids = {piece: index for index, piece in enumerate(pieces)}
    tok.shard(
        write("a.txt", "\n".join(lines)), write("v.txt", "\n".join(pieces)), out="shards", pretokenized=True
    )
    assert ids_in("shards") == [[ids.get(piece, 0) for piece in line.split()] for line in lines]
    loaded = tok.open("shards").vocab
    assert (loaded.unk_id, loaded.bos_id, loaded.eos_id, loaded.pad_id, loaded.decode([4, 7])) == (
        0,
        1,
        2,
        3,
        "He@@ llo",
    )


def test_saving_and_a_folder_that_was_edited(vocab):
    tok.load_vocab(vocab).save("copy")
    assert tok.load_vocab("copy").encode(TEXTS) == tok.load_vocab(vocab).encode(TEXTS)
    shutil.copy("copy/tokenizer_config.json", "copy/vocab.txt")
    with pytest.raises(tok.TokError, match=r"vocab\.txt is not what its manifest describes"):
        tok.load_vocab("copy")


def test_what_is_not_a_vocabulary(vocab):
    for source, message in (
        (write("a.json", "{}"), "not a tokenizer.json"),
        (write("a.txt", "a\nb"), "`unk`"),
        ("no/such/vocab", "no such vocabulary"),
    ):
        with pytest.raises(tok.TokError, match=message):
            tok.load_vocab(source)
    with pytest.raises(tok.UsageError, match="no piece '<x>'"):
        tok.load_vocab(vocab, eos="<x>")
    with pytest.raises(tok.UsageError, match="settled otherwise"):
        tok.load_vocab(vocab, cased=True)
    with pytest.raises(tok.UsageError, match="600 is not an id"):
        tok.load_vocab(vocab).decode([1, 600])


def test_fields_whose_vocabularies_differ_only_in_parse_special_keep_their_own(vocab):
    plain, parsing = tok.load_vocab(vocab), tok.load_vocab(vocab, parse_special=True)
    write("a.jsonl", '{"a": "the [SEP]", "b": "the [SEP]"}\n')
    tok.shard("a.jsonl", {"a": parsing, "b": plain}, field=["a", "b"], out="shards")
    assert plain.eos_id in ids_in("shards", "a")[0]
    assert ids_in("shards", "b") == [plain.encode("the [SEP]")]


def test_a_tilde_is_the_home_folder(vocab, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").absolute()))
    tok.load_vocab(vocab).save("~/vocab")
    tok.shard(stories(50), "~/vocab", out=Path("~/shards"), holdout=0.2)
    rows = tok.pack("~/shards", 32, out="~/packed").rows
    assert len(tok.Dataset("~/packed")) == len(tok.Loader({"~/packed": 1}, 1)) == rows
    assert len(tok.open("~/shards")) + len(tok.open("~/shards-validation")) == 50
    assert [path.name for path in Path().iterdir()] == ["home"]
