"""abfs://: the real client, against a model of Blob Storage's REST interface on 127.0.0.1."""

import base64
import os
import re
import zlib
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import pytest

from helpers.loopback import Handler, serving
from helpers.support import contents, jsonl, run, run_json, stories, write

pytestmark = pytest.mark.scale
ROOT = "abfs://data@account.dfs.core.windows.net"  # the connection string sends it to the model
DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def tag_of(data):
    return f"0x{zlib.crc32(data):X}"


class Blobs(Handler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        url, blobs = urlsplit(self.path), self.server.blobs
        name, query = (
            unquote(url.path).removeprefix("/account/data").removeprefix("/"),
            dict(parse_qsl(url.query)),
        )
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if query.get("restype") == "container":
            return self.reply(200, self.listing(query) if query.get("comp") == "list" else b"")
        if self.command == "PUT":
            return self.put(name, body)
        if name not in blobs:
            return self.refuse(404, "BlobNotFound")
        if self.command == "DELETE":
            del blobs[name]
            return self.reply(202)
        data = blobs[name]
        headers = {"ETag": f'"{tag_of(data)}"', "x-ms-blob-type": "BlockBlob"}
        if not (wanted := re.search(r"(\d+)-(\d+)", self.headers.get("x-ms-range", ""))):
            return self.reply(200, data, headers)
        first, last = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
        if first > last:
            return self.refuse(416, "InvalidRange")
        return self.reply(
            206, data[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        )

    do_GET = do_HEAD = do_PUT = do_DELETE = serve

    def put(self, name, body):
        blobs = self.server.blobs
        if name.endswith("/manifest.json"):
            self.server.before_manifest()
        if self.headers.get("If-None-Match") == "*" and name in blobs:
            return self.refuse(409, "BlobAlreadyExists")
        if (tag := self.headers.get("If-Match")) and tag.strip('"') != tag_of(blobs.get(name, b"")):
            return self.refuse(412, "ConditionNotMet")
        blobs[name] = body
        return self.reply(201)

    def listing(self, query):
        prefix, entries = query.get("prefix", ""), {}
        for name, data in sorted(self.server.blobs.copy().items()):
            inner, slash, _ = name.removeprefix(prefix).partition("/")
            if name.startswith(prefix) and slash and query.get("delimiter"):
                entries[inner + slash] = f"<BlobPrefix><Name>{escape(prefix + inner)}/</Name></BlobPrefix>"
            elif name.startswith(prefix):
                entries[name] = (
                    f"<Blob><Name>{escape(name)}</Name><Properties><Last-Modified>{DATE}</Last-Modified>"
                    f"<Etag>{tag_of(data)}</Etag><Content-Length>{len(data)}</Content-Length>"
                    "<BlobType>BlockBlob</BlobType></Properties></Blob>"
                )
        found = "".join(entries.values())
        return f'<EnumerationResults ContainerName="data"><Blobs>{found}</Blobs><NextMarker/></EnumerationResults>'.encode()

    def refuse(self, status, code):
        self.reply(
            status,
            f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode(),
            {"x-ms-error-code": code},
        )

    def reply(self, status, body=b"", headers=None):
        self.answer(
            status, {"Content-Type": "application/xml", "Last-Modified": DATE} | (headers or {}), body
        )


@pytest.fixture
def azure(monkeypatch):
    with serving(Blobs) as server:
        server.blobs, server.before_manifest = {}, lambda: None
        for name in [name for name in os.environ if name.startswith("AZURE_")]:
            monkeypatch.delenv(name)
        settings = {
            "DefaultEndpointsProtocol": "http",
            "AccountName": "account",
            "AccountKey": base64.b64encode(b"dummy-key").decode(),
            "BlobEndpoint": f"{server.url}/account",
        }
        monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", ";".join(map("=".join, settings.items())))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("cache"))
        yield server


def folder_in(azure, prefix):
    inside = {
        name.removeprefix(f"{prefix}/"): data
        for name, data in azure.blobs.items()
        if name.startswith(f"{prefix}/")
    }
    return {name: data for name, data in inside.items() if "/" not in name}


def test_every_file_is_read_under_a_name_of_its_own(azure, vocab):
    for n, text in enumerate(stories(20)):
        azure.blobs[f"corpus/{n:02}.txt"] = write(f"corpus/{n:02}.txt", text).read_bytes()
    run("shard", "corpus", "--vocab", vocab, "-o", "local")
    for url in (f"{ROOT}/corpus", f"{ROOT}/corpus/*.txt", "az://data/corpus/"):
        assert run_json("shard", url, "--vocab", vocab, "-o", "out", "--force")["documents"] == 20
        assert contents("out") == contents("local")


def test_folders_are_written_replaced_and_read(azure, vocab):
    write("a.jsonl", jsonl(stories(300)))
    for out in ("local", f"{ROOT}/out"):
        for flags in (["--min-chars", 60], ["--force"]):
            run("clean", "a.jsonl", "-o", f"{out}/clean", *flags)
            run("shard", f"{out}/clean", "--vocab", vocab, "-o", f"{out}/shards", "--force")
        run("pack", f"{out}/shards", "-o", f"{out}/packed")
    for name in ("clean", "shards", "packed"):
        assert folder_in(azure, f"out/{name}") == contents(f"local/{name}"), name
    assert run_json("verify", f"{ROOT}/out")["ok"]
    assert "row" in run("decode", f"{ROOT}/out/packed", "--step", 0, "--batch-size", 2).stdout


@pytest.mark.parametrize("replacing", [False, True])
def test_a_commit_replaces_only_what_was_found(azure, vocab, replacing):
    flags = ["shard", write("a.jsonl", jsonl(stories(50))), "--vocab", vocab, "-o", f"{ROOT}/out", "--force"]
    if replacing:
        run(*flags)
    azure.before_manifest = lambda: azure.blobs.update({"out/manifest.json": b"another run's"})
    assert "another run has committed" in run(*flags, "--fraction", 0.5, status=1).stderr
    assert azure.blobs["out/manifest.json"] == b"another run's"
