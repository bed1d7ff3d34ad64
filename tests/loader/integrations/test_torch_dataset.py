import pytest

from helpers.loading import rows


def test_a_data_loader_never_repeats_the_data(make):
    from torch.utils.data import DataLoader

    wrapped = DataLoader(make().as_torch_dataset(), batch_size=None)
    reference = make()
    assert [rows(wrapped), rows(wrapped), len(wrapped)] == [rows(reference), rows(reference), len(reference)]
    with pytest.raises(Exception, match="num_workers=0"):
        list(DataLoader(make().as_torch_dataset(), batch_size=None, num_workers=1))
