import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.reading import COMPRESSORS, refusal
from helpers.support import contents, jsonl, read, stories, use_blocks_of, write
from tok.corpus.sources import archives

KINDS = ["tar", "tar.gz", "tgz", "tar.zst", "tar.xz", "zip"]


def archive(kind, files):
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, data in files.items():
                zipped.writestr(name, data)
        return write("a.zip", out.getvalue())
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name, data in files.items():
            tar.add(write("member", data), f"./{name}")
    compress = COMPRESSORS.get(kind.replace("tgz", "gz").rpartition(".")[2], bytes)
    return write(f"a.{kind}", compress(out.getvalue()))


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_is_the_folder_that_it_holds(kind, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 2000)
    texts, parquet = stories(200), io.BytesIO()
    pq.write_table(pa.table({"text": texts[:9]}), parquet)
    files = {
        "README.md": "not data",
        "a/" + "long name " * 12 + ".csv": "n,text\n1,the sailor\n",
        "b.jsonl.gz": gzip.compress(jsonl(texts).encode()),
        "c.parquet": parquet.getvalue(),
        "d.txt": "",
        **{f"e/{n:02}.jsonl": jsonl(texts[n : n + 5]) for n in range(40)},
    }
    path = archive(kind, files)
    for name, data in files.items():
        write(f"folder/{name}", data)
    assert read(path, split="train[50%:]") == read("folder", split="train[50%:]")
    for source in (path, "folder"):
        tok.shard(source, vocab, out=f"from-{source}", shard_size="9kB", workers=3)
    assert contents(f"from-{path}") == contents("from-folder")


@pytest.mark.parametrize("kind", KINDS)
def test_messages_name_the_member_and_its_limits_hold(kind, monkeypatch):
    use_blocks_of(monkeypatch, 64)
    path = archive(kind, {"d/x.jsonl": jsonl(["a", "b" * 5000]) + "{cut\n"})
    assert f"a.{kind}/d/x.jsonl:3: invalid JSON" in refusal(path)
    assert f"a.{kind}/d/x.jsonl:2: a document is larger" in refusal(path, max_document_size="1kB")


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_archive_is_an_error(kind):
    data = archive(kind, {"a.txt": "a\n", "b.txt": "b\n"}).read_bytes()
    size = len(data.rstrip(b"\0")) if kind == "tar" else len(data)
    for cut in (0, size // 2 // 512 * 512 + 512, size // 2, size - 1):
        if cut < size:
            assert "cut short or damaged" in refusal(write(f"b.{kind}", data[:cut]), on_error="skip")


def test_damage_that_tarfile_and_a_slice_would_pass_over():
    data = archive("tar", {"a.txt": "a\n", "b.txt": "b\n"}).read_bytes()
    assert "damaged" in refusal(write("b.tar", data.replace(b"./b.txt", b"./c.txt")))
    assert "after its end" in refusal(write("b.tar", data + data))
    with zipfile.ZipFile("c.zip", "w") as zipped:
        zipped.writestr("a.txt", "line\n" * 300_000 + "last\n")
    write("c.zip", Path("c.zip").read_bytes().replace(b"last", b"lost"))
    assert "c.zip/a.txt is cut short or damaged" in refusal("c.zip", split="train[:1]")


def test_links_splits_and_a_saved_data_set():
    write("c/train.txt", "a\n")
    Path("c/train2.txt").hardlink_to("c/train.txt")
    Path("c/train3.txt").symlink_to("train.txt")
    write("c/test/state.json", json.dumps({"_data_files": [{"filename": "data.txt"}]}))
    for name in ("dataset_info.json", "data.txt", "cache-1.txt"):
        write(f"c/test/{name}", name)
    with tarfile.open("c.tar.gz", "w:gz") as tar:
        tar.add("c")
    assert (read("c.tar.gz", split="train"), read("c.tar.gz", split="test")) == (["a", "a"], ["data.txt"])


def test_a_compressed_tar_is_not_read_again_for_each_member(monkeypatch):
    opened = []
    start = archives._Cursor.__init__
    monkeypatch.setattr(archives._Cursor, "__init__", lambda *arguments: opened.append(start(*arguments)))
    assert len(read(archive("tar.gz", {f"{n}.txt": "a\n" for n in range(50)}))) == 50
    assert len(opened) == 2  # to list it, and to read it


def test_an_archive_that_cannot_be_opened_says_so():
    inner = archive("tar", {"a.txt": "a\n"}).read_bytes()
    assert "a.zip/inner.tar: the file is a tar archive" in refusal(archive("zip", {"inner.tar": inner}))
