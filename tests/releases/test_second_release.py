"""What release aab278a stored opens whole and resumes. fixtures/release_2/make.py wrote it."""

import json
import shutil
from pathlib import Path

import pytest

import tok
from fixtures.release_2 import make
from helpers.support import ROOT, contents, read, run_json

FIXTURE = ROOT / "tests" / "fixtures" / "release_2"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:an epoch of a weighted mixture")


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


def data_files(folder):
    """Return the bytes of a folder's arrays or records, in any order and under any names."""
    return sorted(data for name, data in contents(folder).items() if "manifest" not in str(name))


def following_batches(name):
    loader = make.make_loader(name)
    loader.load_state_dict(EXPECTED["loaders"][name]["state"])
    return make.digest(loader.next_batch() for _ in range(make.BATCHES))


@pytest.mark.parametrize("folder", ["vocab", *make.RUNS])
def test_each_folder_verifies(folder):
    assert not run_json("verify", folder)["damaged"]


def test_shards_hold_the_same_ids():
    for folder, expected in EXPECTED["ids"].items():
        assert make.digest({"ids": ids} for ids in tok.open(folder)) == expected


def test_a_cleaned_corpus_is_read_with_its_splits():
    texts = [json.loads(line)["text"] for line in Path("corpus.jsonl").read_text().splitlines()]
    held_out = [json.loads(line)["text"] for line in Path("held-out.jsonl").read_text().splitlines()]
    assert read("cleaned", split="train") == [
        text for text in dict.fromkeys(texts[:60]) if text not in held_out
    ]
    assert read("cleaned", split="validation") == held_out
    assert read("cleaned-parquet") == texts[:4]


@pytest.mark.parametrize("name", make.LOADERS)
def test_a_state_resumes_with_the_same_batches(name):
    assert following_batches(name) == EXPECTED["loaders"][name]["following"]


@pytest.mark.parametrize("name", make.RUNS)
def test_the_same_input_gives_the_same_data(name):
    make.run(name, out="again")
    assert data_files("again") == data_files(FIXTURE / name)


def test_a_rerun_without_force_spoils_no_state():
    for name in make.RUNS:
        try:
            make.run(name)
        except tok.TokError as refusal:
            assert "--force" in refusal.advice or "force=True" in refusal.advice
    for name, saved in EXPECTED["loaders"].items():
        assert following_batches(name) == saved["following"]


def test_old_job_records_are_not_read():
    assert make.run("shards-unfinished").shards_reused == 0
    assert make.run("packed-unfinished").files_reused == 0


@pytest.mark.parametrize("name", make.UNFINISHED)
def test_an_unfinished_run_can_be_finished(name):
    make.run(name)
    make.run(name, out="afresh")
    assert not run_json("verify", name)["damaged"]
    listed = json.dumps([path.read_text() for path in Path(name).glob("*manifest.json")])
    ours = {file: data for file, data in contents(name).items() if Path(file).name in listed}
    assert ours == {file: data for file, data in contents("afresh").items() if Path(file).name in listed}
    assert len(ours) > 1
