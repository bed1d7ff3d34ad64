"""Kept columns: one numbering for all splits, a model's own numbering, and columns of many different strings."""

import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet
import pytest

import tok
from helpers.support import contents, jsonl, run, run_json, write

TASK = tok.Documents(16)


def labelled(name, labels):
    return write(name, jsonl({"text": "the", "label": label} for label in labels))


def config(*labels):
    """Return as much of a config of `transformers` as a task over shards looks at, in a form that pickles."""
    return SimpleNamespace(id2label=dict(enumerate(labels)), get_text_config=SimpleNamespace)


def numbers(data, key="label", **options):
    rows = tok.Dataset(data, TASK, keys=[key], **options)
    return [rows[index][key] for index in range(len(rows))], rows.labels.get(key)


def format_of(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["tok_format"]


def test_all_splits_of_a_run_share_one_numbering(vocab):
    labelled("c/train.jsonl", ["pos", "neg", "neu"]), labelled("c/dev.jsonl", ["pos", "neg"])
    labelled("c/test.jsonl", [7, 7])
    tok.shard("c", vocab, out="s", keep="label")
    names = ["7", "neg", "neu", "pos"]
    assert [numbers(name) for name in ("s", "s-validation", "s-test")] == [
        ([3, 1, 2], names),
        ([3, 1], names),
        ([0, 0], names),
    ]
    assert tok.open("s-validation").labels == tok.Loader("s", 1, task=TASK).labels == {"label": names}
    assert format_of("s-validation") == 3  # which an older tok, that would number it afresh, refuses
    assert len(tok.Dataset(["s", "s-validation"], TASK)) == 5
    before = contents("s-validation")
    assert (
        tok.shard("c", vocab, out="s", keep="label").shards_reused == 1 and contents("s-validation") == before
    )


@pytest.mark.parametrize("labels", [["pos", "aaa"], [0.5, 1]])
def test_a_split_is_not_renumbered_by_making_it_alone(labels, vocab):
    (
        labelled("c/train.jsonl", labels[1:] if labels[1] == 1 else ["pos", "neg"]),
        labelled("c/dev.jsonl", labels),
    )
    tok.shard("c", vocab, out="s", keep="label")
    before = contents("s")
    with pytest.raises(tok.TokError, match="would change its numbers"):
        tok.shard("c", vocab, out="s", keep="label", split="train")
    assert contents("s") == before


def test_a_holdout_shares_it_too_and_so_do_types(vocab):
    records = [
        {"text": f"the {n}", "label": f"class {n % 1500}", "score": 0.5 if n == 0 else 1} for n in range(3000)
    ]
    tok.shard(records, vocab, out="s", keep=["label", "score"], holdout=0.02, shard_size="9kB")
    for name in ("s", "s-validation"):
        (values, names), shards = numbers(name), tok.open(name)
        assert [names[value] for value in values] == [
            records[shards.locate(i)[1] - 1]["label"] for i in range(len(shards))
        ]
        assert len(names) == 1500 and not run_json("verify", name)["damaged"]
        assert tok.Loader(name, 2, task=TASK).next_batch()["score"].dtype == "float32"


def test_splits_that_agree_keep_the_oldest_format(vocab):
    labelled("c/train.jsonl", "ab"), labelled("c/dev.jsonl", "ba")
    tok.shard("c", vocab, out="s", keep="label")
    assert format_of("s") == format_of("s-validation") == 1


def test_a_config_that_names_the_labels_decides(vocab):
    for name, labels in (("a", ["pos", "neg"]), ("b", ["neu", "pos"])):
        tok.shard(labelled(f"{name}.jsonl", labels), vocab, out=name, keep="label")
    model, names = config("POS", "NEU", "NEG"), ["POS", "NEU", "NEG"]
    rows = pickle.loads(pickle.dumps(tok.Dataset("a", TASK, model=model)))
    assert ([row["labels"] for row in rows], rows.labels) == ([0, 2], {"label": names})
    loader = tok.Loader(["a", "b"], 4, task=TASK, model=model, shuffle=False)
    assert (loader.next_batch()["labels"].tolist(), loader.labels) == ([0, 1, 2, 0], {"label": names})
    with pytest.raises(tok.TokError, match="'label' has other labels"):
        tok.Loader(["a", "b"], 4, task=TASK)

    assert numbers("a", model=config("LABEL_0", "LABEL_1")) == ([1, 0], ["neg", "pos"])
    with pytest.raises(tok.TokError, match="also has 'neu'"):
        numbers("b", model=config("neg", "pos"))
    with pytest.warns(tok.TokWarning, match="names the labels 'bad', 'good'"):
        assert numbers("a", model=config("bad", "good"))[0] == [1, 0]


@pytest.fixture
def pages(vocab):
    records = [
        {"text": "the net", "url": f"https://example.org/\x1b[1m{n}", "stars": n % 5} for n in range(2000)
    ]
    tok.shard(write("a.jsonl", jsonl(records)), vocab, out="s", keep=["url", "stars"], shard_size="40kB")
    return records


def test_many_different_strings_lie_beside_the_tokens_and_are_shown(pages):
    assert "example.org" not in Path("s/manifest.json").read_text() + run("inspect", "s").stdout
    assert format_of("s") == 3
    assert run_json("inspect", "s", "--doc", 1234)["kept"] == {"url": pages[1234]["url"], "stars": 4}
    assert (
        '  url: "https://example.org/\\u001b[1m1234"\n  stars: 4\n'
        in run("inspect", "s", "--doc", 1234).stdout
    )
    tok.pack("s", 16, out="packed")
    for segment in run_json("inspect", "packed", "--row", 3)["segments"]:
        assert segment["kept"]["url"] == pages[segment["line"] - 1]["url"]
    assert "stars: " in run("inspect", "packed", "--row", 3).stdout
    values, names = numbers("s", "url")
    assert [names[value] for value in values] == [page["url"] for page in pages]
    tok.export("s", to="parquet", out="rows")
    assert pyarrow.parquet.read_table("rows")["url"].to_pylist() == [page["url"] for page in pages]


def test_they_are_read_only_when_asked_for_and_verified(pages):
    path = min(Path("s").glob("*.labels.json"))
    path.write_bytes(path.read_bytes().replace(b"example", b"EXAMPLE"))
    assert tok.Dataset("s", TASK, keys=["stars"])[7]["stars"] == pages[7]["stars"]
    with pytest.raises(tok.TokError, match="is not what its manifest describes"):
        numbers("s", "url")
    assert [one["file"] for one in run_json("verify", "s", status=1)["damaged"]] == [str(path)]
