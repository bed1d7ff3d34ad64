"""The CUDA path: against a simulated torch.cuda, and with `make test-gpu` on CUDA itself."""

import threading

import numpy as np
import pytest

import tok
from helpers.hazards import simulated_cuda
from tok.loader.devices.cuda import Cuda

GUARDS = ("_wait_on_host", "_wait_on_stream", "_keep_for_stream")
IDS = [np.arange(24 * 4 * 16 + 1) * 41 % 65_521]  # each tells its position, and half need the top bit
SCENES = [(workers, streams, slow) for workers, streams in ((0, 1), (1, 1), (2, 2)) for slow in (False, True)]


def make(**options):
    return tok.Loader(IDS, 4, seq_len=16, **{"prefetch_factor": 2} | options)


def simulate(monkeypatch, workers, streams, trainer_is_slow):
    """Whether the trainer computed on exactly the batches that were sent."""
    results = []
    with simulated_cuda(monkeypatch), make(device="cuda", num_workers=workers, streams=streams) as loader:
        for batch in loader:
            results.append(batch["input_ids"] * 65_536 + batch["targets"])
            if not trainer_is_slow:
                results[-1].cpu()
        found = [result.cpu().numpy() for result in results]
    return np.array_equal(found, [batch["input_ids"] * 65_536 + batch["targets"] for batch in make()])


@pytest.mark.parametrize("scene", SCENES)
def test_every_batch_arrives_whole(monkeypatch, scene):
    assert simulate(monkeypatch, *scene)


@pytest.mark.parametrize("guard", GUARDS)
def test_without_any_one_guard_some_do_not(monkeypatch, guard):
    monkeypatch.setattr(Cuda, guard, lambda self, argument: None)
    assert not all(simulate(monkeypatch, *scene) for scene in SCENES)


@pytest.mark.parametrize("workers", [0, 1])
def test_the_trainer_s_device_and_stream_are_left_alone(monkeypatch, workers):
    with simulated_cuda(monkeypatch, gpus=2) as cuda, make(device="cuda:1", num_workers=workers) as loader:
        stream = cuda.current_stream()
        loader.next_batch()
        assert (cuda.current_device(), cuda.current_stream(), cuda.uploaded_to) == (0, stream, {1})


@pytest.mark.parametrize(("gpus", "local_rank", "index"), [(1, "3", 0), (4, "3", 3), (2, "-1", 0)])
def test_auto_takes_the_gpu_that_this_process_sees(monkeypatch, gpus, local_rank, index):
    monkeypatch.setenv("LOCAL_RANK", local_rank)
    with simulated_cuda(monkeypatch, gpus) as cuda, make(device="auto") as loader:
        loader.next_batch()
        assert cuda.uploaded_to == {index}


def test_workers_copy_at_the_same_time(monkeypatch):
    both_inside, upload = threading.Barrier(2, timeout=20), Cuda._upload
    first_two = iter([both_inside.wait] * 2)

    def upload_together(*arguments):
        next(first_two, int)()
        return upload(*arguments)

    monkeypatch.setattr(Cuda, "_upload", upload_together)
    assert simulate(monkeypatch, 2, 2, False)


def test_a_change_to_one_batch_spares_the_backward_pass_of_another(monkeypatch):
    import torch

    with simulated_cuda(monkeypatch) as cuda, make(device="cuda", prefetch_factor=8, num_workers=0) as loader:
        with torch.inference_mode():
            loader.next_batch(), loader.next_batch()
        first, second = loader.next_batch()["input_ids"], loader.next_batch()["input_ids"]
        cuda.synchronize()
    assert first.untyped_storage().data_ptr() == second.untyped_storage().data_ptr()
    loss = torch.nn.Embedding(65_536, 1)(first).sum()
    second.zero_()
    loss.backward()


def test_workers_go_on_while_a_graph_is_captured(monkeypatch):
    with simulated_cuda(monkeypatch) as cuda:
        cuda.capturing = True
        assert len(list(make(device="cuda"))) == 24
        monkeypatch.setattr("tok.loader.devices.cuda._driver", lambda: None)
        with pytest.raises(RuntimeError, match="capturing"):
            make(device="cuda").next_batch()


@pytest.mark.gpu
def test_workers_go_on_while_a_graph_is_captured_on_cuda():
    import torch

    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with make(device="cuda", prefetch_factor=4000) as loader:
        loader.next_batch()
        with torch.cuda.graph(graph):
            for _ in range(20_000):
                counter += 1
    graph.replay()
    assert counter.item() == 20_000


def on_cuda(stall, without, monkeypatch):
    import torch

    def sleep():
        torch.cuda._sleep(20_000_000)

    if without:
        monkeypatch.setattr(Cuda, without, lambda self, argument: None)
    if stall == "copy":
        upload = Cuda._upload
        monkeypatch.setattr(Cuda, "_upload", lambda *arguments: sleep() or upload(*arguments))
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
