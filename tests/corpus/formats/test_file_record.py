import os
import shutil
from pathlib import Path

import pytest

import tok
from helpers.reading import pipe, read_aloud, refusal
from helpers.support import read, write

FILES = {"a.py": "a = 1\r\n\r\n", "src/b.py": "b = 2\n", "src/test/test.html": "<p>c</p>"}


@pytest.fixture(autouse=True)
def repo():
    for name, text in FILES.items():
        write(f"repo/{name}", text)


def paths(*inputs):
    return read(*inputs, docs="file", field="path")


def test_the_path_starts_below_the_input():
    assert paths("repo") == paths(Path("repo").absolute()) == paths("repo/**/*.*") == list(FILES)
    assert paths("repo/src", "repo/a.py") == ["b.py", "test/test.html", "a.py"]
    assert paths("./repo/s*") == list(FILES)[1:]
    assert paths(shutil.make_archive("all/x", "zip", "repo")) == list(FILES)
    assert paths("all") == [f"x.zip/{name}" for name in FILES]
    write(os.fsdecode(b"odd/caf\xe9.py"), "d")
    assert paths("odd") == ["caf\\xe9.py"]
    assert "the field 'path' is null" in refusal(pipe(b"e"), docs="file", field="path")


@pytest.mark.scale
def test_the_path_is_the_same_in_a_store():
    import fsspec

    fsspec.filesystem("memory").pipe({f"/paths/repo/{name}": text.encode() for name, text in FILES.items()})
    assert paths("memory://paths/repo") == paths("memory://paths/repo/**/*.*") == list(FILES)


def test_the_path_is_kept_tested_and_composed():
    write("repo/logo.png", b"\x89PNG\0\0\0\0")
    assert read("repo", docs="file", where="path == src/b.py") == ["b = 2\n"]
    skipping = {"docs": "file", "on_error": "skip"}
    assert read("repo", keep=["path"], **skipping) == [(text, name) for name, text in FILES.items()]
    assert read("repo", compose="text={path}{text}", **skipping) == list(map("".join, FILES.items()))
    assert "its fields are 'text', 'path'" in refusal("repo", docs="file", keep=["url"])


def test_the_path_survives_cleaning_and_a_rerun_sees_it_change():
    tok.clean("repo", out="out", docs="file")
    assert read("out", field=["path", "text"]) == list(FILES.items())
    os.remove("repo/a.py")
    for given, first in (("repo", "src/b.py"), ("repo/src", "b.py")):
        tok.clean(given, out="again", docs="file", split="all")
        assert read("again", field="path")[0] == first


def test_records_among_source_code_are_warned_of():
    write("repo/data.csv", "text\nd\n")
    texts, said = read_aloud("repo", docs="file")
    assert "d" in texts and "read as records: repo/data.csv. Pass --format text" in said
    assert "text\nd\n" in read("repo", docs="file", format="text")


@pytest.mark.parametrize(
    ("inputs", "train", "test"),
    [
        (["d"], ["test.py", "src/test/a.py", "dev.html"], []),
        (["d"], ["src/main/a.py", "src/test/b.py"], []),
        (["d"], ["train/test.py", "train/dev/a.py"], ["test/train/b.py"]),
        (["d"], ["all/train/a.py"], ["all/test/b.py"]),
        (["d/a", "d/b"], ["a/train/x/test/a.py"], ["b/test/b.py"]),
        (["d/a/train", "d/b/test"], ["a/train/a.py"], ["b/test/b.py"]),
        (["d/a.py", "d/src/test/b.py", "d/test.py"], ["a.py", "src/test/b.py", "test.py"], []),
    ],
)
def test_only_top_folders_name_splits(inputs, train, test):
    for name in (*train, *test):
        write(f"d/{name}", name)
    assert sorted(read(*inputs, docs="file", split="train")) == sorted(train)
    assert not test or read(*inputs, docs="file", split="test") == test


def test_a_top_folder_that_names_a_split_beside_others_stops_the_run():
    write("repo/test/x.py", "x")
    assert "test would be test" in refusal("repo", docs="file", split="train")
