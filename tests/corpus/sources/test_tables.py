"""A table in memory gives its rows, as the same table gives from a file."""

import collections
import csv
import json
import sqlite3

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import LLAMA, assistant, shard_chats, stored, user
from helpers.support import ids_in, jsonl, read, stories, write

TEXTS = stories(200)
COLUMNS = {"id": list(range(200)), "topic": ["sea", "farm"] * 100, "text": TEXTS}


def call(name, **arguments):
    return assistant(
        "", tool_calls=[{"type": "function", "function": {"name": name, "arguments": arguments}}]
    )


CHATS = [
    {
        "messages": [
            user("Where?"),
            call("find", x=1),
            {"role": "tool", "content": "Here"},
            assistant("Here."),
        ]
    },
    {"messages": [user("When?"), call("time", y="noon")]},
    {"messages": [user("Hello"), assistant("Hi")]},
]


def of_pandas():
    import pandas as pd

    return pd.DataFrame(COLUMNS).iloc[::-1].iloc[::-1]


def of_polars():
    import polars as pl

    return pl.DataFrame(COLUMNS)


def of_datasets():
    import datasets

    backwards = datasets.Dataset.from_dict({name: values[::-1] for name, values in COLUMNS.items()})
    return backwards.select(reversed(range(200))).with_format("numpy")


def slow(*makers):
    return [pytest.param(make, marks=pytest.mark.slow) for make in makers]


@pytest.mark.parametrize(
    "make",
    [
        lambda: pa.table(COLUMNS),
        lambda: pa.record_batch(COLUMNS),
        lambda: pa.table(COLUMNS).to_reader(64),
        lambda: iter(pa.table(COLUMNS).to_batches(64)),
        lambda: [collections.namedtuple("Row", COLUMNS)(*row) for row in zip(*COLUMNS.values(), strict=True)],
        *slow(
            of_pandas,
            lambda: of_pandas().set_index("id").astype({"topic": "category", "text": object}),
            lambda: of_pandas().itertuples(),
            of_polars,
            of_datasets,
            lambda: of_datasets().with_format(None).to_iterable_dataset().filter(bool).with_format("numpy"),
            lambda: of_datasets().with_transform(lambda batch: batch),
        ),
    ],
)
def test_every_stage_reads_the_rows(make, vocab):
    assert tok.learn_vocab(make(), 200).source == tok.learn_vocab(TEXTS, 200).source
    tok.shard(make(), vocab, out="shards", where="topic == sea", keep="id")
    assert ids_in("shards") == tok.load_vocab(vocab).encode(TEXTS[::2])
    tok.clean(make(), out="clean", dedup="none")
    assert read("clean", field=["text", "topic"]) == list(zip(TEXTS, COLUMNS["topic"], strict=True))
    fits = [tok.compare([vocab], on={"corpus": corpus}).results for corpus in (make(), TEXTS)]
    assert fits[0] == fits[1]


def test_a_column_gives_its_texts_and_a_key_is_no_text(vocab):
    tok.shard(pa.table(COLUMNS)["text"], vocab, out="shards")
    assert ids_in("shards") == tok.load_vocab(vocab).encode(TEXTS)
    with pytest.raises(tok.UsageError, match="pairs of a key and a table"):
        tok.shard({"train": pa.table(COLUMNS)}.items(), vocab)


def test_a_bad_row_is_named(vocab):
    with pytest.raises(tok.TokError, match=r"<table>.*\b2: .*null"):
        tok.shard(pa.table({"text": ["a", None]}), vocab)


