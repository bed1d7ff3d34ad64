"""What is warned of, in the shell and in Python alike, and that an ordinary run has no warning."""

import warnings
from pathlib import Path

import pytest

import tok
from helpers.conversations import shard_chats
from helpers.support import SAMPLE, jsonl, run, stories, use_blocks_of, write

TEXTS = [f"{number} {text}" for number, text in enumerate(stories(400))]


def warned(function, *arguments, **keywords):
    """Return the texts of the warnings that a call gives through Python's `warnings`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*arguments, **keywords)
    assert all(one.category is tok.TokWarning for one in caught)
    return [str(one.message) for one in caught]


@pytest.mark.filterwarnings("error")
def test_an_ordinary_run_has_no_warning():
    tok.clean(SAMPLE / "stories", out="clean", dedup="near", min_chars=10, where="topic != sea")
    tok.learn_vocab("clean", 600, fraction=0.1, out="vocab")
    tok.shard(None, "vocab", out="shards", keep="topic")
    tok.pack("shards", 16, out="packed")
    tok.export("packed", to="parquet", out="rows")
    tok.compare("vocab", "clean", fraction=0.1)
    tok.Loader([tok.Phase("packed", rows=100)], 4).next_batch()
    assert tok.Dataset("shards", tok.Documents(512)).account["changed"] == {}
    assert not run("inspect", ".").stderr


def test_python_is_as_loud_as_the_shell_unless_it_is_given_progress(vocab):
    write("a.jsonl", jsonl(TEXTS[:19]) + "{broken\n" * 31)
    with pytest.warns(tok.TokWarning) as caught:
        result = tok.shard("a.jsonl", vocab, out="shards", on_error="skip")
    assert [str(one.message) for one in caught] == result.warnings and len(result.warnings) == 2
    assert {one.filename for one in caught} == {__file__}
    said = run("shard", "a.jsonl", "--vocab", vocab, "-o", "shards", "--on-error", "skip", "-q").stderr
    assert said == "".join(f"warning: {text}\n" for text in result.warnings)
    events = []
    assert not warned(tok.shard, "a.jsonl", vocab, out="shards", on_error="skip", progress=events.append)
    assert [event.text for event in events if event.kind == "warning"] == result.warnings


@pytest.mark.parametrize("stage", ["shard", "clean", "vocab"])
def test_bad_records_in_over_half_of_one_input_with_the_line_of_the_first(stage, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 500)
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 1000)
    write("c/good.jsonl", jsonl(TEXTS[:200]) + "{broken\n")
    write("c/half.jsonl", jsonl(TEXTS[200:210]) + "{broken\n" * 10)
    write("c/most.jsonl", jsonl(TEXTS[300:330]) + "\n" + '{"text": 7}\n' * 31)
    function, options = {
        "shard": (tok.shard, {"vocab": vocab, "shard_size": 1000}),
        "clean": (tok.clean, {"file_size": 1000}),
        "vocab": (tok.learn_vocab, {"size": 200}),
    }[stage]
    (found,) = (
        text for text in warned(function, "c", out="out", on_error="skip", **options) if "take" in text
    )
    assert found == (
        "bad records take 31 of the 61 documents in most.jsonl (51%). "
        "For example, most.jsonl:32: the text is a number, not a string"
    )


def test_duplicates_and_exclusion_in_over_half_of_an_input():
    write("c/a.jsonl", jsonl(TEXTS[:100]))
    write("c/b.jsonl", jsonl([TEXTS[100], *TEXTS[5:7], *(text.upper() for text in TEXTS[10:12]), TEXTS[101]]))
    assert not warned(tok.clean, "c", out="exact")
    assert warned(tok.clean, "c", out="near", dedup="near") == [
        "duplicates take 4 of the 6 documents in b.jsonl (67%). For example, b.jsonl:2: it repeats a.jsonl:6"
    ]
    (found,) = warned(tok.clean, "c/a.jsonl", out="out", exclude=write("exam.txt", "\n".join(TEXTS[1:70])))
    assert found.startswith("overlaps with --exclude take") and "a.jsonl:2: it overlaps exam.txt:1" in found


def test_files_of_one_document_count_as_one_input():
    for number, text in enumerate([*TEXTS[:5], TEXTS[0]]):
        write(f"c/{number}.txt", text)
    assert not warned(tok.clean, "c", out="out", docs="file")
    for number in range(6, 12):
        write(f"c/{number}.txt", TEXTS[0])
    assert (
        "take 7 of the 12 documents in 0.txt and 11 other files"
        in warned(tok.clean, "c", out="out", docs="file")[0]
    )


def test_a_filter_that_leaves_under_one_percent(vocab):
    write(
        "a.jsonl",
        jsonl({"text": text, "score": number} for number, text in enumerate([*TEXTS[1:], "x" * 900])),
    )
    assert not warned(tok.shard, "a.jsonl", vocab, out="four", where="score < 4")
    assert warned(tok.shard, "a.jsonl", vocab, out="three", where="score < 3") == [
        "--where leaves only 3 of 400 documents. For example, a.jsonl:4: 'score' is 3"
    ]
    assert "leaves only 1 of 400" in warned(tok.clean, "a.jsonl", out="clean", min_chars=800)[0]
    assert "leaves only 3 of 400" in run("cat", "a.jsonl", "--where", "score < 3").stderr


@pytest.mark.parametrize("command", ["shard", "clean", "vocab", "cat", "compare"])
def test_where_on_a_field_that_one_whole_input_lacks_is_an_error(command, vocab):
    write("c/a.jsonl", jsonl({"text": text, "lang": "en"} for text in TEXTS[:50]) + jsonl(["one without"]))
    write("c/b.jsonl", jsonl({"text": text, "language": "en"} for text in TEXTS[50:55]))
    words = {"shard": ["c", "--vocab", vocab], "compare": [vocab, "--on", "c"]}.get(command, ["c"])
    said = run(command, *words, "--where", "lang == en", status=1).stderr
    assert "no record of b.jsonl has a value for 'lang'" in said and "'language'" in said
    assert not list(Path().glob("tok-out/*/*manifest.json"))
    Path("c/b.jsonl").unlink()
    run(command, *words, "--where", "lang == en")


def test_a_few_sampled_records_do_not_show_that_an_input_lacks_a_field():
    write("c/a.jsonl", jsonl({"text": text, "flag": True} for text in TEXTS))
    write("c/b.jsonl", jsonl([*TEXTS, {"text": "the last", "flag": True}]))
    assert tok.learn_vocab("c", 100, where="flag == true", fraction=0.1).report.account["left_out"]["where"]


@pytest.mark.parametrize("overflow", ["drop", "truncate"])
def test_rows_that_are_too_short_for_most_conversations(overflow):
    shard_chats(
        [
            [{"role": "user", "content": "a"}, {"role": "assistant", "content": "the " * n}]
            for n in range(1, 200)
        ]
    )
    (found,) = warned(tok.pack, "shards", 60, out="packed", overflow=overflow)
    assert found.startswith("limits on length take") and "of the 199 documents in shards" in found
    assert "chats.jsonl:199 has" in found
    longest = max(map(len, tok.open("shards")))
    assert not warned(tok.pack, "shards", longest - 9, out="longer", overflow=overflow)


def test_a_split_that_ends_up_empty(vocab):
    assert (
        "the validation split is empty" in warned(tok.shard, TEXTS[:3], vocab, out="shards", holdout=1e-6)[0]
    )
    assert "the validation split, is empty" in warned(tok.pack, "shards", 64, out="packed")[0]
    assert "the validation split, is empty" in warned(tok.export, "shards", to="parquet", out="rows")[0]
    found = warned(tok.clean, TEXTS, out="clean", validation=["x", "y"], min_chars=5)
    assert found == ["the validation split is empty: no document of it is kept"]
    with pytest.raises(tok.TokError, match="took all 2 documents, and left none for train"):
        tok.shard(["the", "The."], vocab, out="none", holdout=0.999)


@pytest.mark.parametrize("opener", [lambda data, task: tok.Loader(data, 1, task=task), tok.Dataset])
def test_a_task_that_cuts_documents_and_a_plan_that_reads_too_often(opener, vocab):
    tok.shard(write("a.txt", "the\n" + "the " * 50 + "\nthe\n"), vocab, out="shards")
    assert not warned(opener, "shards", tok.Documents(52))
    assert warned(opener, "shards", tok.Documents(51)) == [
        "the maximum length cuts the end off 1 document, of the 3 in shards, such as a.txt:2"
    ]
    assert not warned(opener, [tok.Phase("shards", rows=12)], tok.Documents(52))
    (found,) = warned(
        opener, write("plan.toml", "[[phase]]\nrows = 13\nweights = {shards = 1}"), tok.Documents(52)
    )
    assert found.startswith("shards is read 4.33 times over")
    assert run("inspect", "plan.toml").stderr == f"warning: {found}\n"


def test_split_given_twice_is_refused():
    said = run("cat", SAMPLE / "stories", "--split", "train", "--split", "validation", status=2).stderr
    assert "--split train+validation" in said
