"""Every stage gives the same bytes in forked processes as on one thread, and has jobs enough for a large machine."""

import gzip
import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

import tok
from helpers.conversations import chat_vocab
from helpers.published import published
from helpers.support import SAMPLE, contents, jsonl, stories, write
from tok.corpus.options import Reading
from tok.corpus.reading.jobs import divide_into_jobs, usual_job_bytes
from tok.corpus.sources.source import Source
from tok.run.scheduler import CAN_FORK

MB, GB = 10**6, 10**9
TEXTS = stories(240)
PARTS = [jsonl(TEXTS[start : start + 20]).encode() for start in range(0, 240, 20)]


@pytest.fixture
def same_in_forks(monkeypatch):
    if not CAN_FORK:
        pytest.skip("jobs run on threads here")
    monkeypatch.setattr("tok.run.scheduler.LEAST_FORKED_BYTES", 0)
    fork, log = os.fork, write("forks", b"")

    def noting_fork():
        with open(log, "ab") as file:  # which a fork's own forks reach too
            file.write(b".")
        return fork()

    monkeypatch.setattr(os, "fork", noting_fork)

    def compare(stage, *arguments, **options):
        """Return the events of the run in forks, once it has proved equal to the other."""
        events = {"one": [], "many": []}
        for out, workers in (("one", 1), ("many", 5)):
            assert not os.path.getsize(log)
            stage(*arguments, out=out, workers=workers, progress=events[out].append, **options)
        assert os.path.getsize(log) >= 5
        assert contents("many") == contents("one")
        return events["many"]

    return compare


def write_corpus(kind):
    os.mkdir("c")
    if kind == "large":
        write("c/all.jsonl", b"".join(PARTS))
    elif kind == "parquet":
        pq.write_table(pa.table({"text": TEXTS}), "c/all.parquet", row_group_size=10)
    elif kind == "zip":
        with zipfile.ZipFile("c/all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for number, part in enumerate(PARTS * 8):
                archive.writestr(f"{number:02}.jsonl", part)
    elif kind == "tar":
        with tarfile.open("c/all.tar.gz", "w:gz") as archive:
            for number, part in enumerate(PARTS):
                member = tarfile.TarInfo(f"{number:02}.jsonl")
                member.size = len(part)
                archive.addfile(member, io.BytesIO(part))
    else:
        for number, part in enumerate(PARTS):
            with xopen(f"c/{number:02}.{kind}", "wb", threads=0) as file:
                file.write(part)


@pytest.mark.parametrize("kind", ["large", "jsonl", "jsonl.gz", "jsonl.zst", "parquet", "zip", "tar"])
def test_sharding(kind, same_in_forks, vocab):
    write_corpus(kind)
    *_, last = (event for event in same_in_forks(tok.shard, "c", vocab, shard_size=4000) if event.total)
    assert last.done == last.total


def test_a_sample_with_a_holdout(same_in_forks, vocab):
    write_corpus("large")
    same_in_forks(tok.shard, "c", vocab, shard_size=4000, fraction=0.5, holdout=0.2)
    assert contents("many-validation") == contents("one-validation")


def test_conversations(same_in_forks):
    corpus, vocab = SAMPLE / "chats/conversations.jsonl", chat_vocab(eos="<|im_end|>")
    same_in_forks(tok.shard, corpus, vocab, chat=True, chat_template="chatml", shard_size=4000)


def test_packing(same_in_forks, built):
    same_in_forks(tok.pack, built / "shards", 64, file_size="50kB")


def test_importing(same_in_forks, vocab):
    ids = np.random.default_rng(0).integers(50, 600, (200, 30))
    write("ids.jsonl", "".join(json.dumps({"input_ids": row}) + "\n" for row in ids.tolist()))
    same_in_forks(tok.import_ids, "ids.jsonl", vocab, from_="ids", shard_size=3000)


def test_cleaning(same_in_forks):
    write("c.jsonl", jsonl([*TEXTS, *TEXTS[::3], *(f"{text} So." for text in TEXTS[::5])]))
    write("exam.jsonl", jsonl(TEXTS[7:9]))
    same_in_forks(tok.clean, "c.jsonl", dedup="near", exclude="exam.jsonl", file_size=9000)
    removed = json.loads(Path("many/.tok-manifest.json").read_text())["account"]["left_out"]
    assert removed.keys() == {"exact", "near", "excluded"}


@pytest.mark.parametrize("fraction", [1, 0.3])
def test_counting_words(fraction, same_in_forks, monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 4000)
    write_corpus("jsonl")
    same_in_forks(tok.learn_vocab, "c", 400, model="bpe", fraction=fraction)


def test_counting_weighted_inputs(same_in_forks, monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 4000)
    monkeypatch.setattr("tok.stages.vocab.sampling.inputs.MEASURED_BYTES", 12_000)
    write_corpus("jsonl")
    write("d.jsonl", jsonl(text.upper() for text in TEXTS))
    same_in_forks(tok.learn_vocab, ["c", "d.jsonl"], 400, model="bpe", fraction=0.3, weights=[1, 2])


@pytest.mark.parametrize("options", [{"extend": "old", "add": 30}, {"prune": "old", "size": 400}])
def test_counting_words_as_an_old_vocabulary_splits_them(options, same_in_forks, monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 4000)
    write_corpus("jsonl")
    published("mistral")
    same_in_forks(tok.learn_vocab, "c", **options)


@pytest.mark.parametrize("model", ["wordpiece", "bpe"])
def test_many_jobs_words_give_the_vocabulary_of_one_job(model, monkeypatch):
    write("c.jsonl", jsonl(stories(3000)))
    whole = tok.learn_vocab("c.jsonl", 500, model=model)
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 30_000)
    assert tok.learn_vocab("c.jsonl", 500, model=model).source == whole.source


