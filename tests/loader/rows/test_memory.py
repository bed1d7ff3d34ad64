import pytest


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_batch_is_never_overwritten(make, device):
    loader, kept = make(200, keys=None, device=device), []
    for step in range(300):
        view = loader.next_batch()["targets"][3:5]
        kept += [(view, view.tolist())] * (step % 17 == 0)
    assert all(view.tolist() == copy for view, copy in kept)
