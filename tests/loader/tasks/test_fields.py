"""Fields side by side, against `tokenizers`."""

import json

import numpy as np
import pytest

import tok
from helpers.frames import PROCESSORS, framing_tokenizer, words
from helpers.support import jsonl, write

FIELDS = ("anchor", "positive", "negative")
RECORDS = [
    {"anchor": words(n % 5, n), "positive": words(n % 13, -n), "negative": words(n % 9, 99 + n), "score": n}
    for n in range(60)
]
LENGTHS = {"anchor": 5, "positive": 11, "negative": 8}


def shard(records=RECORDS, out="shards"):
    write(f"{out}.jsonl", jsonl(records))
    tok.shard(f"{out}.jsonl", "vocab", out=out, field=FIELDS, keep="score", shard_size="2kB")


@pytest.mark.parametrize("kind", PROCESSORS)
def test_each_field_is_as_its_tokenizer_gives_it(kind):
    tokenizer = framing_tokenizer(kind)
    shard()
    for pad_to in ("bucket", "longest"):
        for batch in tok.Loader("shards", 6, task=tok.Fields(LENGTHS, pad_to=pad_to), num_workers=0):
            for field, length in LENGTHS.items():
                tokenizer.enable_truncation(length)
                tokenizer.enable_padding(length=None if pad_to == "longest" else length)
                made = tokenizer.encode_batch([RECORDS[row][field] for row in batch["score"]])
                assert batch[f"{field}_input_ids"].tolist() == [one.ids for one in made]
                assert batch[f"{field}_attention_mask"].tolist() == [one.attention_mask for one in made]


def test_fields_picks_some_in_its_order_and_the_rest_are_counted_as_unread():
    framing_tokenizer("bert")
    shard()
    rows = tok.Dataset("shards", tok.Fields(8, fields=["Positive", "anchor"], overflow="drop"))
    keys = [f"{field}_{key}" for field in ("positive", "anchor") for key in ("input_ids", "attention_mask")]
    assert list(rows[0]) == [*keys, "score"]
    assert [row["score"] for row in rows] == [n for n in range(60) if n % 13 <= 6]
    assert (rows.account["left_out"], rows.account["unread"]) == ({"too_long": 60 - len(rows)}, ["negative"])


def test_without_a_length_nothing_is_cut_in_any_folder_of_a_mixture():
    framing_tokenizer("bert")
    shard(RECORDS[:4], "short")
    shard(RECORDS[4:], "long")
    seen = []
    for batch in tok.Loader(["short", "long"], 4, task=tok.Fields(buckets="auto")):
        assert np.array_equal(batch["positive_attention_mask"].sum(1), batch["score"] % 13 + 2)
        seen += batch["score"].tolist()
    assert sorted(seen) == list(range(60))


def test_preference_is_a_case_of_it(built):
    limit = len(tok.open(built / "preferences", "chosen")[0])
    tasks = tok.Preference(limit, pad_to="max"), tok.Fields(limit, overflow="drop")
    special, general = (tok.Loader(built / "preferences", 4, task=task) for task in tasks)
    assert 0 < special.stats()["too_long"] == general.stats()["too_long"]
    for one, other in zip(special, general, strict=True):
        assert list(one) == list(other)
        assert all(np.array_equal(one[key], other[key]) for key in one)


def test_a_state_goes_through_json_and_knows_the_lengths():
    framing_tokenizer("bert")
    shard()
    first, second = (tok.Loader("shards", 6, task=tok.Fields(LENGTHS, fields=FIELDS)) for _ in range(2))
    first.next_batch()
    state = json.loads(json.dumps(first.state_dict()))
    second.load_state_dict(state)
    assert np.array_equal(first.next_batch()["score"], second.next_batch()["score"])
    with pytest.raises(tok.TokError, match="max_length"):
        tok.Loader("shards", 6, task=tok.Fields(11, fields=FIELDS)).load_state_dict(state)


def test_what_is_unclear_is_refused():
    framing_tokenizer("bert")
    shard()
    tok.shard("shards.jsonl", "vocab", out="swapped", field=FIELDS[::-1], keep="score")
    tok.shard("shards.jsonl", "vocab", out="two", field=FIELDS[:2], keep="score")
    for data, task, cause in (
        (["two", "shards"], tok.Fields(8), "differ in their fields"),
        ("shards", tok.Fields({"anchor": 8}), "no length for 'positive'"),
        ("shards", tok.Fields(LENGTHS | {"query": 8}), "not 'query'"),
        ("shards", tok.Fields(8, fields=("anchor", "ANCHOR")), "twice"),
        (["shards", "swapped"], tok.Fields(8), "differ in their fields"),
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.Loader(data, 2, task=task)
    tok.Loader(["shards", "swapped"], 2, task=tok.Fields(8, fields=FIELDS)).next_batch()
