"""`tok clean --after`: an earlier folder keeps its documents, and a later one loses its copies of them."""

import json
import random
import shutil
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import tok
from helpers.cleaning import written
from helpers.support import contents, jsonl, run, run_json, stories, write

WORDS = sorted({word for text in stories(2000) for word in text.lower().split() if word.isalpha()})


def essays(count, seed):
    generator = random.Random(seed)
    return [" ".join(generator.choices(WORDS, k=80)) for _ in range(count)]


def texts(folder):
    return [record["text"] for record in written(folder)]


def overlapping(seed):
    """Return three corpora that have exact and near copies of their own documents, and of each other's."""
    generator, pool = random.Random(seed), essays(150, seed)
    return [
        [text + generator.choice(["", "", " The end."]) for text in generator.choices(pool, k=90)]
        for _ in range(3)
    ]


@pytest.mark.parametrize("dedup", ["exact", "near"])
@pytest.mark.parametrize("seed", range(3))
def test_sources_cleaned_in_turn_keep_what_a_twin_keeps(dedup, seed, monkeypatch):
    if seed:  # the tables then lie in files, and the filter of keys is too small for them
        monkeypatch.setattr("tok.stages.clean.grouping.resources.SHARES_OF_MEMORY", 300_000 * seed)
    holder, earlier = {}, []
    for name, documents in zip("abc", overlapping(seed), strict=True):
        write(f"{name}.jsonl", jsonl(documents))
        kept, lost = [], dict.fromkeys(earlier, 0)
        for text in documents:
            key = text.removesuffix(" The end.") if dedup == "near" else text
            if key not in holder:
                holder[key] = name
                kept.append(text)
            elif holder[key] != name:
                lost[holder[key]] += 1
        result = tok.clean(f"{name}.jsonl", out=name, dedup=dedup, after=earlier, file_size="9kB")
        assert texts(name) == kept
        assert result.after == lost
        assert result.removed["exact"] + result.removed["near"] == len(documents) - len(kept)
        earlier = [*earlier, name]
    assert all(lost.values())


def test_only_what_the_earlier_folder_holds_counts():
    short, long, quoted = "A short one.", *essays(2, 0)
    write("exam.txt", quoted)
    tok.clean([short, quoted, long], out="a", min_chars=20, exclude="exam.txt", dedup="near")
    tok.clean([long + " More.", quoted, short], out="b", after="a", dedup="near")
    assert texts("b") == [quoted, short]


@pytest.mark.parametrize("is_protected", [False, True])
def test_the_earlier_source_wins_over_a_held_out_copy(is_protected):
    shared, held_out, own, other = essays(4, 0)
    write("a/train.jsonl", jsonl([shared]))
    write("a/test.jsonl", jsonl([held_out]))
    write("b/train.jsonl", jsonl([held_out, own]))
    write("b/test.jsonl", jsonl([shared, other]))
    tok.clean("a", out="clean-a")
    result = tok.clean("b", out="clean-b", after="clean-a", exclude="b/test.jsonl" if is_protected else ())
    assert texts("clean-b") == [other, own]
    assert (result.splits, result.after) == ({"test": 1, "train": 1}, {"clean-a": 2})


@pytest.mark.parametrize("earlier_dedup", ["none", "exact", "near", "deleted"])
def test_a_removed_record_is_matched_with_the_line_that_holds_its_copy(earlier_dedup):
    documents = essays(60, 1)
    for split, share in (
        ("train", documents[:30]),
        ("validation", documents[30:45]),
        ("test", documents[45:]),
    ):
        write(f"a/{split}.jsonl", jsonl(["No.", *share]))
    dedup = earlier_dedup.replace("deleted", "near")
    tok.clean("a", out="clean-a", dedup=dedup, min_chars=10, file_size="4kB")
    if earlier_dedup == "deleted":
        shutil.rmtree("clean-a/.tok")
    later = [text + " Indeed." for text in documents[::-3]]
    write("b.jsonl", jsonl([*later, "Another."]))
    done = run("clean", "b.jsonl", "--after", "clean-a", "--dedup", "near", "--removed", "removed.jsonl")
    assert ("its documents are read" in done.stderr) == (earlier_dedup != "near")
    assert "20 are of documents in clean-a" in done.stderr
    removed = list(map(json.loads, Path("removed.jsonl").read_text().splitlines()))
    assert len(removed) == len(later)
    for entry, text in zip(removed, later, strict=True):
        line = Path(entry["matched"]["file"]).read_text().splitlines()[entry["matched"]["line"] - 1]
        assert json.loads(line)["text"] + " Indeed." == text


