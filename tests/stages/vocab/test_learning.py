import gzip
import json
import os
import random

import numpy as np
import pytest

import tok
from helpers.support import SAMPLE, contents, jsonl, oracle, read, run, stories, use_blocks_of, write

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def test_the_size_is_exact_and_nothing_read_is_unknown():
    texts = [*stories(2000), "Ünïcödé 中文 ж"]
    for size in (120, 300, 1000):
        vocab = tok.learn_vocab(texts, size)
        assert len(vocab) == len(set(vocab.pieces)) == size
        assert not any(vocab.unk_id in ids for ids in vocab.encode(texts))
    assert vocab.report.held_out.in_sample
    assert not os.listdir()


def test_it_splits_less_than_the_tokenizers_trainer():
    from tokenizers import BertWordPieceTokenizer

    train, held = stories(5000), stories(split="validation")
    theirs = BertWordPieceTokenizer()
    theirs.train_from_iterator(train, vocab_size=400, show_progress=False)
    count = sum(len(encoding) for encoding in theirs.encode_batch(held, add_special_tokens=False))
    assert sum(map(len, tok.learn_vocab(train, 400).encode(held))) < 0.95 * count


def test_the_files_are_the_same_for_any_workers_and_hash_seed():
    for workers in (1, 3):
        run(
            "vocab",
            SAMPLE / "stories",
            "--size",
            700,
            "--workers",
            workers,
            "-o",
            workers,
            env=os.environ | {"PYTHONHASHSEED": str(workers)},
        )
    assert contents("1") == contents("3")


def test_the_order_of_ids():
    vocab = tok.learn_vocab(stories(300), 200, reserved_tokens=["[X]", "the"], extra_ids=3, eos="</s>")
    assert vocab.pieces[:7] == ["[PAD]", "[UNK]", "[CLS]", "</s>", "[MASK]", "[X]", "the"]
    assert vocab.pieces[-3:] == ["<extra_id_2>", "<extra_id_1>", "<extra_id_0>"]
    assert (len(set(vocab.pieces)), vocab.eos_id, vocab.sentinel_ids, vocab.encode("the")) == (
        200,
        3,
        [199, 198, 197],
        [6],
    )


@pytest.mark.parametrize("model", ["wordpiece", "bpe"])
def test_reserved_tokens_may_come_from_an_iterator(model):
    vocab = tok.learn_vocab(stories(30), 300, model=model, reserved_tokens=iter(["<a>", "<b>"]))
    assert {"<a>", "<b>"} <= {vocab.pieces[index] for index in vocab.special_ids}


def test_a_reserved_list_with_the_unknown_token_is_the_whole_prefix():
    vocab = tok.learn_vocab(stories(300), 200, reserved_tokens=["[PAD]", "[UNK]", "[START]", "[END]"])
    assert (vocab.pad_id, vocab.unk_id, vocab.bos_id, vocab.eos_id, vocab.mask_id) == (0, 1, 2, 3, None)
    assert "[CLS]" not in vocab.pieces


@pytest.mark.parametrize(
    "options",
    [
        {"size": 5},
        {"reserved_tokens": ["[X]", "[X]"]},
        {"reserved_tokens": ["a\nb"]},
        {"fraction": 0},
        {"memory": "lots"},
    ],
)
def test_impossible_settings(options):
    with pytest.raises(tok.UsageError):
        tok.learn_vocab(["text"], **options)


def test_a_corpus_that_cannot_fill_the_size():
    report = tok.learn_vocab(["a few words"], 1000).report
    assert report.size < report.requested_size
    assert not report.warnings


def test_an_alphabet_larger_than_the_size_keeps_the_commonest():
    text = "".join(chr(0x4E00 + n) * (100 - n) for n in range(100))
    vocab = tok.learn_vocab([text], 25)
    assert vocab.pieces == [*SPECIAL, *(chr(0x4E00 + n) for n in range(20))]
    assert vocab.report.coverage == pytest.approx(sum(range(81, 101)) / 5050)
    assert "cover 35.84%" in vocab.report.warnings[0]
    assert vocab.report.held_out.unknown_characters[:2] == [chr(0x4E14), chr(0x4E15)]
    assert tok.learn_vocab([text], 500, max_alphabet=7).report.alphabet == 7


def test_case_accents_counts_and_lengths():
    texts = ["Ação não é Ação"] * 5 + ["unique", "x" * 30]
    plain = tok.learn_vocab([*texts, "कुत्ता bạn bàn bán"], 100)
    assert {"ação", "कुत्ता", "bạn", "bàn", "bán"} <= set(plain.pieces) and not plain.report.warnings
    assert [plain.encode("Bạn कुत्ता")] == oracle(plain.source, ["Bạn कुत्ता"])
    assert "acao" in tok.learn_vocab(texts, 100, strip_accents=True).pieces
    assert "Ação" in tok.learn_vocab(texts, 100, cased=True).pieces
    limited = tok.learn_vocab(texts, 100, min_count=2, max_word_length=20)
    assert len(limited.encode("unique")) == 6
    assert limited.encode("a" * 21) == [limited.unk_id]
    assert limited.report.words_too_long == 1


def test_text_with_no_spaces():
    dna = "".join(random.Random(0).choices("ACGT", k=2_000_000))
    vocab = tok.learn_vocab(
        [dna * 10, *(dna[at : at + 100] for at in range(0, 200_000, 100)), "中文" * 100_000], 500
    )
    assert (len(vocab), vocab.report.words_too_long) == (500, 1)


