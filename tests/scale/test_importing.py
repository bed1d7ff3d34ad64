"""`tok import` from a web server and on Ray, both on 127.0.0.1."""

import http.server
import re
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.support import contents, jsonl, numbered_shards, run, write

pytestmark = pytest.mark.scale


class Ranges(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        data = Path(self.path[1:]).read_bytes()
        wanted = re.search(r"(\d+)-(\d*)", self.headers.get("Range", ""))
        first, stop = 0, len(data)
        if wanted:
            first, stop = int(wanted[1]), min(int(wanted[2] or stop) + 1, stop)
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Range", f"bytes {first}-{stop - 1}/{len(data)}")
        self.send_header("Content-Length", str(stop - first))
        self.send_header("ETag", '"1"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[first:stop])

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def files():
    records = [{"input_ids": ids} for ids in numbered_shards(range(1, 60))]
    run("export", "shards", "--to", "megatron", "-o", "x")
    write("x.jsonl", jsonl(records))
    pq.write_table(pa.Table.from_pylist(records), "x.parquet", row_group_size=10)
    return [("x.bin", "megatron"), ("x.bin", "nanogpt"), ("x.jsonl", "ids"), ("x.parquet", "ids")]


def test_a_url_gives_the_bytes_of_a_local_file(files):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name, kind in files:
            for out, place in (("local", name), ("remote", f"http://127.0.0.1:{server.server_port}/{name}")):
                tok.import_ids(place, "shards", from_=kind, out=out, shard_size=2000, force=True)
            assert contents("remote") == contents("local")
        server.shutdown()


def test_ray_gives_the_bytes_of_one_process(files):
    command = ["import", "x.bin", "--from", "nanogpt", "--vocab", "shards", "--shard-size", 2000]
    run(*command, "-o", "threads")
    run(*command, "-o", "ray", "--ray", "local")
    assert contents("ray") == contents("threads")
