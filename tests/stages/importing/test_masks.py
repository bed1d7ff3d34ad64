"""`tok import` of records with a loss mask that would teach a bad answer, or nothing."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import assistant, chat_vocab, shard_chats, user
from helpers.support import ids_in, jsonl, wordpiece, write
from tok.base.progress import Reporter
from tok.reports.verification import verify

VOCAB = wordpiece([f"w{n}" for n in range(70)])
KINDS = ["x.jsonl", "x.parquet", "x.arrow"]
GOOD = {"input_ids": [5, 6, 7], "labels": [-100, 6, 7]}


def imported(name, records, **options):
    if name.endswith("jsonl"):
        write(name, jsonl(records))
    elif name.endswith("parquet"):
        pq.write_table(pa.Table.from_pylist(records), name, row_group_size=2)
    else:
        table = pa.Table.from_pylist(records)
        with pa.ipc.new_stream(name, table.schema) as writer:
            writer.write_table(table, 2)
    result = tok.import_ids(name, VOCAB, from_="ids", out="in", force=True, **options)
    assert not verify(Path("in"), 1, Reporter())["damaged"]
    return result


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(
    ("key", "true", "false"), [("label", True, False), ("label", 1, 0), ("Label", "yes", "No")]
)
def test_a_bad_answer_stops_the_import(name, key, true, false):
    records = [GOOD | {key: label} for label in (None, true, true, true, false)]
    with pytest.raises(tok.TokError, match=rf"{name}:5: '{key}' is {false!r}.*\nLeave those records out"):
        imported(name, records, shard_size=60)
    assert imported(name, records[:4]).documents == 4


@pytest.mark.parametrize("name", KINDS)
def test_a_label_of_a_text_or_of_each_token_marks_no_answer(name):
    assert imported(name, [{"input_ids": [5, 6], "label": 0}]).account["unread"] == ["label"]
    assert imported(name, [GOOD | {"label": "geography"}]).documents == 1
    assert imported(name, [{"input_ids": [5, 6], "label": [-100, 6]}], loss_mask="label").documents == 1


def test_an_export_of_bad_answers_does_not_come_back_without_its_labels():
    records = [{"messages": [user("Hi"), assistant("Go")], "label": label} for label in (True, False)]
    shard_chats(records, keep="label")
    tok.export("shards", to="parquet", out="table")
    with pytest.raises(tok.TokError, match=r"parquet:2: 'label' is 0"):
        tok.import_ids("table", chat_vocab(), from_="ids", out="in")


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("size", [10, 10**6])
def test_a_record_that_trains_on_nothing_is_left_out_and_counted(name, size):
    masks = [
        ([0, 0, 0], [1, 1, 1]),
        ([1, 0, 0], [1, 1, 1]),  # a first token is never predicted
        ([0, 1, 0], [1, 1, 0]),
        ([0, 0, 1], [1, 1, 0]),  # only its padding is marked
        ([0, 0, 1], [1, 1, 1]),
        ([1, 1, 1], [0, 0, 0]),
    ]
    records = [
        {"input_ids": [10 + n, 6, 7], "loss_mask": loss, "attention_mask": real}
        for n, (loss, real) in enumerate(masks)
    ]
    account = imported(name, records, shard_size=size).account
    assert account == {"read": 6, "kept": 2, "left_out": {"untrained": 4}, "changed": {"unpadded": 1}}
    shards = tok.open("in")
    assert ids_in("in") == [[12, 6], [14, 6, 7]]
    assert [shards.mask(n).tolist() for n in range(2)] == [[False, True], [False, False, True]]
    assert [shards.locate(n) for n in range(2)] == [(name, 3), (name, 5)]
    tok.pack("in", 3, out="packed")
    assert all((row["targets"] != -100).any() for row in tok.Dataset("packed", keys=["targets"]))


def test_only_the_untrained_part_of_a_packed_row_is_left_out():
    row = {"input_ids": [5, 6, 7, 8, 9], "loss_mask": [0, 0, 0, 1, 1], "seq_lengths": [2, 3]}
    assert imported("x.jsonl", [row]).account["left_out"] == {"untrained": 1}
    assert ids_in("in") == [[7, 8, 9]]


def test_masks_that_all_train_on_nothing_are_an_error():
    write("x.jsonl", json.dumps({"input_ids": [5, 6], "assistant_masks": [0, 0]}))
    with pytest.raises(tok.TokError, match="no record's loss mask trains on any token"):
        tok.import_ids("x.jsonl", VOCAB, from_="ids", out="in")
