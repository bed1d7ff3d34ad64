"""--exclude of files that are inputs too, and of tables."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import tok
from helpers.support import jsonl, read, write

QUESTIONS = [f"Which of the {n} sailors mended the old net before the long storm came in?" for n in "abc"]
PAGES = ["A page of its own.", f"As was asked: {QUESTIONS[0]}", "Another page."]


@pytest.mark.parametrize("split", ["test", "validation"])
@pytest.mark.parametrize("exclude", ["data/{}.jsonl", "copy.jsonl", "link/{}.jsonl"])
def test_a_held_out_file_stays_whole(split, exclude):
    held_out = [*QUESTIONS, QUESTIONS[0], "Why?"]
    shutil.copy(write(f"data/{split}.jsonl", jsonl(held_out)), "copy.jsonl")
    write("data/train.jsonl", jsonl(PAGES))
    Path("link").symlink_to("data")
    result = tok.clean("data", out="clean", exclude=exclude.format(split), min_chars=5, dedup="near")
    assert read("clean", split=split) == held_out
    assert read("clean", split="train") == [PAGES[0], PAGES[2]]
    assert (result.removed["excluded"], result.kept) == (1, 7)


def test_a_file_in_train_goes_whole():
    write("data/exam.jsonl", jsonl([*QUESTIONS, "Too short to look for."]))
    write("data/pages.jsonl", jsonl(PAGES))
    result = tok.clean("data", out="clean", exclude="data/exam.jsonl", removed="removed.jsonl")
    assert (read("clean"), result.removed["excluded"]) == ([PAGES[0], PAGES[2]], 5)
    entries = list(map(json.loads, Path("removed.jsonl").read_text().splitlines()))
    assert [(entry["file"], entry["line"]) for entry in entries] == [
        *(("data/exam.jsonl", line) for line in (1, 2, 3, 4)),
        ("data/pages.jsonl", 2),
    ]


@pytest.mark.parametrize("fields", [(), ("1",)])
@pytest.mark.parametrize(
    "table",
    [
        "{0},red,green,blue,grey,A\n{1},1,2,3,4,C\n{2},yes,no,,none,B\n",
        '\ufeff"{0}";red;green\r\n\r\n"{1}";1;2\r\n"{2}";a;b\r\n',
        "question,answer\n{0},A\n{1},B\n{2},C\n",
        "{0}\n{1}\n{2}\n",
    ],
)
def test_every_row_of_a_table_holds_items(table, fields):
    write("exam.csv", table.format(*QUESTIONS))
    tok.clean([*QUESTIONS, PAGES[0]], out="clean", exclude="exam.csv", exclude_field=fields)
    assert read("clean") == [PAGES[0]]


def test_a_column_is_still_found_by_its_name():
    write("exam.csv", f"Exam of 2024\nquestion,note\n{QUESTIONS[0]},{QUESTIONS[1]}\n")
    tok.clean(QUESTIONS, out="clean", exclude="exam.csv", exclude_field="Question")
    assert read("clean") == QUESTIONS[1:]


def test_a_table_in_memory_is_excluded_by_its_rows():
    tok.clean(QUESTIONS, out="clean", exclude=pa.table({"question": QUESTIONS[:2]}))
    assert read("clean") == QUESTIONS[2:]


def test_advice_names_no_flag_that_would_not_apply():
    write("exam.txt", QUESTIONS[0].encode("utf-16"))
    with pytest.raises(tok.TokError, match=r"do not apply to `exclude`.*tok cat FILE.*--encoding"):
        tok.clean(QUESTIONS, out="clean", exclude="exam.txt")
