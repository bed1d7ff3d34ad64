"""What tok asks of a web server on 127.0.0.1, and what it makes of the answers."""

import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

import tok
from helpers.crawls import crawl
from helpers.loopback import Handler, serving
from helpers.reading import refusal
from helpers.support import contents, jsonl, read, run, stories, write

pytestmark = pytest.mark.scale
PAGE = b"<!DOCTYPE html>\n<a href='a.jsonl'>a.jsonl</a> <a href='b.jsonl'>b.jsonl</a>\n"


class Files(Handler):
    """Serves `files` by the exact bytes of the request's path, once the answers in `first` are used up."""

    def do_GET(self):
        server = self.server
        server.asked.append((self.command, self.path))
        if server.first and server.first[0][0] == self.command:
            return self.answer(*server.first.pop(0)[1:])
        if self.path in server.moved:
            return self.answer(302, {"Location": server.moved[self.path]})
        if (data := server.files.get(self.path)) is None:
            return self.answer(403, {})
        headers = server.version | {"Content-Type": "text/html"}  # as some servers call everything
        if (part := self.range_of(data)) is not None:
            return self.answer(206, headers, part)
        return self.answer(200, headers, data)

    do_HEAD = do_GET


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Files) as server:
        server.files, server.moved, server.first, server.asked = {}, {}, [], []
        server.version = {"ETag": '"1"'}
        yield server


def test_a_signed_url_arrives_as_it_was_given(web):
    signed = "/a%2Fb%7E.txt?credential=key%2F2024%2Fs3&signature=a%2Bb%3D+c"
    web.files = {signed: b"one\n", "/my%20caf%C3%A9%25.txt": b"two\n"}
    web.moved = {"/short.txt": web.url + signed}
    assert read(web.url + signed) == read(f"{web.url}/short.txt") == ["one"]
    assert read(f"{web.url}/my café%.txt") == ["two"]


def test_no_command_prints_or_stores_the_secret_of_a_url_that_works(web, built):
    def serve(name, data):
        web.files[f"/{name}?token=hush"] = data
        return f"{web.url}/{name}?token=hush".replace("://", "://me:hush@")

    for folder in ("vocab", "shards-validation", "packed-validation"):
        for name, data in contents(built / folder).items():
            serve(f"{folder}/{name}", data)
    vocab, shards, rows = (serve(name, None) for name in ("vocab", "shards-validation", "packed-validation"))
    text = serve("a.jsonl", (jsonl(stories(99) * 2) + "{cut\n").encode())
    exam, ids = (
        serve("exam.txt", " ".join(stories(3)).encode()),
        serve("ids.jsonl", b'{"input_ids": [5, 6]}\n'),
    )
    plan = write("plan.toml", f'[[phase]]\nrows = 9\nweights = {{ "{rows}" = 1 }}')
    skip, environment = ["--on-error", "skip"], os.environ | {"XDG_CACHE_HOME": os.path.abspath("cache")}
    said = ""
    for arguments in (
        ["clean", text, "--test", exam, "--exclude", exam, "--removed", "removed.jsonl", *skip],
        ["vocab", text, "--size", 200, *skip],
        ["compare", vocab, "tok-out/vocab", "--on", text, "--on", exam, *skip],
        ["shard", text, "--validation", exam, "--vocab", vocab, *skip],
        [
            "shard",
            "--field",
            f"a={exam}",
            "--field",
            f"b={exam}",
            "--vocab",
            f"a={vocab}",
            "--vocab",
            f"b={vocab}",
            "-o",
            "pairs",
        ],
        ["pack", shards],
        ["import", ids, "--from", "ids", "--vocab", vocab, "-o", "imported"],
        ["export", rows, "--to", "parquet", "-o", "exported", "--force"],
        ["inspect", rows, "--row", 0],
        ["inspect", plan],
        ["inspect"],
        ["verify", shards],
        ["bench", rows, "--seconds", 1],
        ["cat", text, *skip],
        ["encode", exam, "--vocab", vocab],
        ["decode", shards],
        ["decode", f"{rows}=1", "--step", 0, "--batch-size", 1],
    ):
        for flags in ([], ["--json"])[: 1 if arguments[0] in ("cat", "encode", "decode") else 2]:
            done = run(*arguments, *flags, env=environment)
            said += done.stdout + done.stderr
            assert "hush" not in said, arguments
    assert f"{web.url}/a.jsonl" in said
    plan.unlink()
    for path in Path().rglob("*"):
        assert "hush" not in str(path) and not (path.is_file() and b"hush" in path.read_bytes()), path


