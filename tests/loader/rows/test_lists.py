import numpy as np
import pytest

import tok


def test_lists_of_ids():
    loader = tok.Loader([list(range(7)), list(range(7, 14))], 2, seq_len=3, shuffle=False, dtype="int32")
    batches = [loader.next_batch() for _ in range(3)]
    assert (loader.num_batches, batches[0]["targets"].dtype, loader.vocab) == (2, np.int32, None)
    assert [b["input_ids"].tolist() for b in batches] == [
        [[0, 1, 2], [3, 4, 5]],
        [[6, 7, 8], [9, 10, 11]],
        [[0, 1, 2], [3, 4, 5]],
    ]
    assert batches[1]["targets"].ravel().tolist() == list(range(7, 13))
    with pytest.raises(tok.TokError, match="no batch"):
        tok.Loader([[1, 2, 3]], 2, seq_len=3)
    for data in ([[1, -1]], ["text"], [[0.5]]):
        with pytest.raises(tok.UsageError, match="not a list of ids"):
            tok.Loader(data, 1, seq_len=1)
