"""The ring's three guards, on a simulated device and on CUDA."""

import collections

import numpy as np
import pytest

import tok
from hazards import GUARDS, LateDevice
from tok.loader.ring import Ring


def simulate(streams, ahead, trainer_is_slow, without=None):
    """Whether the trainer computed on exactly the batches that were sent."""
    device = LateDevice(streams)
    if without:
        setattr(device, without, lambda argument: None)
    ring, pending, seen = Ring(device, 3, streams), collections.deque(), []
    for step in range(40 + ahead):
        pending.append(ring.send({"tokens": np.full(32, 40_000 + step, np.uint16)}, lambda arrived: arrived))
        if len(pending) > ahead:
            batch, event = pending.popleft()
            ring.receive(batch, event)
            device.launch(
                lambda memory=batch["tokens"].memory: seen.append(set(memory.view(np.uint16).tolist()))
            )
            del batch
            if not trainer_is_slow:
                device.compute.run()
    device.compute.run()
    return seen == [{40_000 + step} for step in range(40)]


SCENES = [(streams, ahead, slow) for streams in (1, 2) for ahead in (0, 1, 5) for slow in (False, True)]


def test_every_batch_arrives_whole():
    assert all(simulate(*scene) for scene in SCENES)


@pytest.mark.parametrize("guard", GUARDS)
def test_without_any_one_guard_some_do_not(guard):
    assert not all(simulate(*scene, without=guard) for scene in SCENES)


def on_cuda(stall, without, monkeypatch):
    import torch

    from tok.loader.devices import CudaLink

    def sleep():
        torch.cuda._sleep(20_000_000)

    if without:
        monkeypatch.setattr(CudaLink, without, lambda self, argument: None)
    if stall == "copy":
        upload = CudaLink.upload
        monkeypatch.setattr(CudaLink, "upload", lambda *arguments: sleep() or upload(*arguments))
    ids = [np.arange(64 * 8 * 128 + 1) % 65_521]  # each tells its position, and half need the top bit
    options = {"seq_len": 128, "prefetch_factor": 6}
    results = []
    for batch in tok.Loader(ids, 8, device="cuda", **options):
        if stall == "compute":
            sleep()
        results.append(batch["input_ids"] * 65_536 + batch["targets"])  # nothing here waits for the GPU
    expected = [batch["input_ids"] * 65_536 + batch["targets"] for batch in tok.Loader(ids, 8, **options)]
    return np.array_equal(torch.stack(results).cpu().numpy(), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("stall", [None, "copy", "compute"])
def test_every_batch_arrives_whole_on_cuda(stall, monkeypatch):
    assert on_cuda(stall, None, monkeypatch)


@pytest.mark.gpu
@pytest.mark.parametrize(("guard", "stall"), list(zip(GUARDS, ("copy", "copy", "compute"), strict=True)))
def test_without_any_one_guard_some_do_not_on_cuda(guard, stall, monkeypatch):
    assert on_cuda(None, None, monkeypatch)  # also warms the allocators, whose first calls synchronize
    assert not on_cuda(stall, guard, monkeypatch)
