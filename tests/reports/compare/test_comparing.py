"""`tok compare`, against the same figures worked out with `tokenizers`."""

import gzip
import random
import shutil
import statistics
from dataclasses import asdict
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import tok
from helpers.support import jsonl, oracle, read, run, run_json, stories, use_blocks_of, write
from helpers.terminal import on_a_terminal

ODD = ["def  f(x):\n\treturn 'λ'", "the", "中文"]


@pytest.fixture
def bpe():
    """One that looks as if it were published."""
    write("bpe/tokenizer.json", tok.learn_vocab(stories(200), 500, model="bpe").source)
    return "bpe"


def test_every_figure(bpe, vocab):
    texts = [*stories(60, "validation"), *ODD]
    result = tok.compare([bpe, vocab], write("a.jsonl", jsonl(texts)))
    for fit, name in zip(result.results, (bpe, vocab), strict=True):
        source = Path(name, "tokenizer.json").read_bytes()
        theirs, encoded = Tokenizer.from_str(source.decode()), oracle(source, texts)
        ids = [index for document in encoded for index in document]
        pieces = list(map(theirs.id_to_token, ids))
        singles = [p for p in pieces if len(p if name == bpe else p.removeprefix("##").encode()) == 1]
        size, words = len("".join(texts).encode()), len(" ".join(texts).split())
        assert asdict(fit) == {
            "vocab": name,
            "corpus": "a.jsonl",
            "field": "text",
            "value": None,
            "size": theirs.get_vocab_size(),
            "documents": 63,
            "bytes": size,
            "words": words,
            "tokens": len(ids),
            "bytes_per_token": size / len(ids),
            "tokens_per_word": len(ids) / words,
            "unknown_rate": pieces.count("[UNK]") / len(ids),
            "single_byte_rate": len(singles) / len(ids),
            "pieces_used": len(set(ids)) / theirs.get_vocab_size(),
            "lossless": sum(theirs.decode(i, False) == t for i, t in zip(encoded, texts, strict=True)) / 63,
            "estimated_tokens": len(ids),
            "estimated_tokens_error": 0,
            "in_sample": False,
        }
    ours, wordpiece = result.results
    assert (ours.lossless, ours.unknown_rate) == (1, 0)
    assert 0 < wordpiece.lossless < 1 and wordpiece.unknown_rate > 0
    assert not result.warnings


def test_a_fraction_is_that_of_tok_cat_and_estimates_the_whole(bpe, monkeypatch):
    use_blocks_of(monkeypatch, 20_000)
    path = write("a.jsonl", jsonl(stories(3000)))
    (whole,) = tok.compare(bpe, path).results
    (sample,) = tok.compare(bpe, path, fraction=0.1, seed=5, workers=3).results
    assert sample.tokens == sum(map(len, tok.load_vocab(bpe).encode(read(path, fraction=0.1, seed=5))))
    assert sample.estimated_tokens == pytest.approx(whole.tokens, rel=0.1)
    assert tok.compare(bpe, path, split="train[:10]").results[0].documents == 10


def test_the_samples_of_all_are_left_out_even_from_a_part_of_their_corpus(bpe, monkeypatch):
    use_blocks_of(monkeypatch, 5000)
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 30_000)
    texts = [f"{number} {text}" for number, text in enumerate(stories(900))]
    write("prose/a.jsonl", jsonl(texts[:400]))
    write("code/b.jsonl.gz", gzip.compress(jsonl(texts[400:500]).encode()))
    write("code/c.jsonl", jsonl(texts[500:]))
    both = [Path("prose"), Path("code")]
    tok.learn_vocab(both, 400, model="bpe", fraction=0.3, out="one")
    tok.learn_vocab("code/c.jsonl", 300, split="train[:25%]", out="two")
    seen = {*read(*both, fraction=0.3), *texts[500:600]}

    result = tok.compare([bpe, "one", "two/tokenizer.json"], ["prose", "code"])
    for fit in result.results:
        unseen = [text for text in read(fit.corpus) if text not in seen]
        assert (fit.documents, fit.in_sample) == (len(unseen), False)
        assert fit.tokens == sum(map(len, tok.load_vocab(fit.vocab).encode(unseen)))
    assert len(result.results) == 6 and not result.warnings

    (fit,) = tok.compare("one", both[0], fraction=0.3).results  # the very sample, if it kept that seed
    assert (fit.in_sample, 50 < fit.documents < 120) == (False, True)


