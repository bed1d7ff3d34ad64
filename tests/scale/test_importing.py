"""`tok import` from a web server and on Ray, both on 127.0.0.1."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.loopback import Handler, serving
from helpers.support import contents, jsonl, numbered_shards, run, write

pytestmark = pytest.mark.scale


class Ranges(Handler):
    def do_GET(self):
        data, headers = Path(self.path[1:]).read_bytes(), {"ETag": '"1"'}
        if (part := self.range_of(data)) is not None:
            return self.answer(206, headers, part)
        return self.answer(200, headers, data)

    do_HEAD = do_GET


@pytest.fixture
def files():
    records = [{"input_ids": ids} for ids in numbered_shards(range(1, 60))]
    run("export", "shards", "--to", "megatron", "-o", "x")
    write("x.jsonl", jsonl(records))
    pq.write_table(pa.Table.from_pylist(records), "x.parquet", row_group_size=10)
    return [("x.bin", "megatron"), ("x.bin", "nanogpt"), ("x.jsonl", "ids"), ("x.parquet", "ids")]


def test_a_url_gives_the_bytes_of_a_local_file(files):
    with serving(Ranges) as server:
        for name, kind in files:
            for out, place in (("local", name), ("remote", f"{server.url}/{name}")):
                tok.import_ids(place, "shards", from_=kind, out=out, shard_size=2000, force=True)
            assert contents("remote") == contents("local")


def test_ray_gives_the_bytes_of_one_process(files):
    command = ["import", "x.bin", "--from", "nanogpt", "--vocab", "shards", "--shard-size", 2000]
    run(*command, "-o", "threads")
    run(*command, "-o", "ray", "--ray", "local")
    assert contents("ray") == contents("threads")
