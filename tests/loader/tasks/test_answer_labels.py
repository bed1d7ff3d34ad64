"""An answer whose kept `label` is false, as in KTO's data, goes nowhere without that label."""

import pickle
import types

import pyarrow.parquet
import pytest

import tok
from helpers.conversations import (
    assistant,
    chat_vocab,
    random_conversations,
    shard_chats,
    tokenizer_json,
    user,
)
from helpers.support import write
from helpers.tiny_models import tiny_llama

pytestmark = pytest.mark.filterwarnings("ignore:the assistant's turn ends")
TASK = tok.Documents(64)
SPELLINGS = [
    (["true", "false", "True", "FALSE"], [1, 0, 1, 0]),
    (["0", "1"], [0, 1]),
    (["yes", "no"], [1, 0]),
    (["true", "false", "True", "FALSE", "0", "1", "yes", "no", "Yes", "NO"], [1, 0, 1, 0, 0, 1, 1, 0, 1, 0]),
    (["yes", "yes"], [1, 1]),
    (["No", "no"], [0, 0]),
]


def table(labels, name="kto.csv", column="label"):
    lines = (f"the cat {number},42,{label}\n" for number, label in enumerate(labels))
    return write(name, f"prompt,completion,{column}\n{''.join(lines)}")


def shard_labels(labels, out="shards", column="label", **options):
    return shard_chats(table(labels, f"{out}.csv", column), out=out, keep=column, **options)


def labels_in(data, **options):
    return [row["label"] for row in tok.Dataset(data, TASK, **options)]


def config(**values):
    made = types.SimpleNamespace(get_text_config=lambda: made, **values)
    return made


@pytest.mark.parametrize(("spelled", "wanted"), SPELLINGS)
def test_a_good_answer_is_1_and_a_bad_one_0(spelled, wanted):
    shard_labels(spelled)
    assert labels_in("shards") == wanted
    assert [row["label"] for row in pickle.loads(pickle.dumps(tok.Dataset("shards", TASK)))] == wanted
    batch = tok.Loader("shards", len(wanted), task=TASK, shuffle=False).next_batch()
    assert (batch["label"].tolist(), batch["labels"].shape) == (wanted, (len(wanted), 64))
    tok.export("shards", to="parquet", out="table")
    assert pyarrow.parquet.read_table("table")["label"].to_pylist() == wanted


def test_shards_and_splits_that_each_have_one_spelling():
    files = [table([label] * 2, f"{label}.csv") for label in ("yes", "false", "No", "1")]
    validation = table(["YES"], "held.csv")
    assert shard_chats(tuple(files), keep="label", validation=validation, shard_size=60).shards > 1
    shards = tok.open("shards")
    assert labels_in("shards") == [int(shards.locate(n)[0] in ("yes.csv", "1.csv")) for n in range(8)]
    assert labels_in("shards-validation") == [1]


def test_under_a_model_it_keeps_its_name_and_its_meaning():
    shard_labels(["yes", "no"])
    rows = tok.Dataset("shards", TASK, model=config(id2label={0: "yes", 1: "no"}))
    assert list(rows[0]) == ["input_ids", "attention_mask", "labels", "label"]
    assert ([row["label"] for row in rows], rows.labels) == ([1, 0], {"label": ["no", "yes"]})
    assert rows[0]["labels"].tolist() == tok.Dataset("shards", TASK, ["labels"])[0]["labels"].tolist()


def test_keys_that_leave_it_out_have_it_counted_as_unread():
    shard_labels(["yes", "no"])
    assert tok.Dataset("shards", TASK, ["input_ids", "labels"]).account["unread"] == ["label"]


def test_a_mixture_may_spell_it_in_several_ways_but_not_lack_it():
    spelled = {"a": ["yes", "no"], "b": ["true", "false"], "c": ["YES", "No"]}
    for name, labels in spelled.items():
        shard_labels(labels, name)
    rows = tok.Dataset(list(spelled), TASK, ["row", "label"])
    assert sorted((row["row"], row["label"]) for row in rows) == [(0, 1)] * 3 + [(1, 0)] * 3
    shard_chats(random_conversations(3), out="bare")
    for folders in (["a", "bare"], ["bare", "a"]):
        with pytest.raises(tok.TokError, match="differ in their kept columns"):
            tok.Dataset(folders, TASK)


