"""What release 3094b42 left in users' hands goes on exactly. fixtures/state_1/make.py wrote it."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

import tok
from fixtures.state_1 import make
from helpers.support import ROOT, contents, ids_in, oracle

FIXTURE = ROOT / "tests" / "fixtures" / "state_1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


def english():
    return [json.loads(line)["en"] for line in Path("corpus.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", make.LOADERS)
def test_a_state_from_mid_epoch_resumes_with_the_same_batches(name):
    saved = EXPECTED["loaders"][name]
    loader = make.make_loader(name)
    loader.load_state_dict(saved["state"])
    renamed = {"task": None, "data": None}
    assert loader.state_dict() | renamed == saved["state"] | renamed
    assert make.digest(loader.next_batch() for _ in range(make.BATCHES)) == saved["following"]


@pytest.mark.parametrize("name", ["translation", "span-corruption"])
def test_a_state_keeps_its_plain_frames_in_a_loader_that_has_the_tokenizer_s(name):
    def resumed(state):
        task = dataclasses.replace(make.make_task(name), add_special_tokens=True, decoder_start=0)
        loader = tok.Loader("shards", 4, task=task, seed=5, shuffle_buffer=16)
        with pytest.warns(tok.TokWarning, match="saved without the special tokens"):
            loader.load_state_dict(state)
        return loader

    saved = EXPECTED["loaders"][name]
    loader = resumed(resumed(saved["state"]).state_dict())
    assert make.digest(loader.next_batch() for _ in range(make.BATCHES)) == saved["following"]


@pytest.mark.parametrize(
    ("vocab", "out", "options"),
    [
        ("vocab", "shards", {"field": ["en", "es"], "keep": "label"}),
        ("bpe", "bpe-shards", {"field": "en"}),
    ],
)
def test_sharding_again_finds_nothing_to_do(vocab, out, options):
    written = Path(out, "manifest.json").stat().st_mtime_ns
    result = tok.shard("corpus.jsonl", vocab, out=out, **options)
    assert result.shards_reused == result.shards == 1
    assert contents(out) == contents(FIXTURE / out)
    assert Path(out, "manifest.json").stat().st_mtime_ns == written


def test_shards_with_other_roles_need_force_but_mix_with_new_ones():
    with pytest.raises(tok.TokError, match=r"(?s)other special tokens.*force=True"):
        tok.shard("corpus.jsonl", "bpe-with-bos", out="bpe-with-bos-shards", field="en")
    assert contents("bpe-with-bos-shards") == contents(FIXTURE / "bpe-with-bos-shards")
    tok.shard("corpus.jsonl", "bpe-with-bos", out="new", field="en")
    assert tok.pack(["bpe-with-bos-shards", "new"], 16, out="both").warnings == []
    mixed = tok.Dataset({"bpe-with-bos-shards": 1, "new": 1}, tok.Documents(16))
    assert len(mixed) == 2 * len(english())


@pytest.mark.parametrize(
    ("shards", "out", "options"),
    [
        ("shards", "packed", {"field": "en"}),
        ("shards", "concat", {"field": "en", "strategy": "concat"}),
        ("bpe-shards", "bpe-packed", {}),
    ],
)
def test_packing_again_finds_nothing_to_do(shards, out, options):
    result = tok.pack(shards, 16, out=out, **options)
    assert result.files_reused == result.files == 1
    assert contents(out) == contents(FIXTURE / out)


@pytest.mark.parametrize("vocab", ["vocab", "bpe"])
def test_an_unfinished_run_can_be_finished(vocab):
    out = f"{vocab}-unfinished"
    result = tok.shard("corpus.jsonl", vocab, field="en", shard_size=2000, out=out)
    assert result.shards == len(EXPECTED["finished"][vocab])
    shards = json.loads(Path(out, "manifest.json").read_text())["shards"]
    assert [shard["files"] for shard in shards] == EXPECTED["finished"][vocab]
    assert ids_in(out) == oracle(tok.load_vocab(vocab).source, english())


def test_unigram_shards_open_but_are_not_reused_since_text_became_their_end_token():
    end = tok.load_vocab("unigram").eos_id
    assert end in ids_in("unigram-shards")[7]
    with pytest.raises(tok.TokError, match="text that spells a special token") as refusal:
        tok.shard("corpus.jsonl", "unigram", out="unigram-shards", field="en")
    assert "force=True" in refusal.value.advice
    again = tok.shard("corpus.jsonl", "unigram", out="unigram-shards", field="en", force=True)
    assert again.shards_reused == 0
    assert end not in ids_in("unigram-shards")[7]
