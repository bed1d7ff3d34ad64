"""Every task gives the same batches on every device, with ranks, and after a resume."""

import contextlib
import itertools
import json

import numpy as np
import pytest

import tok
from tok.loader import devices
from tok.loader.ops import TorchOps
from tok.loader.ring import Ring

TASKS = {
    "causal": ("packed", tok.Causal()),
    "concat": ("concat", tok.Causal(ignore_index=-1)),
    "masked": ("packed", tok.Masked(whole_word=True)),
    "masked-bool": ("concat", tok.Masked(attention="bool")),
    "documents": ("shards", tok.Documents(24, buckets=[12, 16])),
    "translation": ("pairs", tok.Translation("en", "es", 40, 40, buckets="auto", pad_to="bucket")),
    "spans": ("shards", tok.SpanCorruption(32, 16, pack_sequences=True)),
}


def loader_of(built, name, all_keys=True, **options):
    folder, task = TASKS[name]
    keys = [*task.KEYS, *task.OTHER_KEYS, "row", *["topic"] * (name == "documents")] if all_keys else None
    return tok.Loader(built / folder, 8, task=task, keys=keys, shuffle_buffer=128, **options)


def assert_same(built, name, check, **options):
    for all_keys in (True, False):
        pairs = zip(
            loader_of(built, name, all_keys), loader_of(built, name, all_keys, **options), strict=True
        )
        for expected, found in itertools.islice(pairs, 6):
            assert set(found) == set(expected)
            for key, values in found.items():
                assert expected[key].flags.c_contiguous
                assert np.array_equal(check(values, expected[key]), expected[key]), key


def check_tensor(tensor, like):
    assert (tensor.is_contiguous(), str(tensor.dtype)) == (True, f"torch.{like.dtype}")
    return tensor.cpu().numpy()


class HostLink(devices.CudaLink):
    """CUDA's packing, views and arithmetic, on the CPU."""

    def __init__(self, torch):
        self._torch = torch

    def pinned(self, size):
        tensor = self._torch.empty(size, dtype=self._torch.uint8)
        return tensor, tensor.numpy()

    def side_stream(self, index):
        return contextlib.nullcontext()

    def upload(self, pinned, size):
        return pinned[:size].clone()

    record_event = wait_on_host = wait_on_stream = keep_for_stream = lambda *arguments: None


@pytest.fixture
def through_the_ring(monkeypatch):
    import torch

    def open_device(device, dtype, finish, slots, streams):
        if device is None:
            return devices.Device(finish, "int64")
        return devices.TorchRing(
            finish, TorchOps(torch, "int64", "cpu"), Ring(HostLink(torch), slots, streams)
        )

    monkeypatch.setattr("tok.loader.loading.open_device", open_device)


@pytest.mark.parametrize("name", TASKS)
def test_torch_on_the_cpu(built, name):
    assert_same(built, name, check_tensor, device="cpu")


@pytest.mark.parametrize("name", TASKS)
def test_what_cuda_would_compute(built, name, through_the_ring):
    assert_same(built, name, check_tensor, device="ring", num_workers=2)


def test_ids_with_the_top_bit_survive_the_ring(through_the_ring):
    for top in (65_535, 70_000):
        assert tok.Loader([[32_768, top, 1]], 1, seq_len=2, device="ring").next_batch()[
            "input_ids"
        ].tolist() == [[32_768, top]]


@pytest.mark.gpu
@pytest.mark.parametrize("name", TASKS)
def test_cuda(built, name):
    assert_same(built, name, check_tensor, device="cuda", streams=2, num_workers=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_jax_devices_and_shardings(built, name, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    import jax

    mesh = jax.sharding.Mesh(np.array(jax.devices("cpu")), ("data",))
    for target, count in (
        (jax.devices("cpu")[1], 1),
        (jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data")), 2),
    ):

        def check(array, like, count=count):
            assert len(array.devices()) == count
            assert jax.devices("cpu")[1] in array.devices()
            assert array.dtype == (np.int32 if like.dtype.kind == "i" else like.dtype)
            return np.asarray(array)

        assert_same(built, name, check, device=target)


@pytest.mark.parametrize("name", TASKS)
def test_ranks_share_out_one_sequence_which_resumes_exactly(built, name):
    folder, task = TASKS[name]
    whole = tok.Loader(built / folder, 192, task=task, shuffle_buffer=500, drop_last=False)
    epoch = list(whole)

    def halves(step):
        for rank in range(2):
            loader = tok.Loader(
                built / folder, 96, task=task, shuffle_buffer=500, drop_last=False, rank=rank, world_size=2
            )
            loader.load_state_dict(json.loads(json.dumps(whole.state_dict() | {"rows": 192 * step})))
            yield loader.next_batch()

    for step in (0, 5, len(epoch) - 1):
        parts = list(halves(step))
        for key, expected in epoch[step].items():
            joined = np.concatenate([part[key] for part in parts])
            assert np.array_equal(joined[: len(expected)], expected)
            if key in ("labels", "targets", "topic"):
                assert (joined[len(expected) :] == getattr(task, "ignore_index", -100)).all()
