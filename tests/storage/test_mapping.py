import gc
from pathlib import Path

import pytest

import tok
from helpers.loading import pairs_of
from helpers.support import numbered_shards


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_all_folders_share_one_budget_of_maps(monkeypatch, tmp_path):
    def maps():
        return Path("/proc/self/maps").read_text().count(str(tmp_path))

    for name in "abc":
        numbered_shards([6] * 20, name, shard_size=20)
    gc.collect()
    monkeypatch.setattr("tok.storage.mapping.MOST_MAPS", 30)
    options = {"task": tok.Documents(8), "keys": ["source", "row"], "num_workers": 0, "prefetch_factor": 1}
    loader, seen = tok.Loader(["a", "b", "c"], 2, **options), []
    for batch in loader:
        seen += pairs_of([batch])
        assert maps() <= 30
    assert (len(set(seen)), maps() > 0) == (60, True)
    del loader
    gc.collect()
    assert maps() == 0
