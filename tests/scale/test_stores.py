"""gs:// and hf://: the real clients, against models of the two services on 127.0.0.1."""

import collections
import hashlib
import json
import os
import re
import subprocess
import sys
import zlib
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

import tok
from helpers.loopback import Handler, serving
from helpers.support import contents, jsonl, run, stories, write

pytestmark = pytest.mark.scale
ROOTS = {"gs": "gs://bucket/corpus", "hf": "hf://datasets/team/set/corpus"}


def generation_of(data):
    return str(1 + zlib.crc32(data))


class Store(Handler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, query, files = unquote(url.path), dict(parse_qsl(url.query)), self.server.files
        if query.get("userProject") != self.server.payer:
            message = "Bucket is a requester pays bucket but no user project provided."
            return self.reply({"error": {"code": 400, "message": message}}, 400)
        if path.startswith("/download") and path.endswith("private.txt"):
            self.server.refused += 1
            return self.reply({"error": {"code": 403, "message": "no access"}}, 403)
        if match := re.fullmatch(
            r"(?:/download/storage/v1/b/bucket/o|(?:/datasets)?/team/set/resolve/main)/(.+)", path
        ):
            if match[1] not in files:
                return self.reply(None)
            whole = files[match[1]]
            data = self.range_of(whole) if "Range" in self.headers else whole
            self.server.sent.append(len(data))
            self.server.after_read()
            return self.reply(data, 206)
        entries = [
            {
                "kind": "storage#object",
                "bucket": "bucket",
                "type": "file",
                "name": name,
                "path": name,
                "size": len(data),
                "generation": generation_of(data),
            }
            | dict.fromkeys(("etag", "oid"), hashlib.sha1(data).hexdigest())
            for name, data in files.copy().items()
        ]
        if match := re.fullmatch(r"/storage/v1/b/bucket/o/(.+)", path):
            return self.reply(next((entry for entry in entries if entry["name"] == match[1]), None))
        if path.rstrip("/") == "/storage/v1/b/bucket/o":
            prefix = query.get("prefix", "")
            items = [entry for entry in entries if entry["name"].startswith(prefix)]
            deeper = [
                entry for entry in items if query.get("delimiter") and "/" in entry["name"][len(prefix) :]
            ]
            items = [entry for entry in items if entry not in deeper]
            prefixes = sorted(
                {prefix + entry["name"][len(prefix) :].partition("/")[0] + "/" for entry in deeper}
            )
            page = int(query.get("pageToken", 0))
            more = {"nextPageToken": str(page + 1)} if page + 1 < len(items) else {"prefixes": prefixes}
            return self.reply({"kind": "storage#objects", "items": items[page : page + 1], **more})
        self.server.listed += [path] * ("/tree/" in path)
        folder = [{"type": "directory", "path": "corpus", "oid": "0"}]
        hub = {
            "": {"id": "team/set"},
            "/tree/main": folder + entries * (query.get("recursive", "").lower() == "true"),
            "/tree/main/corpus": entries,
        }
        self.server.strays += [path] * (not path.startswith("/api/"))
        return self.reply(hub.get(re.sub("^/api/(datasets|models)/team/set", "", path)))

    def do_POST(self):
        """GCS's upload in one request."""
        files, query = self.server.files, dict(parse_qsl(urlsplit(self.path).query))
        boundary = f"--{self.headers.get_boundary()}".encode()
        parts = self.rfile.read(int(self.headers["Content-Length"])).split(boundary)[1:3]
        metadata, data = (part.partition(b"\n\n")[2][:-1] for part in parts)
        name = json.loads(metadata)["name"]
        if name.endswith("/manifest.json"):
            self.server.before_manifest()
            if query["ifGenerationMatch"] != (generation_of(files[name]) if name in files else "0"):
                return self.reply({"error": {"code": 412, "message": "conditionNotMet"}}, 412)
        files[name] = data
        return self.reply(
            {"bucket": "bucket", "name": name, "size": len(data), "generation": generation_of(data)}
        )

    def do_DELETE(self):
        found = self.server.files.pop(unquote(urlsplit(self.path).path).partition("/o/")[2], None)
        self.reply(None if found is None else b"")

    def reply(self, value, status=200):
        """Send bytes as they are, None as a 404, and anything else as JSON."""
        if value is None:
            value, status = {"error": {"code": 404, "message": "none"}}, 404
        self.answer(status, {}, value if isinstance(value, bytes) else json.dumps(value).encode())


@pytest.fixture
def store(monkeypatch, tmp_path):
    with serving(Store) as server:
        server.files = {"corpus/a.jsonl": jsonl(stories()).encode() * 3, "corpus/b.txt": b"The end.\n"}
        server.sent, server.strays, server.after_read = [], [], lambda: None
        server.refused, server.listed, server.before_manifest = 0, [], lambda: None
        server.payer = None
        host = f"127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith(("HF_", "GOOGLE_", "GCSFS_"))]:
            monkeypatch.delenv(name)
        # No credentials, telemetry or gRPC. Any look-up of instance metadata would come here, as a stray.
        for name, value in {
            **dict.fromkeys(("STORAGE_EMULATOR_HOST", "HF_ENDPOINT"), f"http://{host}"),
            **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), host),
            **dict.fromkeys(("FSSPEC_GS_TOKEN", "FSSPEC_GCS_TOKEN"), "anon"),
            **dict.fromkeys(("DO_NOT_TRACK", "NO_GCE_CHECK", "HF_HUB_DISABLE_XET"), "true"),
            "HF_HOME": str(tmp_path / "hub"),
            "NO_PROXY": "127.0.0.1",
        }.items():
            monkeypatch.setenv(name, value)
        yield server
    assert server.strays == []


