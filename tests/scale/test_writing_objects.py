"""Every stage, with its folders in a real S3 server."""

import itertools
import os
import signal
import subprocess
from pathlib import Path

import pytest

import tok
from helpers.object_store import SECRET
from helpers.support import SAMPLE, TOK, contents, ids_in, jsonl, read, run, run_json, stories, write

pytestmark = pytest.mark.scale


def objects(s3, url):
    """As `contents` gives a local folder."""
    files = [entry["name"] for entry in s3.ls(url, detail=True) if entry["type"] == "file"]
    return {name.rpartition("/")[2]: s3.cat_file(name) for name in files}


def uploads(s3):
    return s3.call_s3("list_multipart_uploads", Bucket="bucket").get("Uploads", [])


def test_every_stage_writes_the_bytes_of_a_local_run(s3, url):
    texts = stories(600)
    write("corpus/train.jsonl", jsonl(texts * 2) + "{cut\n")
    write("corpus/validation.jsonl", jsonl(stories(50, "validation")))
    for out in ("local", url):
        tok.clean("corpus", out=f"{out}/clean", dedup="near", on_error="skip", file_size="50kB")
        tok.clean(SAMPLE / "crawl", out=f"{out}/crawl", lang="en", repeated_lines=20, redact="email")
        tok.learn_vocab(f"{out}/clean", 400, out=f"{out}/vocab")
        tok.shard(None, f"{out}/vocab", out=f"{out}/shards", shard_size="20kB")
        tok.pack(f"{out}/shards", 64, out=f"{out}/packed", file_size="9kB")
        files = tok.export(f"{out}/packed", to="parquet", out=f"exported-{out[0]}")["files"]
        tok.import_ids(files, f"{out}/vocab", from_="ids", out=f"{out}/imported")
    assert sorted(os.listdir("local")) == sorted(path.rpartition("/")[2] for path in s3.ls(url))
    for name in os.listdir("local"):
        assert objects(s3, f"{url}/{name}") == contents(f"local/{name}"), name
    assert contents("exported-l") == contents("exported-s")
    assert read(f"{url}/clean") == read("local/clean") and not Path("user-cache").exists()
    assert not any(SECRET.encode() in data for data in s3.cat(url, recursive=True, on_error="omit").values())

    assert tok.shard(None, f"{url}/vocab", out=f"{url}/shards", shard_size="20kB").shards_reused > 1
    s3.get(f"{url}/shards/", "copied", recursive=True)
    assert run_json("verify", "copied")["ok"] and ids_in("copied") == ids_in(f"{url}/shards")


def test_the_commands_take_urls(s3, url, vocab):
    run("shard", SAMPLE / "stories/validation.jsonl", "--vocab", vocab, "-o", f"{url}/shards/")
    assert (
        f"tok.Loader('{url}/packed'"
        in run("pack", f"{url}/shards", "-o", f"{url}/packed", "--seq-len", 64).stderr
    )
    assert [folder["kind"] for folder in run_json("inspect", url)["folders"]] == ["shards", "packed"]
    assert "validation.jsonl:" in run("inspect", url, "--row", 3).stdout
    assert f"{url}/packed, row" in run("decode", f"{url}/packed", "--step", 1, "--batch-size", 2).stdout
    stages = run_json("bench", f"{url}/packed", "--seconds", 1)["stages"]
    assert [stage["name"] for stage in stages[-2:]] == ["load-cold", "load"]
    s3.pipe(f"{url}/plans/plan.toml", b'[[phase]]\nrows = 10\nweights = { "../packed" = 1 }')
    assert run_json("inspect", f"{url}/plans/plan.toml")["rows"] == 10
    assert "no such folder" in run("inspect", f"{url}/nothing", status=1).stderr

    (tokens,) = s3.glob(f"{url}/shards/*.tokens.npy")
    s3.pipe(tokens, s3.cat_file(tokens)[:-1] + b"\x7f")
    assert "checksum is wrong" in run("pack", f"{url}/shards", "-o", "rows", status=1).stderr
    assert "tokens.npy: its checksum is wrong" in run("verify", url, status=1).stdout
    run("shard", SAMPLE / "stories/validation.jsonl", "--vocab", vocab, "-o", f"{url}/shards")
    assert run_json("verify", url)["ok"]


def test_conversations_and_a_vocabulary_for_each_field(s3, url, built):
    s3.put(f"{built}/chats/", f"{url}/chats", recursive=True)
    tok.pack(f"{url}/chats", 400, out=f"{url}/rows", file_size="9kB")
    assert objects(s3, f"{url}/rows") == contents(built / "chat-rows")
    files = [f"{language}={SAMPLE}/translation/train.{language}" for language in ("en", "es")]
    tok.learn_vocab(size=120, field=files, per_field=True, out=f"{url}/vocab")
    assert (
        tok.load_vocab(f"{url}/vocab", field="es").source
        == tok.load_vocab(built / "pair-vocab", field="es").source
    )


