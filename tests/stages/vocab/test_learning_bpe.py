"""`tok vocab --model bpe`, with `tokenizers` for the judge of words and of ids."""

import collections
import json
import os
import random

import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

import tok
from helpers.families import GPT2, LLAMA3, O200K, QWEN2, nasty_texts
from helpers.support import SAMPLE, contents, ids_in, jsonl, oracle, run, run_json, stories, write
from tok.vocab.vocabulary import piece_bytes
from twins import bpe as bpe_twin

REGEXES = {"llama3": LLAMA3, "gpt2": GPT2, "qwen": QWEN2, "o200k": O200K}


def words_of(texts, regex=LLAMA3):
    splitter = pre_tokenizers.Split(Regex(regex), "isolated")
    return collections.Counter(word.encode() for text in texts for word, _ in splitter.pre_tokenize_str(text))


@pytest.mark.parametrize("pattern", REGEXES)
def test_from_text_to_the_twins_pieces_and_the_ids_of_tokenizers(pattern):
    rng = random.Random(pattern)
    texts = [*stories(20), *nasty_texts(rng, 40, 60)]
    vocab = tok.learn_vocab(texts, 341, model="bpe", pattern=pattern)
    words = words_of(texts, REGEXES[pattern])
    pieces, merges = bpe_twin.learn(words, 340)
    assert piece_bytes(vocab) == [*pieces, b"<|endoftext|>"]
    written = json.loads(vocab.source)["model"]["merges"]
    assert [(pieces[vocab.ids[left]], pieces[vocab.ids[right]]) for left, right in written] == merges
    assert (vocab.engine, vocab.report.words) == ("native", words.total())

    unseen = [*nasty_texts(rng, 300), "<|endoftext|>", "".join(map(chr, range(0x900)))]
    encoded = vocab.encode(unseen)
    assert encoded == oracle(vocab.source, unseen)
    assert list(map(vocab.decode, encoded)) == unseen


@pytest.mark.parametrize("size", [257, 400, 1500])
def test_the_size_is_exact_and_the_unused_pieces_are_counted(size):
    texts = stories(2000)
    vocab = tok.learn_vocab(texts, size, model="bpe")
    assert (
        len(vocab)
        == len(set(vocab.pieces))
        == Tokenizer.from_str(vocab.source.decode()).get_vocab_size()
        == size
    )
    used = {index for ids in oracle(vocab.source, texts) for index in ids}
    assert vocab.report.unused_pieces == len(set(range(256, size - 1)) - used)
    assert not vocab.report.warnings


@pytest.mark.parametrize("size", [500, 1000])
def test_it_needs_fewer_tokens_than_the_tokenizers_trainer(size):
    train, held = stories(5000), stories(split="validation")
    ours = tok.learn_vocab(train, size, model="bpe")
    theirs = Tokenizer(models.BPE())
    theirs.pre_tokenizer = Tokenizer.from_str(ours.source.decode()).pre_tokenizer
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    theirs.train_from_iterator(
        train, trainers.BpeTrainer(vocab_size=size - 1, initial_alphabet=alphabet, show_progress=False)
    )
    assert sum(map(len, ours.encode(held))) < 0.99 * sum(map(len, theirs.encode_batch(held)))


def test_the_command_gives_the_same_files_for_any_workers_and_shards_with_them():
    for workers in (1, 3):
        done = run(
            *("vocab", SAMPLE / "stories", "--model", "bpe", "--size", 700, "--fraction", 0.5, "-o", workers),
            *("--workers", workers),
            env=os.environ | {"PYTHONHASHSEED": str(workers)},
        )
    assert contents("1") == contents("3")
    assert "bytes per token" in done.stderr and "Never used by the sample" in done.stderr
    texts = [*stories(5), "  two\tspaces\r\n"]
    tok.shard(write("a.jsonl", jsonl(texts)), "1", out="shards")
    assert ids_in("shards") == oracle(contents("1")["tokenizer.json"], texts)
    report = run_json("inspect", "1")
    assert (report["model"], report["engine"]) == ("BPE", "native")
    assert all(piece.startswith(" ") and piece.isascii() for piece in report["longest_pieces"])


