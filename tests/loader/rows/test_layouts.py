import numpy as np
import pytest

import tok

KEYS = ["input_ids", "labels", "origin"]


def segments_of(batch):
    lines = zip(*(batch[key] for key in (*KEYS, "segment_ids", "row")), strict=True)
    return [
        (*(values[numbers == number].tolist() for values in arrays), row)
        for *arrays, numbers, row in lines
        for number in range(1, numbers.max() + 1)
    ]


@pytest.mark.parametrize("folder", ["packed", "concat"])
@pytest.mark.parametrize("kind", [tok.Causal, tok.Masked])
def test_every_layout_holds_the_same_segments(built, folder, kind):
    def batch(keys, **options):
        return tok.Loader(built / folder, 9, task=kind(**options), keys=[*KEYS, *keys]).batch_at(3)

    segments = segments_of(batch(["segment_ids", "row"]))
    lengths = [len(segment[0]) for segment in segments]

    flat = batch(["position_ids", "cu_seq_lens_q", "max_length_k"], position_offset=2)
    for index, key in enumerate(KEYS):
        assert flat[key].tolist() == [[value for segment in segments for value in segment[index]]]
    assert flat["position_ids"].tolist() == [[2 + place for length in lengths for place in range(length)]]
    assert (flat["cu_seq_lens_q"].tolist(), flat["max_length_k"]) == ([0, *np.cumsum(lengths)], max(lengths))

    lines = batch(["attention_mask", "row"], layout="separate")
    assert segments_of(lines | {"segment_ids": lines["attention_mask"]}) == segments
    assert lines["attention_mask"].shape == (len(segments), max(lengths))
    assert (lines["labels"][lines["attention_mask"] == 0] == -100).all()


@pytest.mark.parametrize("layout", ["flat", "separate"])
def test_no_target_crosses_a_segment_and_filler_carries_no_loss(built, layout):
    options = {"task": tok.Causal(layout=layout), "keys": ["labels", "targets"], "drop_last": False}
    batch = tok.Loader(built / "concat", 9, **options).next_batch()
    assert np.array_equal(batch["targets"], np.roll(batch["labels"], -1, axis=1))
    filler = tok.Loader([[1, 2, 3]], 2, seq_len=2, rank=1, world_size=2, **options).next_batch()
    assert (filler["labels"].tolist(), filler["targets"].tolist()) == ([[-100]], [[-100]])
