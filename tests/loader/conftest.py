import pytest

import tok


@pytest.fixture
def make(built):
    def make(batch_size=50, data=built / "packed", **options):
        return tok.Loader(data, batch_size, **{"keys": ["row"], "shuffle_buffer": 512} | options)

    return make