@pytest.mark.parametrize("kind", ROOTS)
def test_objects_give_the_bytes_of_local_files_and_are_fetched_once(kind, store, vocab):
    for name, data in store.files.items():
        write(name, data)
    run("shard", "corpus", "--vocab", vocab, "-o", "local")
    for out, url in (("folder", ROOTS[kind]), ("glob", f"{ROOTS[kind]}/*.*")):
        store.sent.clear()
        run("shard", url, "--vocab", vocab, "-o", out)
        assert contents(out) == contents("local")
        assert 1 <= sum(store.sent) / sum(map(len, store.files.values())) < 1.1
    assert "no such object" in run("cat", f"{ROOTS[kind]}/nothing.txt", status=1).stderr


@pytest.mark.parametrize("kind", ROOTS)
def test_an_object_that_changes_during_the_run_stops_the_commit(kind, store, vocab):
    store.after_read = lambda: store.files.update({"corpus/b.txt": b"The END.\n"})
    said = run("shard", ROOTS[kind], "--vocab", vocab, "-o", "out", status=1).stderr
    assert f"{ROOTS[kind]}/b.txt changed while it was being read" in said
    assert not os.path.exists("out/manifest.json")


@pytest.mark.parametrize(
    "url", [ROOTS["hf"], f"{ROOTS['hf']}/*.txt", "hf://models/team/set/corpus", "hf://team/set/corpus/"]
)
def test_the_hub_gives_every_file_and_is_not_asked_for_a_listing_with_each(url, store, vocab):
    store.files = {f"corpus/{n:02}.txt": f"{text}\n".encode() for n, text in enumerate(stories(20))}
    run("shard", url, "--vocab", vocab, "-o", "out", "--workers", 16)
    assert [tok.open("out").locate(n) for n in range(20)] == [(f"{n:02}.txt", 1) for n in range(20)]
    # Once to find the files, and once to see that they have not changed.
    assert max(collections.Counter(store.listed).values()) <= 2, store.listed


def test_a_refusal_from_gcs_is_not_asked_again_and_says_what_may_help(store):
    store.files["corpus/private.txt"] = b"text"
    said = run("cat", f"{ROOTS['gs']}/private.txt", status=1).stderr
    assert ("access was refused (403)" in said, store.refused) == (True, 1)
    assert "FSSPEC_GS_TOKEN=anon" in said and "FSSPEC_GS_REQUESTER_PAYS" in said


def test_gcs_is_read_by_the_class_that_users_get_and_the_project_that_pays_is_sent(store):
    code = "import tok.storage.places as p, tok.storage.remote.requests as r; print(type(r.file_system(p.as_place('gs://b'))))"
    assert b"ExtendedGcsFileSystem" in subprocess.check_output([sys.executable, "-c", code])
    store.payer = "mine"
    assert "FSSPEC_GS_REQUESTER_PAYS" in run("cat", f"{ROOTS['gs']}/b.txt", status=1).stderr
    paying = os.environ | {"FSSPEC_GS_REQUESTER_PAYS": "mine"}
    assert "The end." in run("cat", f"{ROOTS['gs']}/b.txt", env=paying).stdout


@pytest.mark.parametrize("kind", ROOTS)
def test_rows_load_as_from_a_local_copy(kind, store, built):
    store.files = {f"corpus/{name}": data for name, data in contents(built / "packed-validation").items()}
    flags = ["--step", 2, "--batch-size", 50, "--jsonl"]
    environment = os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")}
    there, here = (
        run("decode", data, *flags, env=environment).stdout
        for data in (ROOTS[kind], built / "packed-validation")
    )
    assert there.replace(ROOTS[kind], "") == here.replace(str(built / "packed-validation"), "")
    assert ": ok" in run("verify", ROOTS[kind]).stdout


def test_gcs_takes_a_folder_and_commits_only_over_what_was_found(store, vocab):
    flags = ["shard", write("a.jsonl", jsonl(stories(50))), "--vocab", vocab, "--force"]
    run(*flags, "-o", "local")
    for _ in range(2):  # into nothing, and then over another manifest
        run(*flags, "-o", "gs://bucket/out", "--fraction", 0.5)
        run(*flags, "-o", "gs://bucket/out")
    inside = {
        name.removeprefix("out/"): data for name, data in store.files.items() if name.startswith("out/")
    }
    assert {name: data for name, data in inside.items() if "/" not in name} == contents("local")

    store.before_manifest = lambda: store.files.update({"out/manifest.json": b"another run's"})
    assert (
        "another run has committed"
        in run(*flags, "-o", "gs://bucket/out", "--fraction", 0.2, status=1).stderr
    )
    assert store.files["out/manifest.json"] == b"another run's"
