import os

import pytest

import tok
from helpers.reading import read_aloud, refusal
from helpers.support import jsonl, read, write
from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions
from tok.corpus.selection.splits import open_corpus
from tok.corpus.sources.discovery import Paths


def test_folders_globs_and_what_is_left_out():
    for name in ("c/b.txt", "c/a/z.txt", "c/README.md", "c/.DS_Store"):
        write(name, name)
    os.symlink("..", "c/a/loop")
    tok.learn_vocab("c", 40, out="c/out/vocab")
    notes = []
    open_corpus(Paths(["c"]), CorpusOptions(), None, Reporter(notes.append))
    assert all(name in notes[0].text for name in ("README.md", ".DS_Store", "c/out/vocab"))
    assert read("c") == ["c/a/z.txt", "c/b.txt"]
    assert read("c/b.txt", "c/a/*.txt") == ["c/b.txt", "c/a/z.txt"]
    for missing in ("nothing.txt", "c/*.jsonl"):
        with pytest.raises(tok.TokError, match=r"(?i)no such file"):
            read(missing)


def test_a_data_sets_papers_are_left_out_and_look_alikes_are_not():
    papers = [
        "LICENSE",
        "licence.txt",
        "LICENSE-MIT",
        "COPYING",
        "CITATION.cff",
        "_common_metadata",
        "_metadata",
    ]
    for name in papers:
        write(f"c/{name}", "paper\n")
    write("c/notice.txt", "a\n")
    write("c/license.jsonl", jsonl("b"))
    documents, said = read_aloud("c")
    assert (documents, said.startswith("Left out"), "\n" in said) == (["b", "a"], True, False)
    write("c/notes.md", "c\n")
    assert "read by the line: c/notes.md" in read_aloud("c")[1]


def test_a_folder_of_code_names_the_flag():
    write("c/a.py", "x = 1\ny = 2\n")
    assert "--docs file" in read_aloud("c")[1]
    assert read_aloud("c", docs="file") == (["x = 1\ny = 2\n"], "")
    assert read_aloud("c", docs="line") == (["x = 1", "y = 2"], "")


def test_shards_are_not_called_an_empty_corpus(built):
    assert "`tok export`" in refusal(built / "shards")
