"""The note of which documents a vocabulary was learned from."""

import numpy as np
import pytest

from tok.stages.vocab.sampled import NO_LIMIT, SampledHashes


@pytest.mark.parametrize("seed", range(40))
def test_the_lowest_hashes_are_kept_however_jobs_and_blocks_divide_them(seed, monkeypatch):
    most = 20
    monkeypatch.setattr("tok.stages.vocab.sampled.MOST_HASHES", most)
    random = np.random.default_rng(seed)
    hashes = random.integers(0, random.choice([15, 25, 1000]), random.integers(300), dtype=np.uint64)
    summed = SampledHashes()
    for of_job in np.array_split(hashes, random.integers(1, 6)):
        job = SampledHashes()
        for block in np.array_split(of_job, random.integers(1, 6)):
            job.add(block)
        summed.merge(job)

    different = sorted(set(hashes.tolist()))
    found = summed.sampled()
    assert found.hashes.tolist() == different[:most]
    assert found.limit == (different[most - 1] if len(different) > most else NO_LIMIT)