class Frame:
    columns = ("text",)

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    "other",
    [
        lambda: COLUMNS,
        lambda: collections.UserDict(train=TEXTS),
        Frame,
        lambda: np.rec.fromarrays([TEXTS], names="text"),
        lambda: np.array([TEXTS, TEXTS], object).T,
        lambda: csv.reader(["id,text", "1,a"]),
        lambda: sqlite3.connect(":memory:").execute("select 'id', 'text'"),
        lambda: pq.write_table(pa.table(COLUMNS), "a.parquet") or pq.ParquetFile("a.parquet"),
        *slow(lambda: of_polars().lazy(), lambda: of_pandas().values),
    ],
)
def test_any_other_mapping_or_table_is_refused(other, vocab):
    for attempt in (
        lambda: tok.shard(other(), vocab),
        lambda: tok.shard(TEXTS, vocab, validation=other()),
        lambda: tok.learn_vocab(other()),
        lambda: tok.clean(other()),
        lambda: tok.clean(TEXTS, exclude=other()),
        lambda: tok.import_ids(other(), vocab, from_="ids"),
        lambda: tok.load_vocab(vocab).encode(other()),
    ):
        with pytest.raises(tok.UsageError, match=type(other()).__name__):
            attempt()


@pytest.mark.slow
def test_a_dataset_dict_brings_its_splits(vocab):
    import datasets

    texts = {"train": TEXTS[:150], "valid": TEXTS[150:180], "test": TEXTS[180:]}
    splits = datasets.DatasetDict(
        {name: datasets.Dataset.from_dict({"text": t}) for name, t in texts.items()}
    )
    tok.shard(splits, vocab, out="shards")
    found = [ids_in(folder) for folder in ("shards", "shards-validation", "shards-test")]
    assert found == list(map(tok.load_vocab(vocab).encode, texts.values()))
    tok.clean(splits, out="clean", dedup="none")
    assert read("clean", split="validation") == texts["valid"]
    splits["unsupervised"] = splits["test"]
    with pytest.raises(tok.TokError, match=r"which of .*unsupervised.* is train"):
        tok.shard(splits, vocab, out="other")


def chats_from(corpus):
    shard_chats(corpus, LLAMA)
    return stored()


def test_tool_calls_gain_no_argument_from_other_records():
    table = pa.Table.from_pylist(CHATS)
    assert table.to_pylist()[1]["messages"][1]["tool_calls"][0]["function"]["arguments"]["x"] is None
    pq.write_table(table, "chats.parquet")
    assert chats_from(table) == chats_from("chats.parquet") == chats_from(CHATS)


def json_field(name):
    return pa.field(
        name, pa.string(), metadata={"ARROW:extension:name": "arrow.json", "ARROW:extension:metadata": ""}
    )


def test_a_column_of_json_gives_what_json_lines_give():
    schema = pa.schema([("messages", pa.list_(json_field("item"))), json_field("meta")])
    rows = [
        {
            "messages": list(map(json.dumps, chat["messages"])),
            "meta": json.dumps({"score": n, "why": f"w{n}"}),
        }
        for n, chat in enumerate(CHATS)
    ]
    with pa.ipc.new_stream("chats.arrow", schema) as writer:
        writer.write_table(pa.Table.from_pylist(rows, schema))
    assert chats_from("chats.arrow") == chats_from(CHATS)
    assert read("chats.arrow", field="messages.0.content", where="meta.score >= 1") == ["When?", "Hello"]
    assert read("chats.arrow", field="meta.why") == ["w0", "w1", "w2"]


@pytest.mark.slow
def test_chats_as_datasets_holds_and_saves_them():
    import datasets

    expected = chats_from(CHATS)
    held = datasets.Dataset.from_list(CHATS)
    streamed = held.to_iterable_dataset()
    for dataset in (held, held.with_transform(dict), streamed, streamed.map(dict), streamed.filter(bool)):
        assert chats_from(dataset) == expected
    loaded = datasets.Dataset.from_json(str(write("a.jsonl", jsonl(CHATS))), cache_dir="cache")
    loaded.save_to_disk("saved")
    loaded.to_parquet("saved.parquet")
    assert "arrow.json" in str(loaded.data.schema)
    assert chats_from(loaded) == chats_from("saved") == chats_from("saved.parquet") == expected
    tok.clean("saved", out="clean")
    assert chats_from("clean") == expected
