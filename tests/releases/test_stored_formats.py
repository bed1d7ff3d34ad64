"""What a release has stored opens in every later one. tests/fixtures/README.md says how a fixture is made."""

import json
from pathlib import Path

import numpy as np

import tok
from helpers.conversations import trained_texts
from helpers.support import contents, ids_in
from tok.base.progress import Reporter
from tok.reports.verification import verify
from tok.tokens.shards.reader import ShardReader

V1 = Path(__file__).parents[1] / "fixtures" / "format-1"
V2, V3 = V1.with_name("format-2"), V1.with_name("format-3")
EXPECTED = json.loads((V1 / "expected.json").read_text())


def test_format_1_opens_whole():
    for name in ("vocab", "per-field", "shards", "packed", "concat"):
        assert not verify(V1 / name, 1, Reporter())["damaged"]
    assert tok.load_vocab(V1 / "vocab").encode("The cat sat.") == ids_in(V1 / "shards", "text")[0]
    assert "gato" in tok.load_vocab(V1 / "per-field", field="es").pieces
    assert ids_in(V1 / "shards", "es") == EXPECTED["es"]
    assert tok.open(V1 / "shards", "es").locate(2) == ("corpus.jsonl", 5)
    assert [row["label"] for row in tok.Dataset(V1 / "shards", tok.Documents(8, field="text"))] == [
        0,
        1,
        0,
        1,
    ]
    for name in ("packed", "concat"):
        loader = tok.Loader(V1 / name, 1, task=tok.Masked(0.5), keys=["input_ids", "labels"])
        loader.load_state_dict(EXPECTED[name]["state"])
        assert {key: values.tolist() for key, values in loader.next_batch().items()} == EXPECTED[name][
            "batch"
        ]


def test_the_same_input_still_gives_the_same_bytes():
    tok.shard(
        V1 / "corpus.jsonl", V1 / "vocab", out="shards", field=["text", "es"], keep="label", on_error="skip"
    )
    tok.pack("shards", 8, out="packed", field="text")
    for name in ("shards", "packed"):  # a manifest now has an account too
        assert contents(name) | {"manifest.json": b""} == contents(V1 / name) | {"manifest.json": b""}
        assert json.loads(Path(name, "manifest.json").read_text())["tok_format"] == 1


def test_format_2_opens_whole():
    for name in ("chats", "pairs", "packed"):
        assert not verify(V2 / name, 1, Reporter())["damaged"]
    chats, pairs = (list(map(json.loads, (V2 / f"{name}.jsonl").open())) for name in ("chats", "pairs"))
    answers = [chat["messages"][-1]["content"] + "<|im_end|>" for chat in chats]
    assert trained_texts(V2 / "chats") == [[answer] for answer in answers]
    assert trained_texts(V2 / "pairs", "rejected") == [[pair["rejected"] + "<|im_end|>"] for pair in pairs]
    rows = tok.Dataset(V2 / "packed")
    trained = "".join(rows.vocab.decode(row["labels"][row["labels"] >= 0]) for row in rows)
    assert sorted(trained.split("<|im_end|>")) == sorted("".join(answers).split("<|im_end|>"))


def test_format_3_opens_whole():
    for split, name in (("train", "shards"), ("validation", "shards-validation")):
        assert not verify(V3 / name, 1, Reporter())["damaged"]
        records = list(map(json.loads, (V3 / "corpus" / f"{split}.jsonl").read_text().splitlines()))
        rows = tok.Dataset(V3 / name, tok.Documents(16))
        assert (rows.labels["label"], len(rows.labels["id"])) == (["neg", "neu", "pos"], 20)
        for key in ("label", "id"):
            assert [rows.labels[key][row[key]] for row in rows] == [record[key] for record in records]


def test_format_5_opens_whole():
    folder = V1.with_name("format-5")
    assert not verify(folder / "shards", 1, Reporter())["damaged"]
    shards, reader = tok.open(folder / "shards"), ShardReader(folder / "shards")
    assert shards.labels == {"tags": ["DET", "NOUN", "VERB"], "topics": ["pets", "rest"]}
    assert [shards.tags(index).tolist() for index in range(2)] == [[0, 1, 2], [0, -100, 1]]
    assert sorted(set(shards.word_ids(1).tolist())) == [0, 2]
    assert reader.column(0, 1, np.arange(2)).tolist() == [[1, 1], [0, 0]]
