import collections
import random
import tracemalloc

import numpy as np
import pytest

import tok
from helpers.support import contents, numbered_shards, wordpiece
from tok.tokens.packed.reader import Packed

PAD, BOS, EOS = 0, 2, 3


def segments(folder):
    """(row, document, ids) of each, after checking the padding."""
    packed = Packed(folder)
    for index in range(len(packed)):
        row = packed.row(index)
        *parts, padding = np.split(row.tokens, np.cumsum(row.lengths))
        assert (padding == PAD).all()
        yield from (
            (index, document, part.tolist())
            for document, part in zip(row.documents.tolist(), parts, strict=True)
        )


def lengths(seed, seq_len):
    rng = random.Random(seed)
    return [
        rng.choice((0, 1, seq_len - 2, seq_len - 1, seq_len, rng.randint(1, 9), rng.randint(1, 4 * seq_len)))
        for _ in range(300)
    ]


@pytest.mark.parametrize("seq_len", [3, 16, 100])
@pytest.mark.parametrize("frame", ["segment", "document"])
def test_best_fit_drops_nothing_and_cuts_only_what_cannot_fit(seq_len, frame):
    documents = numbered_shards(lengths(0, seq_len), shard_size=3000)
    result = tok.pack("shards", seq_len, out="packed", frame=frame, file_size=5000)
    found = collections.defaultdict(list)
    for _, document, ids in segments("packed"):
        found[document].append(ids)
    expected = {}
    for number, ids in enumerate(documents):
        if ids and frame == "segment":
            expected[number] = [
                [BOS, *ids[at : at + seq_len - 2], EOS] for at in range(0, len(ids), seq_len - 2)
            ]
        elif ids:
            expected[number] = [[BOS, *ids, EOS][at : at + seq_len] for at in range(0, len(ids) + 2, seq_len)]
    assert {n: sorted(parts) for n, parts in found.items()} == {
        n: sorted(parts) for n, parts in expected.items()
    }
    total = sum(len(part) for parts in expected.values() for part in parts)
    assert (result.tokens, result.efficiency) == (total, total / (result.rows * seq_len))
    assert result.documents_cut == sum(len(parts) > 1 for parts in expected.values())
    assert result.documents_empty == documents.count([])


@pytest.mark.parametrize("seq_len", [1, 7, 64])
def test_concat_makes_every_token_a_target_once(seq_len):
    documents = numbered_shards(lengths(1, 20))
    result = tok.pack("shards", seq_len, out="packed", strategy="concat", file_size=4000)
    packed = Packed("packed")
    rows = [packed.row(index) for index in range(len(packed))]
    assert sum(row.lengths.sum() < seq_len + 1 for row in rows) <= result.files
    pairs = collections.Counter(
        (a, b)
        for row in rows
        for a, b in zip(row.tokens[:-1].tolist(), row.tokens[1 : row.lengths.sum()].tolist(), strict=False)
    )
    expected = collections.Counter(
        pair for ids in documents if ids for pair in zip([BOS, *ids, EOS], [*ids, EOS, BOS], strict=True)
    )
    expected[EOS, BOS] -= result.files
    assert pairs == expected
    for _, document, ids in segments("packed"):
        assert str(ids)[1:-1] in str([BOS, *documents[document], EOS])


def test_every_file_samples_all_the_folders_in_the_same_way_each_time():
    numbered_shards([10] * 3000, "a")
    numbered_shards([11] * 3000, "b")
    for out, options in {"one": {"workers": 1}, "many": {"workers": 4}, "other": {"seed": 1}}.items():
        result = tok.pack(["a", "b"], 128, out=out, file_size=20_000, **options)
    assert contents("one") == contents("many") != contents("other")
    packed = Packed("one")
    assert result.files == 7
    for index in range(7):
        assert 0.35 < (packed.array(packed.arrays_of(index)["documents"]) < 3000).mean() < 0.65


def test_reruns_and_refusals():
    numbered_shards([5] * 50)
    tok.pack("shards", 16, out="packed")
    assert tok.pack("shards", 16, out="packed").files_reused == 1
    with pytest.raises(tok.TokError, match="force=True"):
        tok.pack("shards", 32, out="packed")
    tok.pack("shards", 32, out="packed", force=True)
    tok.pack("shards", 32, out="fresh")
    assert contents("packed") == contents("fresh")
    tok.shard(["a"], wordpiece(["a"]), out="foreign")
    with pytest.raises(tok.TokError, match="different vocabularies"):
        tok.pack(["shards", "foreign"], out="x")
    for options in ({"seq_len": 2}, {"strategy": "worst-fit"}, {"strategy": "concat", "frame": "segment"}):
        with pytest.raises(tok.UsageError):
            tok.pack("shards", out="x", **options)
    with pytest.raises(tok.TokError, match="`tok shard` writes"):
        tok.pack("packed", out="x")


@pytest.mark.parametrize(("strategy", "seq_len"), [("concat", 1), ("best-fit", 3)])
def test_very_short_rows_take_little_memory(strategy, seq_len):
    numbered_shards([5000] * 80)
    tracemalloc.start()
    try:
        rows = tok.pack("shards", seq_len, out="packed", strategy=strategy, workers=1).rows
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert rows >= 400_000
    assert peak < 30_000_000
