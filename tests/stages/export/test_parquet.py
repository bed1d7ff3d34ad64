"""`tok export --to parquet`, read back by pyarrow, by `tok import`, by `datasets` and by TRL."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import tok
from helpers.conversations import chat_vocab, stored
from helpers.support import ids_in, run, stories
from helpers.tiny_models import loss_of_trl, loss_on_rows, tiny_llama


@pytest.fixture(autouse=True)
def _small_row_groups(monkeypatch):
    monkeypatch.setattr("tok.stages.export.parquet.ROW_GROUP_TOKENS", 2000)


def exported(folder, split="train"):
    tok.export(folder, to="parquet", out="out", force=True)
    return pq.read_table(sorted(Path("out").glob(f"{split}-*"))).to_pydict()


def test_documents_have_their_frame_their_columns_and_their_splits(built):
    table = exported(built / "shards", "validation")
    assert table["input_ids"] == [[2, *ids, 3] for ids in ids_in(built / "shards-validation")]
    rows = tok.Dataset(built / "shards-validation", tok.Documents(8))
    assert table["topic"] == [
        tok.open(built / "shards-validation").labels["topic"][row["topic"]] for row in rows
    ]
    tok.import_ids("out", built / "vocab", from_="ids", out="back")
    assert (ids_in("back"), ids_in("back-validation")) == (
        ids_in(built / "shards"),
        ids_in(built / "shards-validation"),
    )


@pytest.mark.parametrize("name", ["packed-validation", "concat-validation", "chat-rows"])
def test_rows_are_those_of_the_loader_without_padding(built, name):
    table, rows = (
        exported(built / name),
        tok.Dataset(built / name, keys=["input_ids", "labels", "segment_ids"]),
    )
    assert table["input_ids"] == [row["input_ids"][row["segment_ids"] > 0].tolist() for row in rows]
    assert table["seq_lengths"] == [np.bincount(row["segment_ids"])[1:].tolist() for row in rows]
    assert ("labels" in table) == (name == "chat-rows")
    if "labels" in table:
        assert table["labels"] == [row["labels"][row["segment_ids"] > 0].tolist() for row in rows]


def test_conversations_come_back_with_their_masks(built):
    exported(built / "chats")
    tok.import_ids("out", tok.open(built / "chats").vocab, from_="ids", out="back")
    assert stored("back") == stored(built / "chats")


def test_the_command_line_replaces_the_whole_set_and_nothing_else(built):
    Path("out").mkdir()
    Path("out/README.md").write_text("mine")
    told = run("export", built / "packed", "--to", "parquet", "-o", "out/").stderr
    assert "SFTConfig(max_length=None, packing=False, padding_free=True)" in told
    assert "--force" in run("export", built / "chats", "--to", "parquet", "-o", "out", status=1).stderr
    files = tok.export(built / "chats", to="parquet", out="out", force=True)["files"]
    assert sorted(map(str, Path("out").iterdir())) == ["out/.tok-files.json", "out/README.md", *files]
    assert (
        "--field" in run("export", built / "preferences", "--to", "parquet", "-o", "pairs", status=2).stderr
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["chats", "chat-rows", "long-rows"])
def test_trl_gets_the_loss_of_tok_s_own_batch(built, name):
    import datasets
    from transformers import AutoTokenizer

    vocab, folder, rows = chat_vocab(eos="<|im_end|>"), built / name, built / "chat-rows"
    if name == "long-rows":  # longer than TRL's own limit
        tok.shard(stories(100), vocab, out="shards")
        folder = rows = tok.pack("shards", 1500, out="rows").out
    settings = tok.export(folder, to="parquet", out="out")["sft_config"]
    vocab.save("tokenizer")
    model, dataset = tiny_llama(len(vocab)), datasets.load_dataset("out", split="train", cache_dir="cache")
    loss = loss_on_rows(model, rows)
    found = loss_of_trl(model, dataset, AutoTokenizer.from_pretrained("tokenizer"), batch_size=3, **settings)
    assert found == pytest.approx(loss, 1e-5)
