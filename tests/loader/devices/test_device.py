"""Every task gives the same batches on every device, with ranks, and after a resume."""

import itertools
import json

import numpy as np
import pytest

import tok
from helpers.hazards import simulated_cuda

TASKS = {
    "causal": ("packed", tok.Causal()),
    "concat": ("concat", tok.Causal(ignore_index=-1)),
    "masked": ("packed", tok.Masked(whole_word=True)),
    "masked-bool": ("concat", tok.Masked(attention="bool")),
    "flat": ("packed", tok.Causal(layout="flat", position_offset=2, mask_dtype="float16")),
    "separate": ("concat", tok.Masked(layout="separate")),
    "sliding": ("packed", tok.Masked(sliding_window=3)),
    "documents": ("shards", tok.Documents(24, buckets=[12, 16])),
    "sentence-pairs": ("nli", tok.Documents(20, field=("premise", "hypothesis"), buckets="auto")),
    "fields": ("nli", tok.Fields({"premise": 14, "hypothesis": 12}, buckets="auto")),
    "tags": ("tagged", tok.Documents(24, buckets="auto")),
    "translation": ("pairs", tok.Translation("en", "es", 40, 40, buckets="auto", pad_to="bucket")),
    "spans": ("shards", tok.SpanCorruption(32, 16, pack_sequences=True)),
}
CONVERSATIONS = {
    "chat-rows": ("chat-rows", tok.Causal()),
    "chat-flat": ("chat-rows", tok.Causal(layout="flat")),
    "fields-longest": ("nli", tok.Fields(pad_to="longest")),
    "chats": ("chats", tok.Documents(400, buckets="auto")),
    "preferences": ("preferences", tok.Preference()),
    "preferences-max": ("preferences", tok.Preference(400, pad_to="max")),
}
ALL = TASKS | CONVERSATIONS


def loader_of(built, name, all_keys=True, **options):
    folder, task = ALL[name]
    usual = (
        tok.Loader(built / folder, 8, task=task, num_workers=0).next_batch() if task.KIND == "shards" else ()
    )
    keys = [*usual, *task.default_keys(False), *task.OTHER_KEYS, "row"] if all_keys else None
    return tok.Loader(built / folder, 8, task=task, keys=keys, shuffle_buffer=128, **options)


def assert_same(built, name, check, **options):
    for all_keys in (True, False):
        pairs = zip(
            loader_of(built, name, all_keys), loader_of(built, name, all_keys, **options), strict=True
        )
        for expected, found in itertools.islice(pairs, 6):
            assert_equal(found, expected, check)


def assert_equal(found, expected, check):
    assert set(found) == set(expected)
    for key, values in expected.items():
        if isinstance(values, dict):
            assert_equal(found[key], values, check)
        elif isinstance(values, int):
            assert found[key] == values
        else:
            assert values.flags.c_contiguous
            assert np.array_equal(check(found[key], values), values), key


def check_tensor(tensor, like):
    assert (tensor.is_contiguous(), str(tensor.dtype)) == (True, f"torch.{like.dtype}")
    return tensor.cpu().numpy()


@pytest.mark.parametrize("name", ALL)
def test_torch_on_the_cpu(built, name):
    assert_same(built, name, check_tensor, device="cpu")


@pytest.mark.parametrize("name", ALL)
def test_what_cuda_would_compute(built, name, monkeypatch):
    with simulated_cuda(monkeypatch):
        assert_same(built, name, check_tensor, device="cuda", num_workers=2, streams=2, prefetch_factor=4)


def test_ids_with_the_top_bit_survive_the_ring(monkeypatch):
    with simulated_cuda(monkeypatch):
        for top in (65_535, 70_000):
            batch = tok.Loader(
                [[32_768, top, 1]], 1, seq_len=2, device="cuda", prefetch_factor=1
            ).next_batch()
            assert batch["input_ids"].cpu().tolist() == [[32_768, top]]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ALL)
def test_cuda(built, name):
    assert_same(built, name, check_tensor, device="cuda", streams=2, num_workers=2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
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

        if count > 1 and ALL[name][1].describe(()).shapes_vary:
            with pytest.raises(tok.UsageError, match="same number of lines"):
                loader_of(built, name, device=target)
        else:
            assert_same(built, name, check, device=target)


@pytest.mark.parametrize("name", [name for name in TASKS if name not in ("flat", "separate", "sliding")])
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

    for step in (0, min(5, len(epoch) - 2), len(epoch) - 1):
        parts = list(halves(step))
        for key, expected in epoch[step].items():
            joined = np.concatenate([part[key] for part in parts])
            assert np.array_equal(joined[: len(expected)], expected)
            if key in ("labels", "targets", "topic", "label"):
                assert (joined[len(expected) :] == getattr(task, "ignore_index", -100)).all()