def test_parts_share_nothing_but_the_store_and_a_kill_loses_no_job(s3, proxy, url, vocab):
    corpus = write("a.jsonl", jsonl(stories(1500)))
    flags = ["shard", corpus, "--vocab", vocab, "--shard-size", "9kB", "--workers", "1"]
    shards = run_json(*flags, "-o", "shards")["shards"]
    records = itertools.count(1)
    with subprocess.Popen([*TOK, *map(str, flags), "-o", f"{url}/shards", "--part", "0/2"]) as process:

        def kill_at_the_fourth_record(method, path):
            if method == "PUT" and "done-" in path and next(records) == 4:
                process.kill()
                return "refuse"
            return None

        proxy.fault = kill_at_the_fourth_record
        assert process.wait(100) == -signal.SIGKILL
    assert len(run_json("inspect", f"{url}/shards")["missing"]) == shards - 3
    assert run_json(*flags, "-o", f"{url}/shards", "--part", "0/2")["shards_reused"] == 3
    assert run_json(*flags, "-o", f"{url}/shards", "--part", "1/2")["jobs_missing"] == 0
    tok.pack("shards", 64, out="packed", file_size="20kB")
    for part in ("1/2", "0/2"):
        tok.pack(f"{url}/shards", 64, out=f"{url}/packed", file_size="20kB", part=part)
    assert (objects(s3, f"{url}/shards"), objects(s3, f"{url}/packed")) == (
        contents("shards"),
        contents("packed"),
    )


def test_ray(s3, url, vocab):
    for out, flags in (("local", []), (url, ["--ray", "local"])):
        run(
            "shard",
            SAMPLE / "stories/train.jsonl",
            "--vocab",
            vocab,
            "--shard-size",
            "500kB",
            "-o",
            out,
            *flags,
        )
    assert objects(s3, url) == contents("local")


@pytest.mark.parametrize("replacing", [False, True])
def test_of_two_runs_that_commit_at_once_one_wins(s3, proxy, url, vocab, replacing):
    """The second run commits after the first has taken its last look, and before its manifest arrives."""
    if replacing:
        tok.shard(stories(5), vocab, out=url)
    other, once = write("other.jsonl", jsonl(stories(30))), itertools.count()
    seen = []

    def overtake(method, path):
        if method == "PUT" and path.endswith("manifest.json") and not next(once):
            seen.append(len(tok.open(url)) if replacing else None)
            run("shard", other.absolute(), "--vocab", vocab, "-o", url, "--force")

    proxy.fault = overtake
    with pytest.raises(tok.TokError, match="another run has committed"):
        tok.shard(stories(20), vocab, out=url, force=True)
    assert (seen, len(tok.open(url)), run_json("verify", url)["ok"]) == ([5 if replacing else None], 30, True)


def test_throttling_and_lost_answers_are_retried(s3, proxy, url, vocab):
    faults = {}
    proxy.fault = lambda method, path: next(
        faults.setdefault((method, path), iter(["lose"] if method == "PUT" else [])), None
    )
    tok.shard(stories(20), vocab, out=f"{url}/a")
    turns = itertools.count()
    proxy.fault = lambda method, path: "throttle" if next(turns) % 9 == 0 else None
    tok.shard(stories(20), vocab, out=f"{url}/b")
    tok.shard(stories(20), vocab, out="local")
    assert objects(s3, f"{url}/a") == objects(s3, f"{url}/b") == contents("local")


def test_no_upload_is_left_unfinished_and_only_tok_s_objects_are_deleted(s3, proxy, url, vocab, monkeypatch):
    monkeypatch.setattr("tok.storage.remote.objects.UPLOAD_PART_BYTES", 5 << 20)
    corpus, aborts = write("a.jsonl", jsonl(stories()) * 22), itertools.count()

    def refuse_a_part_and_its_abort(method, path):
        return "refuse" if "partNumber=2" in path or (method == "DELETE" and not next(aborts)) else None

    proxy.fault = refuse_a_part_and_its_abort
    with pytest.raises(tok.TokError, match=r"tokens\.npy: access was refused"):
        tok.shard(corpus, vocab, out=url, shard_size="64MB")
    assert uploads(s3) == [] and next(aborts) == 2

    proxy.reset()
    key = url.removeprefix("s3://bucket/")
    for name in (
        f"{key}/{'0' * 16}.tokens.npy",
        f"{key}/mine.npy",
        f"{key}-validation/{'0' * 16}.tokens.npy",
    ):
        s3.call_s3("create_multipart_upload", Bucket="bucket", Key=name)  # as a kill would leave it
        s3.pipe(f"bucket/{name}", b"x")
    tok.shard(corpus, vocab, out=url, force=True)
    tok.shard(corpus, vocab, out="local")
    assert objects(s3, url) == contents("local") | {"mine.npy": b"x"}
    assert sorted(upload["Key"] for upload in uploads(s3)) == [
        f"{key}-validation/{'0' * 16}.tokens.npy",
        f"{key}/mine.npy",
    ]


def test_a_place_that_is_not_tok_s_is_refused(s3, url, vocab):
    s3.pipe(f"{url}/precious.txt", b"mine")
    for out, message in ((url, "tok did not make it"), ("s3://bucket", "whole bucket")):
        with pytest.raises(tok.TokError, match=message):
            tok.shard(stories(5), vocab, out=out, force=True)
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}
    said = run("shard", "-", "--vocab", vocab, "-o", f"{url}/new", input="a", env=wrong, status=1).stderr
    assert ("access was refused" in said, "wrong-secret" in said) == (True, False)


def test_a_folder_of_more_objects_than_a_page_lists(s3, url, vocab):
    result = tok.shard(write("a.jsonl", jsonl(stories(500))), vocab, out=url, shard_size=90, workers=8)
    assert len(s3.ls(url)) > 1000 and result.documents == 500
    assert tok.pack(url, 64, out="packed", workers=8).documents == 500
