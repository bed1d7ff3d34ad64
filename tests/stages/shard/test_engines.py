"""Which engine made a folder matters only where its ids may differ."""

import shutil

import msgspec
import pytest

import tok
from helpers.support import contents, jsonl, stories, write
from tok.vocab.stored import StoredVocab


@pytest.fixture
def shard(vocab, monkeypatch):
    """tok.shard, as a tok that has this engine for the vocabulary would store and key it."""
    write("a.jsonl", jsonl(stories(200)))
    real = StoredVocab.of

    def run(engine, out="shards", **options):
        with monkeypatch.context() as patch:
            patch.setattr(StoredVocab, "of", lambda v: msgspec.structs.replace(real(v), engine=engine))
            return tok.shard("a.jsonl", vocab, out=out, shard_size=4000, **options)

    return run


@pytest.mark.parametrize("engines", [("native", "tokenizers 0"), ("tokenizers 0", "native")])
def test_a_finished_folder_stays_as_it_is(shard, engines):
    before, now = engines
    shard(before, holdout=0.1)
    kept = contents("shards"), contents("shards-validation")
    assert before.encode() in kept[0]["manifest.json"]
    result = shard(now, holdout=0.1)
    assert result.shards_reused == result.shards
    assert (contents("shards"), contents("shards-validation")) == kept


def test_a_held_out_split_stays_as_it_is_when_the_main_folder_is_made_again(shard):
    shard("tokenizers 0", holdout=0.1)
    kept = contents("shards"), contents("shards-validation")
    shutil.rmtree("shards")
    shard("native", holdout=0.1)
    assert (contents("shards"), contents("shards-validation")) == kept


def test_an_engine_whose_ids_may_differ_is_named_and_needs_force(shard):
    shard("tokenizers 1")
    with pytest.raises(tok.TokError, match=r"(?s)another engine \(tokenizers 1\).*force=True"):
        shard("native")
    assert shard("native", force=True).shards_reused == 0


def test_folders_of_both_engines_pack_together(shard):
    for number, engine in enumerate(("native", "tokenizers 0", "tokenizers 1")):
        shard(engine, out=f"shards{number}")
    assert tok.pack(["shards0", "shards1"], out="exact").warnings == []
    (warning,) = tok.pack(["shards0", "shards2"], out="inexact").warnings
    assert "another engine" in warning