def test_the_signatures_are_used_without_reading_the_earlier_documents():
    documents = essays(5, 0)
    tok.clean(documents[:3], out="a", dedup="near")
    (file,) = Path("a").glob("*.jsonl")
    file.write_bytes(b"?" * file.stat().st_size)
    assert tok.clean(documents, out="b", after="a", dedup="near").kept == 2


EARLIER = {
    "a named field": lambda documents: (
        [{"text": "?", "body": text} for text in documents],
        {"field": "body"},
    ),
    "a found field beside a step's": lambda documents: (
        [{"content": one} for one in documents],
        {"lang": "any"},
    ),
    "a composed field": lambda documents: (
        [{"head": text[:9], "rest": text[9:]} for text in documents],
        {"compose": "text={head}{rest}"},
    ),
    "a table": lambda documents: (pyarrow.table({"text": documents}), {}),
}


@pytest.mark.parametrize("shape", EARLIER)
def test_the_result_is_the_same_with_or_without_the_earlier_notes(shape):
    documents = essays(12, 2)
    corpus, options = EARLIER[shape](documents[:8])
    tok.clean(corpus, out="a", **options)
    write("b.jsonl", jsonl(documents[4:]))
    tok.clean("b.jsonl", out="with", after="a")
    shutil.rmtree("a/.tok")
    tok.clean("b.jsonl", out="without", after="a")
    assert texts("with") == documents[8:]
    assert contents("with") == contents("without")


def test_conversations_are_compared_across_layouts():
    asked = [(f"What is {n} and {n}?", f"It is {2 * n}.") for n in range(6)]
    tok.clean([{"prompt": question, "completion": answer} for question, answer in asked[:4]], out="a")
    chats = [
        {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]}
        for question, answer in asked
    ]
    assert tok.clean(chats, out="b", after="a").after == {"a": 4}
    shutil.rmtree("a/.tok")
    assert tok.clean(chats, out="c", after="a").after == {"a": 4}


def test_parts_share_the_work_and_give_the_same_bytes():
    first, second, _ = overlapping(0)
    write("b.jsonl", jsonl(second))
    tok.clean(first, out="a", dedup="none")
    options = {"after": "a", "dedup": "near", "file_size": "9kB"}
    tok.clean("b.jsonl", out="whole", **options)
    for part in [0, 1, 0, 1]:
        tok.clean("b.jsonl", out="parts", part=(part, 2), **options)
    assert contents("parts") == contents("whole")


def test_a_change_of_the_earlier_folder_makes_the_later_stale():
    documents = essays(6, 0)
    write("b.jsonl", jsonl(documents[2:]))
    tok.clean(documents[:3], out="a")
    tok.clean("b.jsonl", out="b", after="a")
    assert tok.clean("b.jsonl", out="b", after="a").unchanged
    tok.clean(documents[:4], out="a", force=True)
    (stale,) = run_json("inspect", "b")["stale"]
    assert "a was rebuilt" in stale and "--after a " in stale
    with pytest.raises(tok.TokError, match="has changed since"):
        tok.clean("b.jsonl", out="b", after="a")
    assert tok.clean("b.jsonl", out="b", after="a", force=True).kept == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "a", "dedup": "none"}, "keeps them"),
        ({"after": "nowhere"}, "no such folder"),
        ({"after": "a", "out": "a"}, "the output itself"),
        ({"after": "a"}, "are in a already"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    tok.clean(essays(2, 0), out="a")
    with pytest.raises(tok.TokError, match=message):
        tok.clean(essays(2, 0), **{"out": "b"} | options)


def test_each_excluded_file_has_its_count():
    documents = essays(6, 0)
    write("exams/sums/test.jsonl", jsonl(documents[:2]))
    write("exams/words/test.jsonl", jsonl(documents[2:3]))
    write("other.txt", essays(1, 1)[0])
    exclude = [Path("exams/sums/test.jsonl").absolute(), "exams/words", "other.txt"]
    result = tok.clean(documents, out="a", exclude=exclude)
    assert result.excluded_files == {"sums/test.jsonl": 2, "words/test.jsonl": 1, "other.txt": 0}
