"""Folders of a vocabulary and of its extension give the batches that they would if all were of the extension."""

import functools
import http.server
import pickle

import numpy as np
import pytest

import tok
from helpers.conversations import assistant, chat_vocab, shard_chats, user
from helpers.loopback import serving
from helpers.related import extended, narrow, pruned, shard_words, wide, with_only_roles

TASKS = [
    tok.Causal(),
    tok.Masked(0.9),
    tok.Masked(0.5, whole_word=True),
    tok.Documents(16, field="text", buckets="auto"),
    tok.Translation("text", "other", 16, 16),
    tok.SpanCorruption(16, 16, field="text"),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The folders old and again have the same ids. The old vocabulary has no mask token, pad token or sentinels."""
    out, old = tmp_path_factory.mktemp("extended"), with_only_roles(narrow(), "unk", "bos", "eos")
    for name, vocab in {"old": old, "again": wide(), "new": wide()}.items():
        shard_words(out / f"{name}-shards", vocab, new=name == "new", field=["text", "other"])
        tok.pack(
            out / f"{name}-shards", 16, out=out / f"{name}-packed", field="text", pad="[PAD]", frame="segment"
        )
    return out


def assert_same(batches, expected):
    for batch, other in zip(batches, expected, strict=True):
        assert batch.keys() == other.keys()
        assert all(np.array_equal(batch[key], other[key]) for key in batch)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: type(task).__name__)
def test_lists_and_plans_in_any_order(folders, task):
    old, again, new = (folders / f"{name}-{task.KIND}" for name in ("old", "again", "new"))
    for data_of in (
        lambda replay: [new, replay],
        lambda replay: [tok.Phase(replay, rows=16), tok.Phase({replay: 1, new: 3}, rows=64)],
    ):
        loader = tok.Loader(data_of(old), 8, task=task)
        batches = list(loader)
        assert_same(batches, tok.Loader(data_of(again), 8, task=task))
        assert max(batch["input_ids"].max() for batch in batches) > 1 << 16
        assert loader.vocab.source == wide().source


@pytest.mark.parametrize("task", TASKS[1::4], ids=lambda task: type(task).__name__)
def test_a_dataset_in_another_process(folders, task):
    rows = tok.Dataset({folders / f"{name}-{task.KIND}": 1 for name in ("old", "new")}, task)
    copy = pickle.loads(pickle.dumps(rows))
    assert_same(copy, rows)
    assert copy.vocab == wide()


def test_a_run_on_old_rows_goes_on_into_a_phase_of_new_ones(folders):
    old, new = folders / "old-packed", folders / "new-packed"
    before = tok.Loader(old, 4)
    before.skip(2)
    after = tok.Loader([tok.Phase(old, rows=20), tok.Phase(new, rows=20)], 4)
    after.load_state_dict(before.state_dict())
    assert_same([after.next_batch()], [before.next_batch()])


@pytest.mark.scale
@pytest.mark.parametrize("task", TASKS[1::4], ids=lambda task: type(task).__name__)
def test_folders_behind_a_url(folders, task):
    names = [f"{name}-{task.KIND}" for name in ("old", "new")]
    with (
        serving(functools.partial(http.server.SimpleHTTPRequestHandler, directory=folders)) as server,
        tok.Loader([f"{server.url}/{name}" for name in names], 8, task=task, cache="cache") as remote,
    ):
        assert_same(remote, tok.Loader([folders / name for name in names], 8, task=task))


def test_preference_pairs():
    old = chat_vocab(eos="<|im_end|>")
    new = extended(old, [f"unused{n}" for n in range(66_000)], merges=[["q", "z"]])
    for out, vocab, answer in (("old", old, "yes"), ("again", new, "yes"), ("new", new, "qz")):
        pair = {"chosen": [user("well"), assistant(answer)], "rejected": [user("well"), assistant("no")]}
        shard_chats([pair] * 4, vocab=vocab, out=out)
    batches = list(tok.Loader(["old", "new"], 8, task=tok.Preference()))
    assert_same(batches, tok.Loader(["again", "new"], 8, task=tok.Preference()))
    assert new.ids["qz"] in batches[0]["chosen_input_ids"]


def test_equal_vocabularies_are_not_opened(folders, monkeypatch):
    monkeypatch.setattr("tok.vocab.stored.StoredVocab.load", None)
    batch = tok.Loader([folders / "again-packed", folders / "new-packed"], 8).next_batch()
    assert batch["input_ids"].shape == (8, 16)


def test_ids_from_before_pruning_are_refused(folders):
    shard_words("small", pruned(narrow(), ["w69", "##a"]))
    with pytest.raises(tok.TokError, match=r"small was pruned from that of \S*old-shards"):
        tok.Loader([folders / "old-shards", "small"], 8, task=tok.Documents(16, field="text"))
