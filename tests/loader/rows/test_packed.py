import numpy as np
import pytest

import tok
from helpers.loading import joined, packed_folders
from helpers.support import wordpiece


@pytest.mark.parametrize("strategy", ["best-fit", "concat"])
def test_origin_names_the_shards_that_each_token_came_from(strategy):
    vocab = wordpiece("abc")  # whose ids are 5, 6 and 7
    for word in "abc":
        tok.shard([f"{word} " * (n % 23 + 1) for n in range(60)], vocab, out=word)
    tok.pack(["a", "b"], 16, out="first", strategy=strategy, frame="none", file_size=600)
    tok.pack("c", 16, out="second", strategy=strategy, frame="none")
    loader = tok.Loader(
        ["first", "second"], 7, keys=["input_ids", "origin"], drop_last=False, rank=1, world_size=2
    )
    ids, origins = joined(loader, "input_ids", "origin")
    assert np.array_equal(origins, np.where(ids == 0, -1, ids - 5))
    assert set(origins.ravel()) == {-1, 0, 1, 2}


def test_a_damaged_folder_of_a_mixture_is_named(tmp_path):
    packed_folders(a=9, b=9)
    (path,) = tmp_path.glob("b/*.segments.npy")
    path.chmod(0o644)
    np.load(path, mmap_mode="r+")[:] = 99
    with pytest.raises(tok.TokError, match="/b is damaged"):
        tok.Loader(["a", "b"], 8).next_batch()
