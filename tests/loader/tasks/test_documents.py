import numpy as np
import pytest

import tok
from helpers.loading import joined
from helpers.support import jsonl, numbered_shards, wordpiece, write


def test_documents_arrive_with_their_columns():
    kinds = ["7", "7", "007", "b", "a"] * 4
    records = [
        {"text": "a " * n, "stars": n, "weight": n / 2 if n > 10 else n, "kind": kind}
        for n, kind in enumerate(kinds)
    ]
    write("a.jsonl", jsonl(records))
    write(
        "a.csv", "text;stars;weight;kind\n" + "".join(";".join(map(str, r.values())) + "\n" for r in records)
    )
    for name in ("a.jsonl", "a.csv"):
        tok.shard(
            name, wordpiece(["a"]), out=f"{name}-shards", keep=["stars", "weight", "kind"], shard_size=20
        )
        loader = tok.Loader(f"{name}-shards", 5, task=tok.Documents(12))
        ids, mask, stars, weights, numbers = joined(
            loader, "input_ids", "attention_mask", "stars", "weight", "kind"
        )
        assert (sorted(stars), stars.dtype, weights.dtype, loader.labels) == (
            list(range(20)),
            np.int64,
            np.float32,
            {"kind": ["007", "7", "a", "b"]},
        )
        for line, n in enumerate(stars.tolist()):
            assert ids[line].tolist() == [2, *[5] * min(n, 10), 3, *[0] * (10 - n)]
            assert (mask[line].sum(), weights[line], loader.labels["kind"][numbers[line]]) == (
                min(n, 10) + 2,
                records[n]["weight"],
                kinds[n],
            )


def test_buckets_are_shared_by_ranks_and_lose_no_row():
    numbered_shards([n % 26 for n in range(403)])
    task, keys = tok.Documents(30, buckets=[10, 20]), ["row", "attention_mask"]
    ranks = [
        tok.Loader(
            "shards", 4, task=task, keys=keys, rank=r, world_size=2, drop_last=False, shuffle_buffer=200
        )
        for r in range(2)
    ]
    seen, pooled = [], 0
    for step in zip(*ranks, strict=True):
        rows, mask = (np.concatenate([batch[key] for batch in step]) for key in keys)
        assert mask.sum(1).tolist() == [row % 26 + 2 if row >= 0 else 0 for row in rows]
        buckets = set(np.searchsorted([10, 20], mask.sum(1), "right").tolist())
        assert mask.shape[1] == 30 or buckets == {[10, 20].index(mask.shape[1])}
        pooled += mask.shape[1] == 30 and buckets != {2}
        seen += rows[rows >= 0].tolist()
    assert sorted(seen) == list(range(403))
    assert pooled <= 5
    state = ranks[0].state_dict()
    with pytest.raises(tok.TokError, match="at 8"):
        tok.Loader("shards", 4, task=task, shuffle_buffer=200).load_state_dict(state | {"rows": 8})
    tok.Loader("shards", 4, task=task, shuffle_buffer=200).load_state_dict(state)
    for buckets in (10, [20, 10], [0], "many"):
        with pytest.raises(tok.UsageError):
            tok.Documents(30, buckets=buckets)


def test_a_large_float_gets_a_warning_and_float64_keeps_it():
    records = [{"text": "a", "time": 1234567891.0, "share": 0.1}] * 4
    tok.shard(write("a.jsonl", jsonl(records)), wordpiece(["a"]), out="shards", keep=["time", "share"])
    with pytest.warns(UserWarning, match="'time' holds 1234567891.0, which arrives as 1234567936") as caught:
        assert len(list(tok.Loader("shards", 2, task=tok.Documents(4), num_workers=0))) == 2
    assert len(caught) == 1
    batch = tok.Loader("shards", 2, task=tok.Documents(4), dtype=("int32", np.float64)).next_batch()
    assert (batch["time"].tolist(), batch["input_ids"].dtype) == ([1234567891] * 2, np.int32)
    assert tok.Dataset("shards", tok.Documents(4), dtype="float64")[0]["time"] == 1234567891


def test_more_than_two_fields_are_refused():
    with pytest.raises(tok.UsageError, match="one field in a row, or a pair"):
        tok.Documents(8, field=["anchor", "positive", "negative"])