def test_it_says_when_it_could_not_avoid_the_sample():
    write("corpus/train.txt", "\n".join(stories(100)))
    write("corpus/validation.txt", "\n".join(stories(7, "validation")))
    tok.learn_vocab("corpus", 300, out="v").save("saved")
    tok.shard("corpus", "v", out="shards")

    def outcome(vocab="v", corpus="corpus", **options):
        result = tok.compare(vocab, corpus, **options)
        return result.results[0].documents, result.results[0].in_sample, "".join(result.warnings)

    assert outcome() == (7, False, "")
    for documents, in_sample, reason, found in (
        (100, True, "all of them", outcome(split="train")),
        (2, True, "other options", outcome(docs="file")),
        (2, False, "", outcome(corpus=[ODD[:2]])),
        (107, None, "cannot tell", outcome(tok.learn_vocab("corpus", 300))),
        (107, None, "cannot tell", outcome("saved")),
        (107, None, "cannot tell", outcome("shards")),
        (107, None, "cannot tell", outcome(tok.open("shards").vocab)),
    ):
        assert found[:2] == (documents, in_sample) and reason in found[2]

    tok.learn_vocab("corpus", 300, split="train[:50]", out="v")
    assert outcome(split="train[:10]")[:2] == (10, True)
    shutil.rmtree("v/.tok")
    assert "does not note its sample" in outcome()[2]


@pytest.mark.parametrize("piped", [False, True])
def test_a_sample_is_known_by_its_content_in_any_file_or_pipe(piped):
    texts = [f"{number} {text}" for number, text in enumerate(stories(400))]
    write("corpus.jsonl", jsonl(texts))
    run("vocab", "-", "--size", 300, "--fraction", 0.25, "-o", "v", input=jsonl(texts))
    sample = read("corpus.jsonl", fraction=0.25)

    def outcome(documents):
        path = write("other.txt", "\n".join(documents))
        (fit,) = run_json("compare", "v", "--on", "-" if piped else path, input=path.read_text())["results"]
        return fit["documents"], fit["in_sample"]

    assert outcome(sample) == (len(sample), True)
    assert outcome(texts[::-1]) == (400 - len(sample), False)