def test_little_memory_drops_the_rarest_words_the_same_way_each_time():
    path = write("a.txt", "\n".join(f"common word{n}é" for n in range(150_000)))
    first, second = (
        tok.learn_vocab(path, 300, memory="4MB", workers=workers, cased=True) for workers in (1, 2)
    )
    assert first.source == second.source
    assert "dropped the rarest" in first.report.warnings[0]
    assert len(first.encode("common")) == 1
    assert first.report.held_out.unknown_rate == 0


def test_iterables_of_every_kind():
    texts = stories(60)
    expected = tok.learn_vocab(write("a.txt", "\n".join(texts)), 150).source
    as_bytes = np.array([text.encode() for text in texts], object)
    for corpus in (
        texts,
        iter(texts),
        as_bytes.reshape(6, 10),
        [as_bytes[:7], texts[7:]],
        [{"text": t} for t in texts],
        np.array(texts),
    ):
        assert tok.learn_vocab(corpus, 150).source == expected
    assert tok.learn_vocab(texts, 150, split="train[:10%]").report.documents == 6
    with pytest.raises(tok.TokError, match="<texts>:2: the record is null"):
        tok.learn_vocab(["a", None])
    assert "name files" in tok.learn_vocab(["a.txt"], 50).report.warnings[0]


def test_one_vocabulary_for_two_fields_or_one_for_each():
    path = write("a.jsonl", jsonl([{"en": "dog", "e/s": "perro"}] * 3))
    assert {"dog", "perro"} < set(tok.learn_vocab(path, 50, field=["en", "e/s"]).pieces)
    each = tok.learn_vocab(path, 50, field=["en", "e/s"], per_field=True, out="v")
    assert each["en"].source == tok.learn_vocab(path, 50, field="en").source
    assert tok.load_vocab("v", field="e/s").pieces == each["e/s"].pieces != each["en"].pieces
    with pytest.raises(tok.UsageError, match="'en', 'e/s'"):
        tok.load_vocab("v")


def test_the_report_scores_what_was_left_out():
    texts = stories(1000)
    vocab = tok.learn_vocab([*texts, "λ λ", "λ ж"], 300, split="train[:500]")
    held = [*texts[500:], "λ λ", "λ ж"]
    from tokenizers.pre_tokenizers import BertPreTokenizer

    ids = [i for encoded in oracle(vocab.source, held) for i in encoded]
    score = vocab.report.held_out
    assert score.tokens_per_word == len(ids) / sum(
        len(BertPreTokenizer().pre_tokenize_str(text)) for text in held
    )
    assert (score.unknown_rate, score.unknown_characters) == (4 / len(ids), ["λ", "ж"])
    assert (score.documents, score.in_sample, vocab.report.warnings) == (502, False, [])
    assert tok.learn_vocab(SAMPLE / "stories", 300).report.held_out.documents == 500  # the validation split


def test_a_head_slice_of_a_sorted_corpus_is_flagged():
    records = sorted(
        map(json.loads, (SAMPLE / "stories/train.jsonl").read_text().splitlines()), key=lambda r: r["topic"]
    )
    path = write("sorted.jsonl", jsonl(records))
    assert "unlike the rest" in tok.learn_vocab(path, 500, split="train[:5%]").report.warnings[0]
    assert not tok.learn_vocab(path, 500, fraction=0.05).report.warnings


def test_the_curve_names_the_smallest_fraction_that_is_enough():
    done = run("vocab", SAMPLE / "stories/train.jsonl", "--size", 500, "--curve", "--json")
    report = json.loads(done.stdout)
    scores = {point["fraction"]: point["tokens_per_word"] for point in report["curve"]}
    assert list(scores) == [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.9]
    assert (
        report["enough_fraction"]
        == min(f for f, s in scores.items() if s <= 1.01 * min(scores.values()))
        > 0.002
    )
    assert "█" in done.stderr


def test_a_sample_of_many_jobs_takes_one_pass_and_is_the_sample_of_tok_cat(monkeypatch):
    use_blocks_of(monkeypatch, 3000)
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 20_000)
    texts = stories(1200)
    write("corpus/train-0.jsonl", jsonl(texts[:700]))
    write("corpus/train-1.jsonl.gz", gzip.compress(jsonl(texts[700:900]).encode()))
    write("corpus/test.jsonl", jsonl(texts[900:]))
    events = []
    vocab = tok.learn_vocab(
        "corpus", 300, split="all", fraction=0.2, seed=3, workers=3, progress=events.append
    )
    sample = read("corpus", fraction=0.2, seed=3, workers=1)
    assert (vocab.source, vocab.report.documents) == (tok.learn_vocab(sample, 300).source, len(sample))
    assert {event.text for event in events if event.kind == "progress"} == {"counting words", "learning"}


def test_force_replaces_a_folder_of_the_other_kind():
    path = write("a.jsonl", jsonl([{"en": "the dog", "es": "el perro"}]))

    def learn(out="v", **options):
        return tok.learn_vocab(path, 100, field=["en", "es"], out=out, **options)

    for per_field in (False, True):
        learn(f"only-{per_field}", per_field=per_field)
    learn()
    for per_field in (True, False):
        tok.shard(path, "v", out="shards", field=["en", "es"], force=True)
        with pytest.raises(tok.TokError, match=r"(?s)per_field.*force=True"):
            learn(per_field=per_field)
        learn(per_field=per_field, force=True)
        assert contents("v") == contents(f"only-{per_field}")
        assert sorted(os.listdir("v")) == sorted(os.listdir(f"only-{per_field}"))
        assert "another vocabulary" in run("inspect", "shards").stderr

    learn(per_field=True, force=True)
    edited = write("v/es/vocab.txt", "my own\n")
    with pytest.raises(tok.TokError, match="tok did not write it"):
        learn(force=True)
    assert edited.exists() and tok.load_vocab("v", field="en")
