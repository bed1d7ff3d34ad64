"""A real S3 server and an unreliable web server, both on 127.0.0.1."""

import gzip
import io
import itertools
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.loopback import Handler, serving
from helpers.support import contents, jsonl, run, run_json, stories, write

pytestmark = pytest.mark.scale


def corpus_files():
    texts, parquet = stories(), io.BytesIO()
    pq.write_table(pa.table({"text": texts}), parquet, row_group_size=5000)
    return {
        "a.jsonl": jsonl(texts).encode(),
        "b.jsonl.gz": gzip.compress(jsonl(texts).encode()),
        "c.parquet": parquet.getvalue(),
    }


def test_objects_give_the_bytes_of_local_files(s3, vocab):
    for name, data in corpus_files().items():
        s3.pipe(f"bucket/corpus/{name}", data)
        write(f"corpus/{name}", data)
    s3.pipe("bucket/corpus/README.md", b"not data")
    flags = ["--vocab", vocab, "--shard-size", "300kB"]
    for out, source in (
        ("local", "corpus"),
        ("folder", "s3://bucket/corpus"),
        ("glob", "s3://bucket/corpus/?.*"),
    ):
        report = run_json("shard", source, *flags, "-o", out)
        assert contents(out) == contents("local")
    assert (
        run_json("shard", "s3://bucket/corpus/", *flags, "-o", "folder")["shards_reused"] == report["shards"]
    )
    s3.pipe("bucket/corpus/a.jsonl", Path("corpus/a.jsonl").read_bytes().replace(b"the", b"ten", 1))
    assert (
        "a.jsonl has changed" in run("shard", "s3://bucket/corpus", *flags, "-o", "folder", status=1).stderr
    )


def test_a_listing_of_more_than_one_page(s3):
    s3.pipe({f"bucket/many/{n:04}.txt": str(n).encode() for n in range(1050)})
    assert [
        json.loads(line)["text"] for line in run("cat", "s3://bucket/many/*.txt").stdout.splitlines()
    ] == list(map(str, range(1050)))


def test_a_missing_object_or_permission(s3):
    s3.pipe("bucket/private.txt", b"text")
    assert "s3://bucket/nothing.txt: no such object" in run("cat", "s3://bucket/nothing.txt", status=1).stderr
    message = run(
        "cat", "s3://bucket/private.txt", status=1, env=os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}
    ).stderr
    assert ("access was refused" in message, "wrong-secret" in message) == (True, False)


@pytest.fixture
def web():
    """Of every three reads, one has its connection dropped and one is short but well-formed."""
    files, turns = corpus_files(), itertools.count()

    class Unreliable(Handler):
        def do_GET(self):
            name, _, query = self.path[1:].partition("?")
            if query != "signature=hush" or name not in (*files, "whole.jsonl"):
                return self.send_error(403 if name in files else 404)
            headers = {"ETag": '"1"'}
            part = self.range_of(files[name]) if name in files else None
            if part is None:
                return self.answer(200, headers, files.get(name, files["a.jsonl"]))
            fault, half = next(turns) % 3, part[: len(part) // 2]
            if fault == 0:
                return self.answer(206, headers | {"Content-Length": len(part)}, half)
            return self.answer(206, headers, half if fault == 1 else part)

        do_HEAD = do_GET

    with serving(Unreliable) as server:
        yield server.url.replace("://", "://user:hush@"), files


def test_dropped_connections_and_short_reads_lose_nothing_and_secrets_stay_out(web, vocab):
    address, files = web
    flags = ["--vocab", vocab, "--shard-size", "900kB", "--workers", 1]
    run("shard", *(write(name, data) for name, data in files.items()), *flags, "-o", "local")
    said = run(
        "shard", *(f"{address}/{name}?signature=hush" for name in files), *flags, "-o", "remote"
    ).stderr
    assert contents("remote") == contents("local")
    for url, message in (
        ("a.jsonl?signature=hush2", "access was refused"),
        ("x.jsonl?signature=hush", "no such object"),
        ("whole.jsonl?signature=hush", "byte ranges"),
    ):
        said += (error := run("cat", f"{address}/{url}", status=1).stderr)
        assert message in error
    assert "hush" not in said
    assert not any(b"hush" in path.read_bytes() for path in Path("remote").rglob("*") if path.is_file())