def test_special_tokens_come_last_and_no_text_reaches_them():
    plain = tok.learn_vocab(stories(300), 400, model="bpe")
    assert (plain.special_ids, plain.eos_id, plain.pad_id, plain.bos_id, plain.unk_id) == (
        [399],
        399,
        399,
        None,
        None,
    )
    assert {"Ġthe", "he"} < set(plain.pieces)

    names = {"eos": "</s>", "bos": "<s>", "pad": "<pad>", "reserved_tokens": ["he", "Ġthe", "<s>", "中"]}
    vocab = tok.learn_vocab(stories(300), 400, model="bpe", extra_ids=2, **names)
    assert vocab.pieces[-8:] == ["</s>", "<pad>", "<s>", "he", "Ġthe", "中", "<extra_id_1>", "<extra_id_0>"]
    assert (len(set(vocab.pieces)), vocab.special_ids) == (400, list(range(392, 400)))
    text = "he and the <s> 中"
    assert max(vocab.encode(text)) < 392 and vocab.decode(vocab.encode(text)) == text
    theirs = Tokenizer.from_str(vocab.source.decode())
    assert [theirs.token_to_id(piece) for piece in vocab.pieces] == list(range(400))
    assert theirs.encode("a").ids == [vocab.bos_id, ord("a")]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--model bpe --uncased", "keeps letter case"),
        ("--model bpe --max-word-length 100", "any length"),
        ("--pattern gpt2", "use --model bpe"),
    ],
)
def test_a_flag_with_no_meaning_is_refused_with_the_reason(flags, reason):
    assert reason in run("vocab", SAMPLE / "stories", *flags.split(), status=2).stderr
    assert not os.listdir()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"strip_accents": True}, "keeps accents"),
        ({"unk": "<unk>"}, "nothing is unknown"),
        ({"max_alphabet": 50}, "256 bytes"),
        ({"max_word_length": 50}, "any length"),
        ({"pattern": "gpt3"}, "llama3, gpt2, qwen, o200k"),
        ({"model": "unigram"}, "wordpiece, bpe"),
        ({"size": 256}, "257 or more"),
        ({"size": 10**7}, "or less"),
        ({"reserved_tokens": ["é"]}, "one of its bytes"),
        ({"reserved_tokens": ["<a>", "<a>"]}, "given twice"),
    ],
)
def test_impossible_options(options, reason):
    with pytest.raises(tok.UsageError, match=reason):
        tok.learn_vocab(["text"], **{"model": "bpe"} | options)


def test_a_sample_that_cannot_fill_the_size_names_fraction():
    report = tok.learn_vocab(stories(100), 5000, model="bpe", fraction=0.1).report
    assert report.size < report.requested_size
    assert f"only {report.size:,} of the 5,000" in report.warnings[0] and "--fraction" in report.warnings[0]


def test_slices_fields_and_the_curve():
    path = write("a.jsonl", jsonl({"en": text, "up": text.upper()} for text in stories(600)))
    each = tok.learn_vocab(
        path, 400, model="bpe", field=["en", "up"], per_field=True, split="train[:50%]", out="v"
    )
    assert each["en"].source == tok.learn_vocab(stories(300), 400, model="bpe").source
    assert "ĠTHE" in tok.load_vocab("v", field="up").pieces
    held, score = stories(600)[300:], each["en"].report.held_out
    tokens = sum(map(len, oracle(each["en"].source, held)))
    assert (score.in_sample, score.tokens_per_word) == (False, tokens / words_of(held).total())
    assert score.bytes_per_token == len("".join(held).encode()) / tokens

    curve = tok.learn_vocab(path, 600, model="bpe", field="en", curve=True).report.curve
    assert [point.fraction for point in curve] == [0.05, 0.1, 0.2, 0.5, 0.9]
    assert curve[0].tokens_per_word > curve[-1].tokens_per_word


def test_little_memory_drops_the_rarest_words_the_same_way_each_time():
    rng = random.Random(0)
    path = write("a.txt", "\n".join("common " + "".join(rng.choices("abcdé", k=12)) for _ in range(100_000)))
    first, second = (tok.learn_vocab(path, 300, model="bpe", memory="4MB", workers=n) for n in (1, 2))
    assert (first.source, len(first), len(first.encode("common"))) == (second.source, 300, 1)
    assert "dropped the rarest" in first.report.warnings[0]


def test_text_with_no_spaces():
    dna = "".join(random.Random(0).choices("ACGT", k=300_000))
    vocab = tok.learn_vocab([dna, "中文" * 50_000], 600, model="bpe")
    assert len(vocab) == 600 and vocab.report.held_out.bytes_per_token > 6


@pytest.mark.slow
@pytest.mark.parametrize("names", [{}, {"bos": "<s>", "eos": "</s>", "pad": "<pad>", "extra_ids": 2}])
def test_the_folder_loads_in_transformers(names):
    from transformers import AutoTokenizer

    vocab = tok.learn_vocab(stories(500), 800, model="bpe", out="v", **names)
    theirs = AutoTokenizer.from_pretrained("v")
    assert len(theirs) == 800
    assert (theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id) == (
        vocab.bos_id,
        vocab.eos_id,
        vocab.pad_id,
    )
    assert (theirs.unk_token, theirs.cls_token, theirs.sep_token) == (None, None, None)
    start = [vocab.bos_id] if names else []
    for text in [*stories(20), "a  b , do n't\n\t中 😀 12345"]:
        assert dict(theirs(text)).keys() == {"input_ids", "attention_mask"}
        assert theirs(text).input_ids == start + vocab.encode(text)
        assert theirs.decode(vocab.encode(text)) == text
