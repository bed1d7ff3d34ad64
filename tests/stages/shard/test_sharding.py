import collections
import gzip
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.loopback import Handler, serving
from helpers.support import SAMPLE, contents, ids_in, jsonl, oracle, stories, use_blocks_of, write
from tok.base.progress import Reporter
from tok.tokens.shards.reader import ShardReader

TEXTS = stories(600)


@pytest.fixture
def corpus():
    write("c/a.jsonl", jsonl(TEXTS[:300]))
    write("c/b.jsonl.gz", gzip.compress(jsonl(TEXTS[300:590]).encode()))
    for n in range(590, 600):
        write(f"c/small/{n}.txt", f"\n{TEXTS[n]}\n")
    return Path("c")


def test_any_workers_or_place_give_the_same_bytes_which_numpy_opens(corpus, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 700)
    result = tok.shard(corpus, vocab, out="one", workers=1, shard_size=8000)
    shutil.copytree(corpus, "elsewhere/c")
    tok.shard("elsewhere/c", vocab, out="many", workers=5, shard_size=8000)
    assert contents("one") == contents("many")
    expected = oracle(tok.load_vocab(vocab).source, TEXTS)
    assert (result.documents, result.tokens, result.engine, result.shards) == (
        600,
        sum(map(len, expected)),
        "native",
        7,
    )
    found = []
    for shard in json.loads(Path("one/manifest.json").read_text())["shards"]:
        tokens, offsets = (np.load(f"one/{name}", mmap_mode="r") for name, _, _ in shard["files"][:2])
        found += [part.tolist() for part in np.split(tokens, offsets[1:-1])]
    assert found == expected
    shutil.move("one", "moved")
    shutil.rmtree("moved/.tok")
    documents = tok.open("moved")
    assert [documents.locate(n) for n in (0, 299, 589, -1)] == [
        ("a.jsonl", 1),
        ("a.jsonl", 300),
        ("b.jsonl.gz", 290),
        ("small/599.txt", 2),
    ]
    assert documents.vocab.encode(TEXTS[7]) == documents[7].tolist()
    with pytest.raises(IndexError):
        documents[600]


def test_a_stream_is_cut_at_the_first_record_past_the_size(vocab):
    tok.shard(write("a.gz", gzip.compress(b"123456789\n" * 25)), vocab, out="shards", shard_size=95)
    assert [shard.documents for shard in ShardReader("shards").manifest.shards] == [10, 10, 5]


