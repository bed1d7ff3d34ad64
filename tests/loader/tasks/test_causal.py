import itertools

import numpy as np
import pytest

import tok
from helpers.support import numbered_shards
from tok.tokens.packed.reader import Packed

X = -100


@pytest.mark.parametrize("folder", ["packed", "concat"])
def test_causal_keys_against_a_loop_over_segments(built, folder):
    packed, task = Packed(built / folder), tok.Causal()
    for batch in itertools.islice(
        tok.Loader(built / folder, 300, keys=[*task.KEYS, *task.OTHER_KEYS, "row"]), 20
    ):
        edges = []
        for line, index in enumerate(batch["row"].tolist()):
            row = packed.row(index)
            cells = [
                (number + 1, place) for number, length in enumerate(row.lengths) for place in range(length)
            ]
            cells += [(0, place) for place in range(65 - len(cells))]
            tokens = [*row.tokens.tolist(), 0][:65]
            real = [
                X if not number or not place else token
                for token, (number, place) in zip(tokens, cells, strict=True)
            ]
            running = [token if number else X for token, (number, _) in zip(tokens, cells, strict=True)]
            assert batch["input_ids"][line].tolist() == tokens[:64]
            assert batch["targets"][line].tolist() == (running if folder == "concat" else real)[1:]
            assert batch["labels"][line].tolist() == real[:64]
            assert (
                list(
                    zip(
                        batch["segment_ids"][line].tolist(), batch["position_ids"][line].tolist(), strict=True
                    )
                )
                == cells[:64]
            )
            edges += [64 * line + at for at, (_, place) in enumerate(cells[:64]) if not place]
        assert (batch["cu_seqlens"].tolist(), batch["cu_seqlens"].dtype) == ([*edges, 300 * 64], np.int32)


def test_padding_is_known_from_segments_not_from_its_id():
    numbered_shards([2], pad="[SEP]")
    tok.pack("shards", 6, out="packed")
    batch = tok.Loader("packed", 1).next_batch()
    assert (batch["input_ids"][0, 3:].tolist(), batch["targets"][0, 2:].tolist()) == ([3, 3, 3], [3, X, X, X])
