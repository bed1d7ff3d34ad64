"""What release aab278a stored opens whole and resumes. fixtures/release_2/make.py wrote it."""

import json
import shutil
from pathlib import Path

import pytest

import tok
from fixtures.release_2 import make
from helpers.support import ROOT, contents, jsonl, read, run_json, write

FIXTURE = ROOT / "tests" / "fixtures" / "release_2"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:an epoch of a weighted mixture")


@pytest.fixture(autouse=True)
def _copy(_own_folder):
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


def data_files(folder):
    """Return the bytes of a folder's arrays or records, in any order and under any names."""
    others = ("manifest", "chat_template")
    return sorted(
        data for name, data in contents(folder).items() if not any(word in str(name) for word in others)
    )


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


@pytest.mark.parametrize("name", [name for name in make.RUNS if name != "shards-where"])  # it has a holdout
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


def test_a_holdout_by_the_exact_text_is_neither_reused_nor_replaced_unasked():
    with pytest.raises(tok.TokError, match=r"(?s)an earlier rule for `holdout`.*force=True"):
        make.run("shards-where")


@pytest.mark.parametrize("name", ["shards-en", "imported", "packed-en", "packed-chats"])
def test_a_rerun_keeps_the_manifest_that_states_know_and_gives_its_account(name):
    result = make.run(name)
    assert contents(name) == contents(FIXTURE / name)
    stored = run_json("inspect", name)["account"]
    assert stored["read"] == stored["kept"] == result.account["kept"] > 0


def test_conversations_are_sharded_again_only_with_force():
    with pytest.raises(tok.TokError, match=r"(?s)an earlier way of reading conversations.*force=True"):
        make.run("chats")
    assert contents("chats") == contents(FIXTURE / "chats")


def test_an_account_follows_from_the_counts_that_were_stored():
    records = [json.loads(line) for line in Path("corpus.jsonl").read_text().splitlines()]
    left_out = {
        "where": sum(one["stars"] < 1 for one in records),
        "held_out": len(tok.open("shards-where-validation")),
    }
    kept = len(tok.open("shards-where"))
    wanted = {"read": len(records), "kept": kept, "left_out": left_out, "changed": {}}
    assert run_json("inspect", "shards-where")["account"] == wanted


def test_added_input_needs_force_where_states_know_the_manifest():
    write("more.jsonl", jsonl([{"es": "uno mas"}]))
    inputs = [Path("corpus.jsonl"), Path("more.jsonl")]
    with pytest.raises(tok.TokError, match=r"(?s)an earlier tok made it.*force=True"):
        tok.shard(inputs, "vocab", out="shards-es", field="es")
    assert following_batches("three-with-buckets") == EXPECTED["loaders"]["three-with-buckets"]["following"]
    before = len(tok.open("shards-es"))
    assert tok.shard(inputs, "vocab", out="shards-es", field="es", force=True).account["read"] == before + 1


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