@pytest.mark.parametrize("tick", [-1, 60], ids=["by hint", "by content"])
def test_a_rerun_does_nothing_and_added_files_reuse_the_rest(corpus, vocab, tick, monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", tick)
    tok.shard(corpus, vocab, out="shards", shard_size=8000)
    assert tok.shard(corpus, vocab, out="shards", shard_size=8000).shards_reused == 7
    shutil.rmtree("shards/.tok")
    (corpus / "a.jsonl").touch()
    assert tok.shard(corpus, vocab, out="shards", shard_size=8000).shards_reused == 7
    write("c/small/700.txt", "one more")
    write("c/0.txt", "and one in front")
    assert tok.shard(corpus, vocab, out="shards", shard_size=8000).shards_reused == 6
    tok.shard(corpus, vocab, out="fresh", shard_size=8000)
    assert contents("shards") == contents("fresh")


@pytest.mark.parametrize("tick", [-1, 60], ids=["by hint", "by content"])
def test_a_change_at_the_same_size_and_time_is_noticed(corpus, vocab, tick, monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", tick)
    tok.shard(corpus, vocab, out="shards", shard_size=8000)
    before, path = contents("shards"), corpus / "a.jsonl"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"the", b"ten", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(tok.TokError, match=r"(?s)a\.jsonl has changed.*force=True"):
        tok.shard(corpus, vocab, out="shards", shard_size=8000)
    assert contents("shards") == before
    assert tok.shard(corpus, vocab, out="shards", shard_size=8000, force=True).shards_reused == 6
    tok.shard(corpus, vocab, out="fresh", shard_size=8000)
    assert contents("shards") == contents("fresh")


@pytest.mark.parametrize(
    "change", [{"fraction": 0.5}, {"eos": "[MASK]"}, {"shard_size": 999}, {"corpus": "c/a.jsonl"}]
)
def test_another_recipe_needs_force(corpus, vocab, change):
    arguments = {"corpus": corpus, "vocab": vocab, "out": "shards"}
    tok.shard(**arguments)
    opened, pickled = tok.open("shards"), pickle.dumps(tok.open("shards"))
    assert len(pickled) < 500
    assert len(pickle.loads(pickled)) == 600
    with pytest.raises(tok.TokError, match="force=True"):
        tok.shard(**arguments | change)
    tok.shard(**arguments | change, force=True)
    tok.shard(**arguments | change | {"out": "fresh"})
    assert contents("shards") == contents("fresh")
    for use in (lambda: pickle.loads(pickled), lambda: opened.vocab):
        with pytest.raises(tok.TokError, match="rebuilt"):
            use()


def test_a_pipe_is_always_read_again(vocab):
    assert [tok.shard(iter(TEXTS), vocab, out="shards").shards_reused for _ in range(2)] == [0, 0]
    before = contents("shards")
    with pytest.raises(tok.TokError, match="force=True"):
        tok.shard(iter(TEXTS[1:]), vocab, out="shards")
    assert contents("shards") == before


def test_a_file_that_changes_while_it_is_read(corpus, vocab):
    def grow(event):
        if event.done:
            write("c/a.jsonl", jsonl([*TEXTS[:300], "late"]))

    with pytest.raises(tok.TokError, match=r"a\.jsonl changed while"):
        tok.shard(corpus, vocab, out="shards", progress=grow, workers=1)
    assert not Path("shards/manifest.json").exists()
    assert tok.shard(corpus, vocab, out="shards").documents == 601


class EmptySite(Handler):
    def do_GET(self):
        self.answer(404, {})


def test_a_folder_that_tok_did_not_make_is_never_touched(vocab):
    write("mine/manifest.json", "precious")
    with pytest.raises(tok.TokError, match="tok did not make it"):
        tok.shard(TEXTS, vocab, out="mine", force=True)
    assert os.listdir("mine") == ["manifest.json"]
    with pytest.raises(tok.TokError, match="another kind of output"):
        tok.shard(TEXTS, vocab, out=vocab, force=True)
    with serving(EmptySite) as server, pytest.raises(tok.UsageError, match="can only be read"):
        tok.shard(TEXTS, vocab, out=f"{server.url}/shards")


@pytest.mark.parametrize("content", ["", "\n \n", '{"text": ""}\n'])
def test_an_empty_corpus(vocab, content):
    for stage in (
        lambda path: tok.shard(path, vocab, out="out"),
        lambda path: tok.learn_vocab(path, out="out"),
    ):
        with pytest.raises(tok.TokError, match="the corpus is empty"):
            stage(write("a.jsonl", content))
        assert not Path("out/manifest.json").exists()


def test_each_split_gets_a_folder_which_pack_follows(vocab):
    result = tok.shard(SAMPLE / "stories", vocab, out="shards", fraction=0.1)
    assert result.splits["validation"].documents == len(tok.open("shards-validation")) > 20
    assert tok.pack("shards", 64, out="packed").splits["validation"].rows == len(
        tok.Dataset("packed-validation")
    )
    with pytest.raises(tok.UsageError, match="mixed into it"):
        tok.pack(["shards", "shards-validation"], out="both")
    assert (
        tok.shard(
            SAMPLE / "stories", vocab, out="shards-validation", split="validation", force=True
        ).documents
        == 500
    )
    again = tok.pack("shards", 64, out="other")
    assert (again.splits, "rebuilt on its own" in again.warnings[0]) == ({}, True)


def test_a_holdout_keeps_duplicates_together_and_stays_when_files_are_added(vocab):
    write("c/a.jsonl", jsonl(TEXTS[:400] * 2))
    result = tok.shard("c", vocab, out="shards", holdout=0.2)
    train, held = ({tuple(ids) for ids in ids_in(name)} for name in ("shards", "shards-validation"))
    assert not train & held
    assert result.documents + result.splits["validation"].documents == 800
    assert 55 < len(held) < 105
    assert (
        tok.open("shards-validation").vocab.encode(TEXTS[tok.open("shards-validation").locate(3)[1] - 1])
        == ids_in("shards-validation")[3]
    )
    write("c/0.jsonl", jsonl(TEXTS[400:]))
    tok.shard("c", vocab, out="shards", holdout=0.2)
    assert held < {tuple(ids) for ids in ids_in("shards-validation")}
    with pytest.raises(tok.UsageError, match="has one already"):
        tok.shard(SAMPLE / "stories", vocab, out="other", holdout=0.1)


def test_fields_with_a_vocabulary_each(built):
    for language in ("en", "es"):
        lines = (SAMPLE / f"translation/train.{language}").read_text().splitlines()
        assert ids_in(built / "pairs", language) == tok.load_vocab(built / "pair-vocab" / language).encode(
            lines
        )
        assert tok.open(built / "pairs", language).locate(1234) == (f"train.{language}", 1235)
    with pytest.raises(tok.UsageError, match="'en', 'es'"):
        tok.open(built / "pairs")[0]


def test_the_wrong_vocabulary_gets_a_warning(vocab):
    assert "right vocabulary" in tok.shard(["Это другой язык"], vocab, out="shards").warnings[0]


def test_skipped_records_are_not_reused_by_a_run_that_must_stop(vocab):
    path = write("a.jsonl", jsonl(TEXTS) + "{oops\n")
    tok.shard(path, vocab, out="shards", on_error="skip")
    assert "a.jsonl:601: invalid JSON" in tok.shard(path, vocab, out="shards", on_error="skip").warnings[0]
    with pytest.raises(tok.TokError, match=":601:"):
        tok.shard(path, vocab, out="shards")


def test_parts_in_any_order_twice_and_with_another_count(corpus, vocab):
    from tok.reports.inspection.folders import inspect

    for stage, source, options in (
        (tok.shard, corpus, {"vocab": vocab, "shard_size": 8000, "holdout": 0.1}),
        (tok.pack, "shard", {"file_size": 4000}),
    ):
        name = stage.__name__
        stage(source, out=f"whole-{name}", **options)
        assert stage(source, out=name, part="2/3", **options).jobs_missing
        missing = stage(source, out=name, part=(2, 3), **options).jobs_missing
        report = inspect(Path(name), Reporter())
        assert (report["kind"], report["missing"][0]["job"]) == ("unfinished", 0)
        assert 0 < stage(source, out=name, part="1/2", **options).jobs_missing < missing
        assert stage(source, out=name, part="0/2", **options).jobs_missing == 0
        assert contents(name) == contents(f"whole-{name}")
        assert contents(f"{name}-validation") == contents(f"whole-{name}-validation")
    for options in ({"fraction": 0.5}, {"split": "train[:5]"}):
        with pytest.raises(tok.UsageError, match="every part would count"):
            tok.shard(corpus, vocab, out="x", part="0/2", **options)


def test_a_holdout_goes_by_the_folded_words(vocab):
    texts = [f"{number} {text}" for number, text in enumerate(TEXTS[:200])]
    forms = [texts, [f"{text}\n" for text in texts], [text.upper().replace(" ", " -\t") for text in texts]]
    tok.shard([text for form in forms for text in form], vocab, out="shards", holdout=0.3)
    held = tok.open("shards-validation")
    times = collections.Counter((held.locate(index)[1] - 1) % 200 for index in range(len(held)))
    assert set(times.values()) == {3} and 35 < len(times) < 85
