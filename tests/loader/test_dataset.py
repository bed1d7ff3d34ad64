import pickle

import numpy as np
import pytest

import tok
from helpers.loading import packed_folders


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_dataset_pickles_by_path_and_its_epoch_reaches_running_workers(built, start):
    from torch.utils.data import DataLoader

    dataset = tok.Dataset(built / "packed", tok.Masked(), keys=["labels"])
    loader = DataLoader(
        dataset, 4, sampler=range(4), num_workers=1, persistent_workers=True, multiprocessing_context=start
    )
    seen = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        seen += [batch["labels"].tolist() for batch in loader]
        copy = pickle.loads(pickled := pickle.dumps(dataset))
        assert seen[-1] == [copy[row]["labels"].tolist() for row in range(4)]
    assert seen[0] != seen[1]
    assert len(pickled) < 1000
    assert list(tok.Dataset(built / "packed")[-1]) == ["input_ids", "labels", "position_ids"]
    with pytest.raises(IndexError):
        dataset[len(dataset)]


@pytest.mark.parametrize(
    "data", [{"a": 1, "b": 2}, ["a", "b"], [tok.Phase("a", rows=20), tok.Phase({"a": 1, "b": 1}, rows=50)]]
)
def test_of_several_folders_index_i_is_the_loader_s_position_i(data):
    packed_folders(a=30, b=11)
    options = {"task": tok.Masked(), "keys": ["source", "row", "labels"], "seed": 3}
    dataset = pickle.loads(pickle.dumps(tok.Dataset(data, **options)))
    batches = list(tok.Loader(data, 1, **options))
    assert len(dataset) == len(batches)
    for index in np.random.default_rng(0).permutation(len(dataset)):
        assert all(np.array_equal(dataset[index][key], values[0]) for key, values in batches[index].items())


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return value if isinstance(value, int) else (value.dtype, value.tolist())


def test_a_plan_refuses_to_be_shuffled():
    from torch.utils.data import DataLoader, DistributedSampler

    packed_folders(a=30)
    dataset = tok.Dataset(tok.Phase("a", rows=20), keys=["row"])
    with pytest.raises(tok.UsageError, match="shuffle=False"):
        DataLoader(dataset, 4, shuffle=True)
    with pytest.raises(tok.UsageError, match="shuffle=False"):
        list(DistributedSampler(dataset, 2, 0))
    assert len(list(DataLoader(dataset, 4, sampler=DistributedSampler(dataset, 2, 0, shuffle=False)))) == 3
    with pytest.warns(UserWarning, match="num_train_epochs=1"):
        dataset.set_epoch(1)


@pytest.mark.parametrize(
    "task",
    [
        tok.Masked(),
        tok.Masked(sliding_window=2, mask_dtype="bfloat16"),
        tok.Causal(layout="flat"),
        tok.Masked(layout="separate"),
    ],
)
def test_collate_gives_the_loader_s_batch(built, task):
    import torch

    dataset = tok.Dataset(built / "packed", task)
    expected = tok.Loader(built / "packed", 5, task=task, shuffle=False, device="cpu").next_batch()
    found = next(iter(torch.utils.data.DataLoader(dataset, 5, collate_fn=dataset.collate)))
    assert plain(found) == plain(expected)
    assert set(dataset[0]) == set(expected)
