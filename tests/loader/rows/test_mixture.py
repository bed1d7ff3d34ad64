import numpy as np
import pytest

import tok
from helpers.loading import rows
from helpers.support import numbered_shards


def test_a_mixture_follows_its_weights_and_each_source_runs_on():
    for name, count in (("a", 30), ("b", 90)):
        numbered_shards([6] * count, name)
        tok.pack(name, 8, out=f"{name}-packed")
    data = {"a-packed": 0.75, "b-packed": 0.25}
    loader = tok.Loader(data, 8, keys=["row", "source", "input_ids"])
    batches = [batch for _ in range(3) for batch in loader]
    assert len(loader) == 15
    assert all(batch["source"].sum() == 2 for batch in batches)
    found, sources = (np.concatenate([batch[key] for batch in batches]) for key in ("row", "source"))
    laps = found[sources == 0].reshape(9, 30)
    assert (np.sort(laps) == np.arange(30)).all()
    assert len({tuple(lap) for lap in laps}) == 9
    assert sorted(found[sources == 1]) == list(range(90))
    last = batches[-1]
    assert all(
        (tok.Dataset(list(data)[s])[r]["input_ids"] == ids).all()
        for r, s, ids in zip(*last.values(), strict=True)
    )
    resumed = tok.Loader({"a-packed": 3, "b-packed": 1}, 8, keys=["row"])
    resumed.load_state_dict(loader.state_dict() | {"rows": 112})
    assert rows(resumed) == rows([last])
    tok.pack("a", 9, out="longer")
    with pytest.raises(tok.TokError, match="row length"):
        tok.Loader({"a-packed": 1, "longer": 1}, 2)
