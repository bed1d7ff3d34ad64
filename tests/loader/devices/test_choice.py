import pytest

import tok


def test_a_device_that_is_not_there(make):
    with pytest.raises(tok.TokError, match="cuda:99 was asked for"):
        make(device="cuda:99")
    for options in (
        {"device": "gpu0"},
        {"dtype": "float32"},
        {"keys": ["nothing"]},
        {"rank": 2, "world_size": 2},
        {"seq_len": 5},
    ):
        with pytest.raises(tok.UsageError):
            make(**options)
