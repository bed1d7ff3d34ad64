"""A folder never mixes the texts of two versions of the extractor."""

import functools
import importlib.metadata
from contextlib import contextmanager

import pytest

import tok
from helpers.crawls import crawl, page
from helpers.support import contents, ids_in, read, write
from tok.corpus.formats.web import extracting

TEXTS = ["The sailor.", "The net."]


@pytest.fixture(params=["html", "warc"])
def pages(request, monkeypatch):
    """Two files, which are a job each."""
    monkeypatch.setattr("tok.corpus.reading.jobs.MOST_FILES_IN_A_JOB", 1)
    for number, text in enumerate(TEXTS):
        write(f"pages/{number}.{request.param}", page(text) if request.param == "html" else crawl([text]))
    return "pages"


@contextmanager
def older_extractor(monkeypatch):
    """Make the library a version that finds other text. Only a lone worker is sure to run in this process."""
    with monkeypatch.context() as older:
        older.setattr(importlib.metadata, "version", lambda name: "0.1")
        older.setattr(extracting._library("extract.html2text"), "extract_plain_text", lambda *_, **__: "Home")
        yield


def test_cleaning_that_goes_on_after_an_upgrade_extracts_again(pages, monkeypatch):
    with older_extractor(monkeypatch):
        assert read(pages, workers=1) == ["Home", "Home"]
        assert tok.clean(pages, out="out", part="0/2", workers=1).jobs_missing
    tok.clean(pages, out="out", workers=1)
    assert read("out") == TEXTS


def test_sharding_that_goes_on_after_an_upgrade_extracts_again(pages, vocab, monkeypatch):
    with older_extractor(monkeypatch):
        assert tok.shard(pages, vocab, out="out", part="0/2", workers=1).jobs_missing
    tok.shard(pages, vocab, out="out", workers=1)
    tok.shard(TEXTS, vocab, out="expected")
    assert ids_in("out") == ids_in("expected")
    assert tok.shard(pages, vocab, out="out").shards_reused == 2


@pytest.mark.parametrize("stage", ["clean", "shard"])
def test_a_finished_folder_stays_until_it_is_forced(pages, vocab, monkeypatch, stage):
    run = functools.partial(tok.shard, vocab=vocab) if stage == "shard" else tok.clean
    with older_extractor(monkeypatch):
        run(pages, out="out", workers=1)
    before = contents("out")
    with pytest.raises(tok.TokError, match=r"(?s)another version of Resiliparse.*force=True"):
        run(pages, out="out")
    assert contents("out") == before
    run(pages, out="out", force=True)
    run(pages, out="fresh")
    assert contents("out") == contents("fresh") != before
