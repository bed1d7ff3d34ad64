"""tok.loader.integrations.callers reads the call stack. These fail when the code that it looks for there moves."""

import pytest

import tok
from tok.loader.integrations import callers

pytestmark = pytest.mark.slow


def test_accelerate_is_seen_as_it_measures_and_reads_a_dataset():
    from accelerate import Accelerator
    from torch.utils.data import DataLoader, IterableDataset

    seen = []

    class Watched(IterableDataset):
        def __len__(self):
            seen.append(callers.within_accelerate())
            return 1

        def __iter__(self):
            seen.append(callers.within_accelerate())
            return iter(())

    plain = DataLoader(Watched(), batch_size=None)
    assert (len(plain), next(iter(plain), None), set(seen)) == (1, None, {False})
    prepared = Accelerator(cpu=True).prepare(plain)
    seen.clear()
    assert len(prepared) == 1
    with pytest.raises(ValueError, match="does not contain any data"):
        next(iter(prepared))
    assert len(seen) >= 2
    assert all(seen)


def test_accelerate_reads_exactly_one_step_ahead():
    import torch
    from accelerate import Accelerator

    made = []

    class Counting(torch.utils.data.IterableDataset):
        def __iter__(self):
            return (made.append(step) or torch.tensor([step]) for step in range(4))

    prepared = Accelerator(cpu=True).prepare(torch.utils.data.DataLoader(Counting(), batch_size=None))
    assert [len(made) for _ in prepared] == [2, 3, 4, 4]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_dataset_follows_accelerate_s_epoch_until_it_is_given_one(built, ranks):
    from accelerate import Accelerator
    from accelerate.data_loader import prepare_data_loader
    from torch.utils.data import DataLoader

    def make():
        return tok.Dataset(built / "packed", tok.Masked(0.5), keys=["row", "labels"])

    def is_in(epoch):
        batch, reference = next(iter(prepared)), make()
        reference.set_epoch(epoch)
        return batch["labels"].tolist() == [reference[row]["labels"].tolist() for row in batch["row"]]

    Accelerator(cpu=True)
    dataset = make()
    prepared = prepare_data_loader(
        DataLoader(dataset, 2, shuffle=True), num_processes=ranks, process_index=0, use_seedable_sampler=True
    )
    prepared.set_epoch(3)
    assert (is_in(3), is_in(0)) == (True, False)
    dataset.set_epoch(7)
    prepared.set_epoch(4)
    assert is_in(7)


def test_what_accelerate_would_slice_wrongly_is_refused(built):
    from accelerate import Accelerator
    from torch.utils.data import DataLoader

    loader = tok.Loader(built / "packed", 4, task=tok.Causal(layout="flat"), device="cpu")
    with pytest.raises(tok.UsageError, match="without prepare"):
        list(Accelerator(cpu=True).prepare(DataLoader(loader.as_torch_dataset(), batch_size=None)))
