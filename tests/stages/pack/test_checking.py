"""Damage in the shards never reaches rows."""

from pathlib import Path

import pytest

import tok
from helpers.support import contents, numbered_shards

LENGTHS = [3 + number % 13 for number in range(120)]


def damage(role):
    path = sorted(Path("shards").glob(f"*.{role}.npy"))[1]
    data = bytearray(path.read_bytes())
    data[136] ^= 1
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("part", [None, "1/2"])
@pytest.mark.parametrize("role", ["tokens", "offsets"])
def test_a_damaged_shard_stops_pack_until_shard_has_rebuilt_it(role, part):
    numbered_shards(LENGTHS, shard_size=1500)
    tok.pack("shards", 16, out="reference", file_size=500)
    tok.pack("shards", 16, out="packed", file_size=500, part="0/2")
    path = damage(role)
    with pytest.raises(tok.TokError, match=f"{path.name} is damaged"):
        tok.pack("shards", 16, out="packed", file_size=500, part=part)
    numbered_shards(LENGTHS, shard_size=1500)
    assert tok.pack("shards", 16, out="packed", file_size=500, part=part).files_reused
    assert contents("packed") == contents("reference")
