"""The loss mask reaches every kind of batch, held to an oracle that shares no code with tok."""

import itertools

import numpy as np
import pytest

import tok
from helpers.conversations import (
    CHATML,
    assistant,
    chat_vocab,
    expected,
    random_conversations,
    shard_chats,
    user,
)
from helpers.support import stories

CONVERSATIONS = random_conversations(60, seed=5)
LENGTH = 256


def labelled(ids, mask):
    return ids, [token if trained else -100 for token, trained in zip(ids, mask, strict=True)]


WANTED = [labelled(*expected(CHATML, messages)) for messages in CONVERSATIONS]


def segments(batches, key="labels"):
    """Each segment's ids and its values of that key."""
    for batch in batches:
        for ids, values, numbers in zip(batch["input_ids"], batch[key], batch["segment_ids"], strict=True):
            assert (values[numbers == 0] == -100).all()
            for number in range(1, numbers.max() + 1):
                yield ids[numbers == number].tolist(), values[numbers == number].tolist()


@pytest.fixture
def rows():
    shard_chats(CONVERSATIONS)
    return tok.pack("shards", LENGTH, out="packed", file_size="2kB").out


@pytest.mark.parametrize("layout", ["packed", "flat", "separate"])
def test_causal_trains_on_the_answers_alone(rows, layout):
    keys = ["input_ids", "labels", "targets", "segment_ids"]
    batches = list(tok.Loader(rows, 4, task=tok.Causal(layout=layout), keys=keys, drop_last=False))
    assert sorted(segments(batches)) == sorted(WANTED)
    shifted = [(ids, [*labels[1:], -100]) for ids, labels in WANTED]
    assert sorted(segments(batches, "targets")) == sorted(shifted)


def test_a_dataset_has_the_mask_and_restarts_the_positions(rows):
    dataset = tok.Dataset(rows, keys=["input_ids", "labels", "segment_ids", "position_ids"])
    batches = [{key: values[None] for key, values in row.items()} for row in dataset]
    assert sorted(segments(batches)) == sorted(WANTED)
    for row in dataset:
        starts = np.flatnonzero(np.diff(row["segment_ids"], prepend=0))
        assert np.flatnonzero(row["position_ids"] == 0).tolist() == starts.tolist()


@pytest.mark.filterwarnings("error", "ignore:the assistant's turn ends")
@pytest.mark.parametrize("order", [1, -1])
def test_a_mixture_with_plain_text_trains_on_all_of_that(rows, order):
    tok.shard(stories(30), chat_vocab(), out="text")
    tok.pack("text", LENGTH, out="text-rows")
    texts = [[*ids.tolist(), chat_vocab().eos_id] for ids in tok.open("text")]
    keys = ["input_ids", "labels", "segment_ids"]
    loader = tok.Loader([rows, "text-rows"][::order], 4, keys=keys, drop_last=False)
    assert sorted(segments(loader)) == sorted([*WANTED, *((ids, [-100, *ids[1:]]) for ids in texts)])

    loader = tok.Loader(["shards", "text"][::order], 4, task=tok.Documents(LENGTH), drop_last=False)
    assert sorted(unpadded(loader)) == sorted([*WANTED, *((ids, ids) for ids in texts)])


def unpadded(batches, prefix=""):
    for batch in batches:
        ids, real, labels = (batch[prefix + key] for key in ("input_ids", "attention_mask", "labels"))
        assert (labels[real == 0] == -100).all()
        for line, length in enumerate(real.sum(1)):
            yield ids[line, :length].tolist(), labels[line, :length].tolist()


def test_documents_gives_them_unpacked_and_tells_of_those_that_it_cuts():
    shard_chats(CONVERSATIONS)
    loader = tok.Loader("shards", 7, task=tok.Documents(LENGTH), shuffle=False, drop_last=False)
    assert list(unpadded(loader)) == WANTED
    kept = [(ids, labels) for ids, labels in WANTED if max(labels[1:40]) >= 0]
    with (
        pytest.warns(UserWarning, match=f"left out {len(WANTED) - len(kept)} documents? as too long"),
        pytest.warns(UserWarning, match=f"cuts the end off {sum(len(ids) > 40 for ids, _ in kept)} conv"),
    ):
        loader = tok.Loader("shards", 7, task=tok.Documents(40), shuffle=False, drop_last=False)
    assert list(unpadded(loader)) == [(ids[:40], labels[:40]) for ids, labels in kept]


def test_a_task_that_would_lose_the_mask_is_refused(rows):
    for folder, task in ((rows, tok.Masked()), ("shards", tok.SpanCorruption(32, 16))):
        with pytest.raises(tok.TokError, match="would lose their loss mask"):
            tok.Loader(folder, 1, task=task)
    with pytest.raises(tok.TokError, match="needs preference pairs"):
        tok.Loader("shards", 1, task=tok.Preference())


PROMPTS = [[*messages, user("and?")] for messages in CONVERSATIONS]
PAIRS = [
    {"prompt": prompt, "chosen": [assistant("the cat " * (n % 4))], "rejected": [assistant("42 " * (n % 5))]}
    for n, prompt in enumerate(PROMPTS)
]


def wanted_side(side):
    return [labelled(*expected(CHATML, pair["prompt"] + pair[side], answers=[-1])) for pair in PAIRS]


@pytest.mark.parametrize("pad_to", ["longest", "max"])
def test_a_pair_has_its_loss_on_the_last_answers(pad_to):
    shard_chats(PAIRS)
    task = tok.Preference(LENGTH, pad_to=pad_to)
    batches = list(tok.Loader("shards", 7, task=task, shuffle=False, drop_last=False))
    for side in ("chosen", "rejected"):
        assert list(unpadded(batches, f"{side}_")) == wanted_side(side)
    for batch in batches:
        longest = max(batch[f"{side}_attention_mask"].sum(1).max() for side in ("chosen", "rejected"))
        assert {values.shape[1] for values in batch.values()} == {longest if pad_to == "longest" else LENGTH}
    dataset = tok.Dataset("shards", task)
    collated = dataset.collate([dataset[index] for index in range(7)])
    assert all(np.array_equal(collated[key], values) for key, values in batches[0].items())


@pytest.mark.parametrize("overflow", ["drop", "truncate"])
def test_a_long_pair_is_dropped_unless_both_answers_survive_the_cut(overflow):
    shard_chats(PAIRS)
    length, pairs = 80, list(zip(wanted_side("chosen"), wanted_side("rejected"), strict=True))
    if overflow == "drop":
        kept = [all(len(ids) <= length for ids, _ in pair) for pair in pairs]
    else:
        kept = [all(max(labels[:length]) >= 0 for _, labels in pair) for pair in pairs]
    assert 0 < sum(kept) < len(pairs)
    with pytest.warns(UserWarning, match=f"left out {kept.count(False)} documents as too long"):
        task = tok.Preference(length, overflow=overflow)
        loader = tok.Loader("shards", 5, task=task, shuffle=False, drop_last=False)
    cut = [(ids[:length], labels[:length]) for (ids, labels), _ in itertools.compress(pairs, kept)]
    assert list(unpadded(loader, "chosen_")) == cut
