"""The batches of tagged words and of lists of labels, against `tokenizers` and a short twin."""

import json
import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet
import pytest
import tokenizers

import tok
from helpers.frames import framing_tokenizer, tagged_records
from helpers.support import jsonl, write


def config(*labels):
    """As much of a config of `transformers` as tok.Documents reads."""
    made = SimpleNamespace(id2label=dict(enumerate(labels)), num_labels=len(labels), model_type="bert")
    made.get_text_config = lambda: made
    return made


def shard_tags(out, *tags, **options):
    records = [{"tokens": ["w1"] * len(own), "tags": own} for own in tags]
    tok.shard(records, "vocab", out=out, tags="tags", **options)


def labels_in(data, **options):
    rows = pickle.loads(pickle.dumps(tok.Dataset(data, tok.Documents(4), **options)))
    return sorted(row["labels"].tolist() for row in rows)


@pytest.mark.parametrize("options", [{}, {"buckets": "auto"}, {"pad_to": "longest"}])
def test_a_tag_lies_on_its_words_first_piece(built, options):
    records, tokenizer = tagged_records(), tokenizers.Tokenizer.from_file(str(built / "vocab/tokenizer.json"))
    tokenizer.enable_truncation(14)
    keys = ["input_ids", "labels", "word_ids", "kinds", "row"]
    loader = tok.Loader(built / "tagged", 50, task=tok.Documents(14, **options), keys=keys)
    tags, kinds = loader.labels["tags"], loader.labels["kinds"]
    for batch in loader:
        tokenizer.enable_padding(length=batch["input_ids"].shape[1])
        for ids, labels, word_ids, ones, row in zip(*(batch[key].tolist() for key in keys), strict=True):
            made = tokenizer.encode(records[row]["tokens"], is_pretokenized=True)
            assert (ids, word_ids) == (made.ids, [-1 if word is None else word for word in made.word_ids])
            assert labels == [
                -100 if word in (None, before) else tags.index(records[row]["tags"][word])
                for before, word in zip([None, *made.word_ids], made.word_ids, strict=False)
            ]
            assert ones == [kind in records[row]["kinds"] for kind in kinds]
    assert batch["kinds"].dtype == np.float32
    assert 0 < loader.stats()["account"]["changed"]["truncated"] < len(records)


def test_word_ids_are_kept_from_models_and_unread_tags_are_counted(built):
    task, usual = tok.Documents(14), ["input_ids", "attention_mask", "labels"]
    assert list(tok.Loader(built / "tagged", 2, task=task).next_batch()) == [*usual, "word_ids", "kinds"]
    assert list(tok.Dataset(built / "tagged", task, model=config())[0]) == usual
    assert tok.Dataset(built / "tagged", task, keys=["word_ids", "kinds"]).account["unread"] == ["tags"]


def test_words_without_tags_have_no_labels_and_no_frame_that_the_tokenizer_lacks():
    framing_tokenizer("gpt2")
    tok.shard([{"tokens": ["w0", "", "w1 w2"]}], "vocab", out="shards", field="tokens", words=True)
    batch = tok.Loader("shards", 1, task=tok.Documents(4)).next_batch()
    assert {key: values.tolist() for key, values in batch.items()} == {
        "input_ids": [[5, 6, 7, 0]],
        "attention_mask": [[1, 1, 1, 0]],
        "word_ids": [[0, 2, 2, -1]],
    }


def test_mixed_folders_must_number_their_tags_alike_or_have_a_config_do_it():
    framing_tokenizer("bert")
    shard_tags("one", ["O", "B-X"])
    shard_tags("other", ["B-Y", "O"])
    tok.shard(["w1"], "vocab", out="plain")
    with pytest.raises(tok.TokError, match="'tags' has other labels"):
        labels_in(["one", "other"])
    assert labels_in(["one", "other"], model=config("O", "B-Y", "B-X")) == [
        [-100, 0, 2, -100],
        [-100, 1, 0, -100],
    ]
    with pytest.raises(tok.TokError, match="also has 'B-Y'"):
        labels_in(["one", "other"], model=config("O", "B-X"))
    with pytest.raises(tok.TokError, match="differ in their words or tags"):
        labels_in(["one", "plain"])
    with pytest.raises(tok.TokError, match="would lose the words"):
        tok.Dataset("one", tok.Fields(4))


def test_a_row_of_labels_is_as_wide_as_the_models_output():
    framing_tokenizer("bert")
    for name, lists in (("low", [[1], []]), ("high", [[0, 2]])):
        write(f"{name}.jsonl", jsonl({"text": "w1", "labels": own} for own in lists))
        tok.shard(f"{name}.jsonl", "vocab", out=name, keep="labels")
    assert labels_in("low") == [[0, 0], [0, 1]]
    with pytest.raises(tok.TokError, match="'labels' has other labels"):
        labels_in(["low", "high"])
    assert labels_in(["low", "high"], model=config(*"abcd")) == [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 1, 0]]


def test_filler_that_a_loss_would_count_gets_a_warning(recwarn):
    warnings.simplefilter("always")
    framing_tokenizer("bert")
    for name, label in (("floats", 0.5), ("classes", 1), ("lists", ["x"])):
        tok.shard([{"text": "w1", "label": label}] * 3, "vocab", out=name, keep="label")
    for data, task, keys, warns in (
        ("floats", tok.Documents(4), None, True),
        ("lists", tok.Documents(4), ["labels"], True),
        ("classes", tok.Fields(4), None, True),
        ("classes", tok.Documents(4), None, False),
        ("floats", tok.Documents(4), ["label", "row"], False),
    ):
        recwarn.clear()
        tok.Loader(data, 1, task=task, keys=keys, rank=0, world_size=2, drop_last=False)
        assert any("filled up" in str(warning.message) for warning in recwarn) == warns


def test_declared_classes_mix_with_plain_numbers_only_while_they_keep_their_own():
    framing_tokenizer("bert")
    features = {"label": {"_type": "ClassLabel", "names": ["good", "bad"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(
        pyarrow.table({"text": ["w1"], "label": [0]}, metadata=metadata), "named.parquet"
    )
    tok.shard("named.parquet", "vocab", out="named", keep="label")
    tok.shard([{"text": "w1", "label": 1}], "vocab", out="plain", keep="label")
    for folders in (["named", "plain"], ["plain", "named"]):
        rows = tok.Dataset(folders, tok.Documents(4), model=config("good", "bad"))
        assert sorted(row["labels"] for row in rows) == [0, 1]
        with pytest.raises(tok.TokError, match="has other labels"):
            tok.Dataset(folders, tok.Documents(4), model=config("bad", "good"))
    with pytest.raises(tok.TokError, match="0 for 'good', 1 for 'bad'"):
        tok.shard("named.parquet", "vocab", out="some", where="label != bad")


def test_numbers_that_were_joined_into_one_text_get_a_warning_whose_advice_works():
    framing_tokenizer("bert")
    write("a.csv", 'text,labels\nw1,"0,2"\nw2,1\n')
    with pytest.warns(tok.TokWarning, match="such as '0,2'"):
        tok.shard("a.csv", "vocab", out="texts", keep="labels")
    write("a.csv", 'text,labels\nw1,"[0, 2]"\nw2,[1]\n')
    tok.shard("a.csv", "vocab", out="lists", keep="labels")
    assert labels_in("lists") == [[0, 1, 0], [1, 0, 1]]
    assert "labels" in tok.export("lists", to="parquet", out="exported")["columns"]