def test_a_rerun_with_another_query_does_not_trust_a_size_and_a_time(web, vocab):
    web.files = {f"/get.txt?id={n}": f"the sailor {n}\n".encode() for n in range(2)}
    web.version = {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    for n in range(2):
        tok.shard(f"{web.url}/get.txt?id={n}", vocab, out="out", force=True)
        assert list(tok.open("out")[0]) == tok.load_vocab(vocab).encode(f"the sailor {n}")


def test_urls_that_differ_only_in_their_query_get_names_of_their_own(web, vocab):
    web.files = {f"/get.txt?id={n}": f"the sailor {n}\n".encode() for n in range(2)}
    tok.shard([Path(web.url + path) for path in web.files], vocab, out="out")
    assert [tok.open("out").locate(n)[0] for n in range(2)] == ["get.txt", "get.txt (2)"]


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("pause", ["77", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_retry_after_is_heeded(web, method, pause, monkeypatch):
    pauses = []

    async def sleep(seconds):
        pauses.append(seconds)

    monkeypatch.setattr("tok.storage.remote.services.sleep", sleep)
    monkeypatch.setattr("time.sleep", pauses.append)
    web.files, web.first = {"/a.txt": b"one\n"}, [(method, 429, {"Retry-After": pause})]
    assert read(f"{web.url}/a.txt") == ["one"]
    assert [int(seconds) for seconds in pauses] == [77 if pause == "77" else 120]


def test_a_large_file_takes_few_requests(web, vocab):
    data = jsonl(["the sailor " * 99] * 30_000 + ["a " * 1_500_000] + stories(9)).encode()
    web.files = {"/a.jsonl": data}
    tok.shard(write("a.jsonl", data), vocab, out="local", shard_size="20MB")
    tok.shard(f"{web.url}/a.jsonl", vocab, out="remote", shard_size="20MB")
    assert contents("remote") == contents("local")
    assert len(web.asked) < 15 < len(data) >> 21


def test_a_folders_page_is_not_a_corpus(web):
    web.files = {"/data/": PAGE, "/blob/a.jsonl": PAGE, "/data/a.jsonl": b'"a"\n', "/data/b.jsonl": b'"b"\n'}
    web.moved = {"/data": "/data/"}
    for path in ("/data/", "/data", "/blob/a.jsonl"):
        assert "is a web page" in refusal(web.url + path)
    assert read(f"{web.url}/data/*.jsonl") == ["a", "b"]


def test_archives_by_url_take_few_requests(web):
    names = [f"{n:03}.txt" for n in range(100)]
    tar_bytes, zip_bytes = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar_bytes, mode="w") as tar, zipfile.ZipFile(zip_bytes, "w") as zipped:
        for name in names:
            tar.add(write(name, name))
            zipped.write(name)
    web.files = {"/a.tar": tar_bytes.getvalue(), "/a.zip": zip_bytes.getvalue()}
    assert read(f"{web.url}/a.tar") == read(f"{web.url}/a.zip") == names
    assert len(web.asked) < 25


def test_a_crawl_by_url(web):
    texts = ["The sailor mends his net.", "The ferry leaves at dawn."]
    web.files = {"/a.warc.gz": crawl(texts, gzip=True), "/a.warc": crawl(texts)}
    assert read(f"{web.url}/a.warc.gz") == read(f"{web.url}/a.warc") == texts


def test_a_saved_data_set_by_url():
    import fsspec

    state = json.dumps({"_data_files": [{"filename": "data.txt"}]})
    files = {"state.json": state, "dataset_info.json": "{}", "data.txt": "one", "cache-1.txt": "stale"}
    fsspec.filesystem("memory").pipe({f"/saved/train/{name}": text.encode() for name, text in files.items()})
    assert read("memory:///saved") == ["one"]