def test_other_texts_make_it_classes_with_a_warning():
    shard_labels(["yes", "no", "maybe"])
    with pytest.warns(tok.TokWarning, match="has false values, but also 'maybe'"):
        assert labels_in("shards") == [2, 1, 0]


@pytest.mark.parametrize("column", ["label", "Label"])
@pytest.mark.parametrize(
    "labels", [["true", "FALSE"], ["1", "0"], ["1.0", "0.0"], ["yes", "No"], ["?", "false"]]
)
def test_what_would_lose_it_refuses(labels, column):
    shard_labels(labels, column=column)
    refusal = rf"(?s)1 conversation whose '{column}' is false.*shards.csv:3.*{column} == true.*tok.Documents"
    with pytest.raises(tok.TokError, match=refusal):
        tok.pack("shards", 64, out="packed")
    for trainer in ("megatron", "llmc", "nanogpt"):
        with pytest.raises(tok.TokError, match=refusal):
            tok.export("shards", to=trainer, out="tokens")


def test_pack_looks_at_every_folder_and_split():
    shard_chats(random_conversations(3), out="bare")
    shard_labels(["yes"], validation=table(["no"], "held.csv"))
    with pytest.raises(tok.TokError, match="shards-validation has 1 conversation"):
        tok.pack(["bare", "shards"], 256, out="packed")


def test_the_advice_leads_to_shards_that_pack():
    records = [{"messages": [user("the"), assistant("cat")], "label": n < 2} for n in range(5)]
    shard_chats(records, keep="label", where="label == true")
    assert tok.pack("shards", 64, out="packed").documents == 2


@pytest.mark.parametrize("labels", [["yes", "TRUE"], ["1", "2"], ["math", "code"]])
def test_labels_with_no_false_value_pack(labels):
    shard_labels(labels)
    assert tok.pack("shards", 64, out="packed").documents == 2


def test_the_label_of_plain_text_is_a_class():
    tok.shard(
        [{"text": "the cat", "label": label} for label in ("yes", "No", "no")],
        chat_vocab(),
        out="shards",
        keep="label",
    )
    assert labels_in("shards") == [2, 0, 1]
    assert tok.pack("shards", 64, out="packed").documents == 3


@pytest.mark.slow
def test_trainer_gets_it_through_collate_and_its_own_collators_are_refused():
    import transformers as t

    shard_labels(["yes", "no", "no", "yes"])
    model = tiny_llama(len(chat_vocab()))
    rows = tok.Dataset("shards", TASK, model=model)
    arguments = t.TrainingArguments("out", use_cpu=True, per_device_eval_batch_size=4, disable_tqdm=True)

    def first_batch(collator, dataset=rows):
        return next(iter(t.Trainer(model, arguments, data_collator=collator).get_eval_dataloader(dataset)))

    expected = tok.Loader("shards", 4, task=TASK, model=model, shuffle=False).next_batch()
    assert expected["label"].tolist() == [1, 0, 0, 1]
    assert model(**expected).loss > 0

    class Own(t.data.data_collator.DataCollatorMixin):
        return_tensors = "pt"
        torch_call = staticmethod(rows.collate)

    for collator in (rows.collate, Own()):
        batch = first_batch(collator)
        assert list(batch) == list(expected) and all(batch[key].equal(expected[key]) for key in expected)

    file = write("tokenizer.json", tokenizer_json("bytes").decode())
    tokenizer = t.PreTrainedTokenizerFast(tokenizer_file=str(file), pad_token="</s>")
    padding = [t.DataCollatorWithPadding(tokenizer), t.DataCollatorForSeq2Seq(tokenizer)]
    for collator in (None, *padding, t.DataCollatorWithFlattening()):
        with pytest.raises(tok.TokError, match=r"data_collator=dataset\.collate"):
            first_batch(collator)
    for_classifier = tok.Dataset("shards", TASK, ["input_ids", "label"])
    assert first_batch(None, for_classifier)["labels"].tolist() == [1, 0, 0, 1]