def test_what_a_fork_infers_is_said_once(same_in_forks, vocab):
    for number in range(8):
        write(f"c/{number}.jsonl.gz", gzip.compress(jsonl({"body": text} for text in TEXTS[:9]).encode()))
    events = same_in_forks(tok.shard, "c", vocab, shard_size=100)
    assert sum(event.text.startswith("Field: 'body'") for event in events) == 1


def test_a_fork_names_the_first_bad_line(vocab, monkeypatch):
    monkeypatch.setattr("tok.run.scheduler.LEAST_FORKED_BYTES", 0)
    write("c.jsonl", b"".join([*PARTS[:5], b"{cut\n", *PARTS[5:], b"{cut\n"]))
    with pytest.raises(tok.TokError, match=r"^c\.jsonl:101: "):
        tok.shard("c.jsonl", vocab, shard_size=4000, workers=4)


def files(count, size, suffix="jsonl"):
    return [Source("", "", size=size).called(f"{number}.{suffix}") for number in range(count)]


@pytest.mark.parametrize(
    ("sources", "size"),
    [
        (files(1, 100 * MB), 256 * MB),
        (files(1, 300 * MB), 16 * MB),
        (files(1, 2 * GB), 16 * MB),
        (files(10, GB), 32 * MB),
        (files(1000, 10 * GB), 256 * MB),
        (files(100, 5 * MB, "jsonl.gz"), 16 * MB),
        (files(2, 500 * MB, "jsonl.gz"), 256 * MB),
        (files(1, None), 256 * MB),
    ],
)
def test_the_usual_size_of_a_job(sources, size):
    assert usual_job_bytes(sources, Reading()) == size


def test_two_gigabytes_have_a_job_for_each_of_64_cores():
    sources = files(8000, 250_000)
    assert len(divide_into_jobs(sources, usual_job_bytes(sources, Reading()), Reading())) > 64


def test_conversations_get_several_jobs_even_in_a_small_corpus(monkeypatch):
    monkeypatch.setattr("tok.corpus.reading.jobs.JOB_SIZES", (10_000, MB))
    corpus, vocab = SAMPLE / "chats/conversations.jsonl", chat_vocab(eos="<|im_end|>")
    assert tok.shard(corpus, vocab, chat=True, chat_template="chatml").shards == 5
    tok.clean(corpus, out="clean")
    assert len(list(Path("clean").glob("*.jsonl"))) == 5


def test_a_compressed_tar_is_not_read_again_for_each_small_job(vocab, monkeypatch):
    monkeypatch.setattr("tok.corpus.reading.jobs.JOB_SIZES", (1000, 5000))
    write_corpus("tar")
    tok.shard("c", vocab, out="out")
    assert json.loads(Path("out/manifest.json").read_text())["recipe"]["shard_bytes"] == 5000


@pytest.mark.parametrize("name", ["shard", "clean"])
def test_a_folder_keeps_its_size_as_its_corpus_grows(name, vocab, monkeypatch):
    monkeypatch.setattr("tok.corpus.reading.jobs.JOB_SIZES", (2000, 4000))

    def stage(out, **options):
        tok.shard("c", vocab, out=out, **options) if name == "shard" else tok.clean("c", out=out, **options)
        return {file for file in contents(out) if "manifest" not in file}

    write("c/a.jsonl", PARTS[0])
    before = stage("out")
    write("c/b.jsonl", b"".join(PARTS[1:]))
    grown, fresh = stage("out"), stage("fresh")
    assert before < grown and len(grown) < len(fresh)
    assert stage("out", force=True) == fresh
