"""Damage in the shards never reaches rows."""

import shutil
from pathlib import Path

import pytest

import tok
from helpers.support import contents, numbered_shards
from tok.base.progress import Reporter
from tok.reports.verification import verify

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


@pytest.mark.parametrize("repair", ["verify", "by hand"])
def test_rows_that_an_earlier_tok_made_from_damage_are_rebuilt(repair, monkeypatch):
    numbered_shards(LENGTHS, shard_size=1500)
    tok.pack("shards", 16, out="reference")
    damage("tokens")
    with monkeypatch.context() as patch:
        patch.setattr("tok.stages.pack.checking.check_arrays", lambda *arguments: None)
        tok.pack("shards", 16, out="packed")
    (record,) = Path("packed/.tok").glob("job-*")
    record.write_text(record.read_text().replace(',"checked":true', ""))
    assert contents("packed") != contents("reference")
    if repair == "verify":
        verify(Path("shards"), 1, Reporter())
    else:
        shutil.rmtree("shards")
    numbered_shards(LENGTHS, shard_size=1500)
    assert tok.pack("shards", 16, out="packed", force=repair == "by hand").files_reused == 0
    assert contents("packed") == contents("reference")
    assert tok.pack("shards", 16, out="packed", force=True).files_reused == 1