def test_of_a_large_sample_only_what_can_be_looked_up_is_measured(monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.sampled.MOST_HASHES", 100)
    use_blocks_of(monkeypatch, 5000)
    texts = [f"{number} {text}" for number, text in enumerate(stories(2000))]
    tok.learn_vocab(texts[:1000], 300, out="v")
    mixed, seen, unseen, few = (
        fit for fit in tok.compare("v", [texts, texts[:1000], texts[1000:], texts[-9:]]).results
    )
    assert (mixed.in_sample, 60 < mixed.documents < 150) == (False, True)
    assert (seen.in_sample, unseen.in_sample, unseen.documents, few.in_sample) == (True, False, 1000, None)


def test_the_error_of_the_estimate_holds_the_truth_19_times_in_20(bpe):
    generator = random.Random(0)
    records = [
        {
            "text": " ".join([text] * int(generator.lognormvariate(1, 1.5) + 1)),
            "score": generator.randrange(10),
        }
        for text in stories(3000)
    ]
    path, vocab = write("a.jsonl", jsonl(records)), tok.load_vocab(bpe)
    truth = sum(len(vocab.encode(record["text"])) for record in records if record["score"] == 0)
    fits = [tok.compare(vocab, path, where="score == 0", fraction=0.1, seed=n).results[0] for n in range(60)]
    assert sum(abs(fit.estimated_tokens - truth) <= fit.estimated_tokens_error for fit in fits) >= 54
    assert statistics.median(fit.estimated_tokens_error for fit in fits) < 0.2 * truth
    (whole,), (start,) = (
        tok.compare(vocab, path, where="score == 0", split=s).results for s in ("all", "train[:900]")
    )
    assert (whole.estimated_tokens, whole.estimated_tokens_error, start.estimated_tokens_error) == (
        truth,
        0,
        None,
    )
    assert "±" in run("compare", bpe, "--on", path, "--fraction", 0.1).stdout


def test_each_field_has_its_rows_and_its_own_vocabulary():
    path = write("a.jsonl", jsonl([{"en": "the dog", "es": "el perro grande"}] * 3))
    tok.learn_vocab(path, 300, model="bpe", field=["en", "es"], per_field=True, out="v")
    fits = tok.compare({"mine": "v"}, {"pairs": path}, field=["en", "es"]).results
    assert [(f.vocab, f.corpus, f.field, f.tokens) for f in fits] == [
        ("mine", "pairs", "en", 6),
        ("mine", "pairs", "es", 9),
    ]


def test_bad_records_and_bad_arguments(bpe):
    path = write("a.jsonl", jsonl(["a", "b"]) + "{broken\n")
    with pytest.raises(tok.TokError, match=r"a\.jsonl:3"):
        tok.compare(bpe, path)
    result = tok.compare(bpe, path, on_error="skip")
    assert (result.results[0].estimated_tokens, "skipped 1" in result.warnings[0]) == (2, True)
    with pytest.raises(tok.TokError, match="chose none"):
        tok.compare(bpe, path, fraction=1e-9)
    for arguments, options in (((bpe,), {}), (([], path), {}), ((bpe, path), {"text": "a"})):
        with pytest.raises(tok.UsageError):
            tok.compare(*arguments, **options)


def test_the_table_marks_the_best_and_a_pipe_is_read_once_for_all(bpe, vocab):
    shutil.copytree(vocab, "[bold]")
    text = "\n".join(stories(20, "validation"))
    write("a.txt", text)
    rows = run_json("compare", bpe, "[bold]", "--on", "a.txt", "--on", "-", input=text)["results"]
    assert [(row["vocab"], row["corpus"]) for row in rows] == [
        (v, c) for c in ("a.txt", "-") for v in (bpe, "[bold]")
    ]
    assert [row["tokens"] for row in rows[:2]] == [row["tokens"] for row in rows[2:]]

    lines = [line.split() for line in run("compare", bpe, "[bold]", "--on", "a.txt").stdout.splitlines()]
    cells = {line[0]: line[1:] for line in lines if line}
    best, worst = sorted(rows[:2], key=lambda row: row["tokens"])
    assert cells[best["vocab"]][1] == f"{best['bytes_per_token']:.3f}*"
    assert cells[worst["vocab"]][-1] == f"{worst['tokens']:,}"
    assert (cells[bpe][-2], cells["[bold]"][-2]) == ("100.0%*", "0.0%")


def test_one_text_in_pieces(bpe, vocab):
    text = "The é\n\x1b[b]"
    ours, wordpiece = run_json("compare", bpe, vocab, "--text", text)["results"]
    assert ours["ids"] == oracle(Path(bpe, "tokenizer.json").read_bytes(), [text])[0]
    assert (ours["lossless"], wordpiece["lossless"]) == (True, False)
    assert (
        run("compare", bpe, "--text", text).stdout == "bpe: 9 tokens\n  The│ │\\xc3│\\xa9│\\n│\\x1b│[│b│]\n"
    )

    _, pieces = on_a_terminal(80, "compare", bpe, "--text", "The the", color=True)
    assert "\x1b[48;5;153mThe\x1b[0m" in pieces
