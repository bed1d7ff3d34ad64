"""A row that the cut leaves with nothing to train on is left out and counted, held to a twin in plain Python."""

import json
import pickle
import random

import pytest

import tok
from helpers.conversations import assistant, chat_vocab, random_conversations, shard_chats, stored, user
from helpers.support import jsonl, run, run_json, stories, write
from tok.tokens.shards import targets

pytestmark = pytest.mark.filterwarnings("ignore::tok.TokWarning")
KEYS = ["row", "labels"]


def fates(documents, length):
    """Return the labels of each document that keeps a row, by its number, and the account."""
    kept = {
        number: [token if trained else -100 for token, trained in zip(ids, mask, strict=True)][:length]
        for number, (ids, mask) in enumerate(documents)
        if any(mask[1:length])
    }
    left_out = {"too_long": len(documents) - len(kept)}
    changed = {"truncated": sum(len(documents[number][0]) > length for number in kept)}
    assert left_out["too_long"] and changed["truncated"]
    return kept, {"read": len(documents), "kept": len(kept), "left_out": left_out, "changed": changed}


def labels_by_row(batches, length):
    pairs = [pair for b in batches for pair in zip(b["row"].tolist(), b["labels"].tolist(), strict=True)]
    assert len(dict(pairs)) == len(pairs)
    return padded(dict(pairs), length)


def padded(labels, length):
    return {number: [*line, *[-100] * (length - len(line))] for number, line in labels.items()}


@pytest.fixture
def chats():
    assert shard_chats(random_conversations(120, seed=3), shard_size=4000).shards > 2
    return stored()


@pytest.mark.parametrize("buckets", [None, "auto", [30, 36]])
def test_the_loader_leaves_them_out_and_counts_them(chats, buckets, monkeypatch):
    monkeypatch.setattr(targets, "MASK_BYTES_AT_ONCE", 130)
    kept, account = fates(chats, 40)
    first = min(set(range(120)) - set(kept)) + 1
    with pytest.warns(tok.TokWarning, match=rf"left out {120 - len(kept)} documents as too long.*:{first}$"):
        loader = tok.Loader("shards", 1, task=tok.Documents(40, buckets=buckets), keys=KEYS)
    assert len(loader) == len(kept)
    assert labels_by_row(loader, 40) == padded(kept, 40)
    assert (loader.stats()["account"], loader.stats()["too_long"]) == (account, 120 - len(kept))


def test_a_dataset_and_its_pickle_have_only_the_other_rows(chats):
    kept, account = fates(chats, 40)
    dataset = tok.Dataset("shards", tok.Documents(40), KEYS)
    for rows in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert [(row["row"], row["labels"].tolist()) for row in rows] == list(padded(kept, 40).items())
        assert rows.account == account


def test_a_mixture_keeps_all_of_its_plain_text(chats):
    kept, _ = fates(chats, 40)
    tok.shard(stories(9), chat_vocab(), out="text")
    rows = tok.Dataset(["text", "shards"], tok.Documents(40), ["source", *KEYS])
    wanted = [*((0, number) for number in range(9)), *((1, number) for number in kept)]
    assert sorted((row["source"], row["row"]) for row in rows) == wanted


def test_imported_masks_at_the_edges_of_the_row():
    """The first token is never predicted, and the one just past the cut is gone."""
    generator = random.Random(0)
    trained = [[0, 9], [1], [7], [8], [11], *([generator.randrange(1, 12)] for _ in range(40))]
    ids = list(range(20, 32))
    records = [{"input_ids": ids, "loss_mask": [int(n in at) for n in range(12)]} for at in trained]
    tok.import_ids(write("ids.jsonl", jsonl(records)), chat_vocab(), from_="ids", out="shards")
    kept, account = fates(stored(), 8)
    assert [number for number in kept if number < 5] == [1, 2]
    loader = tok.Loader("shards", 1, task=tok.Documents(8), keys=KEYS)
    assert (labels_by_row(loader, 8), loader.stats()["account"]) == (kept, account)
    assert tok.pack("shards", 8, out="packed", overflow="truncate").account == account


def test_no_mask_is_read_at_the_opening_if_all_fit(chats, monkeypatch):
    monkeypatch.setattr(targets, "_any_trained", None)
    assert len(tok.Dataset("shards", tok.Documents(512))) == len(chats)
    with pytest.raises(TypeError):
        tok.Dataset("shards", tok.Documents(40))


@pytest.mark.parametrize(
    "task", [tok.Documents(8), tok.Preference(8), tok.Preference(8, overflow="truncate")], ids=str
)
def test_it_is_an_error_if_no_row_is_left(task):
    pair = {"prompt": "the cat " * 9, "chosen": "yes", "rejected": "no"}
    shard_chats([pair if isinstance(task, tok.Preference) else [user(pair["prompt"]), assistant("yes")]] * 3)
    with pytest.raises(tok.TokError, match=r"(?s)no row is left.*max_length 8.*chats.jsonl:1.*larger"):
        tok.Dataset("shards", task)


def test_a_state_resumes_exactly(chats):
    first, second = (tok.Loader("shards", 4, task=tok.Documents(40), keys=["row"]) for _ in range(2))
    first.next_batch()
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert all((first.next_batch()["row"] == second.next_batch()["row"]).all() for _ in range(40))


def test_the_commands_that_know_no_length_leave_none_out():
    shard_chats([[user("the cat " * 70 * n), assistant("yes")] for n in range(1, 9)])
    assert stored()[-1][1].index(True) > 512
    plan = write("plan.toml", "[[phase]]\nrows = 8\nweights = {shards = 1}")
    assert run_json("inspect", plan)["sources"]["shards"]["passes"] == 1
    printed = run("decode", "shards", "--step=0", "--batch-size=8", "--jsonl").stdout.splitlines()
    rows = tok.Loader("shards", 8, task=tok.Documents(4096), keys=["row"]).next_batch()["row"]
    assert [json.loads(line)["row"] for line in printed] == rows.tolist()


def test_a_step_is_decoded_with_the_length_that_the_run_had(chats):
    flags = "--step=3", "--batch-size=8", "--max-length=40", "--jsonl"
    printed = run("decode", "shards", *flags).stdout.splitlines()
    rows = tok.Loader("shards", 8, task=tok.Documents(40), keys=["row"]).batch_at(3)["row"]
    assert [json.loads(line)["row"] for line in printed] == rows.tolist()
