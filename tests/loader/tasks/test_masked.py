import numpy as np
import pytest

import tok
from helpers.loading import joined

X = -100


def masks(built, task, epoch=0, seed=0):
    loader = tok.Loader(
        built / "packed",
        500,
        task=task,
        keys=["input_ids", "labels"],
        shuffle=False,
        drop_last=False,
        seed=seed,
    )
    loader.set_epoch(epoch)
    return joined(loader, "input_ids", "labels")


def test_masks(built):
    (original,), vocab = (
        joined(tok.Loader(built / "packed", 500, shuffle=False, drop_last=False), "input_ids"),
        tok.load_vocab(built / "vocab"),
    )
    shown, labels = masks(built, tok.Masked())
    chosen, special = labels != X, np.isin(original, vocab.special_ids)
    assert not (chosen & special).any()
    assert np.array_equal(np.where(chosen, labels, shown), original)
    assert chosen.sum() / (~special).sum() == pytest.approx(0.15, abs=0.003)
    masked, same = shown[chosen] == vocab.mask_id, shown[chosen] == original[chosen]
    assert (masked.mean(), same.mean()) == pytest.approx((0.8, 0.1), abs=0.007)
    replacements = shown[chosen][~masked & ~same]
    assert not np.isin(replacements, vocab.special_ids).any()
    assert len(set(replacements.tolist())) > 540
    for other in (masks(built, tok.Masked(), epoch=1), masks(built, tok.Masked(), seed=1)):
        assert (other[1] != X)[chosen].mean() < 0.17
    assert np.array_equal(masks(built, tok.Masked(fixed=True)), masks(built, tok.Masked(fixed=True), epoch=3))
    assert np.array_equal(tok.Dataset(built / "packed", tok.Masked())[77]["labels"], labels[77])

    chosen = masks(built, tok.Masked(whole_word=True))[1] != X
    inner = np.array([piece.startswith("##") for piece in vocab.pieces])[original][:, 1:]
    assert inner.sum() > 1000
    assert np.array_equal(chosen[:, 1:][inner], chosen[:, :-1][inner])
    assert chosen.sum() / (~special).sum() == pytest.approx(0.15, abs=0.004)


def test_the_attention_mask_keeps_segments_apart(built):
    keys = ["attention_mask", "segment_ids"]
    batch = tok.Loader(built / "packed", 20, task=tok.Masked(), keys=keys).next_batch()
    same = batch["segment_ids"][:, None, :, None] == batch["segment_ids"][:, None, None, :]
    assert np.array_equal(batch["attention_mask"], np.where(same, 0, np.finfo(np.float32).min))
