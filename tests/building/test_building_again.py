"""A second build does only what is missing or stale, and never changes finished rows unless it is forced to."""

import itertools
import os
import random
import shutil
from pathlib import Path

import pytest

import tok
from helpers.builds import TEXTS, built, data_in, edit, project, ran, step_of, texts_of, times_in
from helpers.conversations import chat_vocab
from helpers.support import SAMPLE, jsonl, run, run_json, write
from tok.stages.shard.encoding.template_choice import CHATML


def steps_of(*names):
    return [f"{name}/clean" for name in names] + [
        f"{name}/{stage}" for name in names for stage in ("shard", "pack")
    ]


def refused(*arguments):
    """Return the folders that a build lists as it stops, having changed no data."""
    before = data_in()
    with pytest.raises(tok.TokError, match="force") as raised:
        tok.build(*arguments)
    assert data_in() == before
    return [line.split()[0].removeprefix("tok-out/") for line in raised.value.cause.splitlines()[1:]]


def fresh_build():
    """Return the sources and the plan of a build from nothing, with the pinned vocabulary."""
    shutil.rmtree("fresh", ignore_errors=True)
    shutil.copytree("tok-out/vocab", "fresh/vocab")
    tok.build(out="fresh")
    return data_in("fresh/sources"), Path("fresh/plan.toml").read_text()


def assert_as_fresh():
    sources, plan = fresh_build()
    assert sources.items() <= data_in("tok-out/sources").items()
    assert plan == Path("tok-out/plan.toml").read_text()
    assert built() == []


def test_with_nothing_to_do_nothing_is_written():
    project("a", "b")
    tok.build()
    before = times_in()
    assert built() == built(force=True) == []
    assert "Nothing to do" in run("build").stderr
    assert times_in() == before


def test_a_source_at_the_end_changes_no_other():
    project("a", "b")
    tok.build()
    before = times_in("tok-out/sources") | times_in("tok-out/vocab")
    project("a", "b", "c")
    done = run("build", "--json")
    assert "A fresh build would learn another vocabulary, so keep tok-out/vocab with tok.toml" in done.stderr
    assert before.items() <= times_in("tok-out").items()
    assert texts_of("c") == TEXTS[380:560]
    assert_as_fresh()


def test_a_dry_run_says_what_would_be_done_and_changes_nothing():
    project("a", "b")
    assert "8 steps to run" in run("build", "--dry-run").stdout and not Path("tok-out").exists()
    tok.build()
    os.utime("a.jsonl", (1, 1))
    write("b.jsonl", jsonl(TEXTS[500:600]))
    before = times_in()
    printed, report = run("build", "--dry-run").stdout, run_json("build", "--dry-run", "--force")
    assert "b.jsonl changed" in printed and "--force" in printed and "tok-out/sources/b/packed" in printed
    assert times_in() == before and not any(step["ran"] for step in report["steps"])
    foreseen = [(step["source"], step["stage"]) for step in report["steps"] if step["state"] != "fresh"]
    assert foreseen == [(step.source, step.stage) for step in tok.build(force=True).steps if step.ran]


def same_size(path):
    write(path, Path(path).read_text().replace("the", "one", 1))


CHANGES = {
    "an edit of the same size": (lambda: same_size("b.jsonl"), "bc", [*steps_of("b"), "c/clean"]),
    "another input": (lambda: edit('"c.jsonl"', '["c.jsonl", "more.txt"]'), "c", steps_of("c")),
    "a filter": (lambda: edit('"c.jsonl"', '"c.jsonl"\nmin-chars = 60'), "c", steps_of("c")),
    "a filter that takes nothing": (
        lambda: edit('"a.jsonl"', '"a.jsonl"\nmin-chars = 2'),
        "abc",
        ["a/clean"],
    ),
    "a holdout": (lambda: edit('"a.jsonl"', '"a.jsonl"\nshard.holdout = 0.1'), "a", ["a/shard", "a/pack"]),
    "a row length": (lambda: edit('"b.jsonl"', '"b.jsonl"\npack.seq-len = 64'), "b", ["b/pack"]),
    "the order": (lambda: project("a", "c", "b"), "cb", steps_of("c", "b")),
    "a source in the middle": (lambda: project("a", "b", "d", "c"), "c", steps_of("d", "c")),
    "a source gone that held copies": (lambda: project("a", "c"), "c", steps_of("c")),
    "rows packed by hand": (
        lambda: tok.pack("tok-out/sources/a/shards", 16, out="tok-out/sources/a/packed", force=True),
        "a",
        ["a/pack"],
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_finished_rows_needs_force_which_redoes_only_what_is_stale(change):
    make, at_stake, redone = CHANGES[change]
    project("a", "b", "c")
    write("more.txt", "One more document.")
    tok.build()
    make()
    assert refused() == [f"sources/{name}/packed" for name in at_stake]
    assert sorted(set(built(force=True)) - {"plan"}) == sorted(redone)
    assert_as_fresh()


@pytest.mark.parametrize("side", ["exams/new.txt", "exams/old.txt", "mine.py", "template.jinja", "words"])
def test_a_change_of_any_other_file_that_was_read_is_seen(side):
    write("exams/old.txt", "the " * 20)
    write("mine.py", "def keep(record):\n    return record  # the\n")
    write("template.jinja", CHATML + "{# the #}")
    chat_vocab(eos="<|im_end|>").save("words")
    source = f'input = "{SAMPLE}/chats/conversations.jsonl"\nexclude = "exams"\napply = "mine.py:keep"\n'
    shard = 'chat = true\nchat-template = "template.jinja"\nvocab = "words"\n'
    write("tok.toml", f"[source.a]\n{source}[shard]\n{shard}[pack]\nseq-len = 2048\n")
    tok.build()
    assert built() == []
    if side == "words":
        tok.learn_vocab(TEXTS, 300, model="bpe", reserved_tokens=["<|im_start|>", "<|im_end|>"], out="words")
    elif Path(side).exists():
        same_size(side)
    else:
        write(side, "one " * 20)
    assert refused() == ["sources/a/packed"]


def test_without_finished_rows_a_change_is_simply_made():
    project("a", more="[source.a.pack]\nmin-tokens = 9999\n")
    with pytest.raises(tok.TokError, match="a/packed failed"):
        tok.build()
    project("a", more="[clean]\nmin-chars = 60\n")
    assert built() == [*steps_of("a"), "plan"]


def test_what_leaves_the_data_as_it_is_needs_no_force():
    project("a", "b", "c")
    tok.build()
    rows = data_in("tok-out/sources/c/packed")
    os.utime("a.jsonl", (1, 1))
    assert built() == []
    Path("moved").mkdir()
    Path("b.jsonl").rename("moved/b.jsonl")
    edit('"b.jsonl"', '"moved/b.jsonl"\non-error = "skip"')
    assert built() == ["b/clean"]
    write("old/exam.txt", "the " * 20)
    edit('"c.jsonl"', '"c.jsonl"\nexclude = "old"')
    assert built(force=True) == ["c/clean"]
    Path("old").rename("new")
    edit('"old"', '"new"')
    assert built() == ["c/clean"]
    edit("[pack]", "[[phase]]\nrows = 9\nweights = { a = 1, b = 0, c = 2 }\n[pack]")
    assert built() == ["plan"]
    assert data_in("tok-out/sources/c/packed") == rows


def test_a_source_that_is_gone_stays_on_disk():
    project("a", "c", "d")
    tok.build()
    kept = data_in("tok-out/sources/a")
    project("c", "d")
    done = run("build", "--json")
    assert "no longer has the source a" in done.stderr and '"gone": [\n    "a"' in done.stdout
    assert data_in("tok-out/sources/a") == kept and "sources/a" not in Path("tok-out/plan.toml").read_text()
    assert_as_fresh()


@pytest.mark.parametrize(
    ("lost", "redone"),
    [
        ("sources/a/clean", ["a/clean"]),
        ("sources/a/shards", ["a/shard"]),
        ("sources/b/packed-validation", ["b/pack"]),
        ("sources/b/shards/*tokens.npy", ["b/shard"]),
        ("sources/a/clean/*.jsonl", ["a/clean"]),
        ("vocab", ["vocab"]),
        ("plan.toml", ["plan"]),
        ("sources/*/*/.tok", []),
        (".tok", []),
        ("build.json", steps_of("a", "b")),
    ],
)
def test_what_is_deleted_is_made_again_and_nothing_else(lost, redone):
    project("a", "b", more="[shard]\nholdout = 0.1\n")
    tok.build()
    before = data_in()
    for path in list(Path("tok-out").glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert built() == redone
    assert data_in() == before and built() == []


def test_damage_that_verify_has_found_is_mended():
    project("a")
    tok.build()
    before = data_in()
    (file,) = Path("tok-out/sources/a/packed").glob("*tokens.npy")
    file.write_bytes(file.read_bytes()[:-2] + b"\1\1")
    run("verify", status=1)
    assert built() == ["a/pack"] and data_in() == before


def test_a_users_edits_are_kept():
    project("a")
    tok.build()
    (file,) = Path("tok-out/sources/a/clean").glob("*.jsonl")
    write(file, jsonl(["My own."]))
    shutil.rmtree("tok-out/sources/a/packed")
    assert refused() == ["sources/a/clean"]
    tok.build(force=True)
    edit("rows = ", "rows = 1", "tok-out/plan.toml")
    with pytest.raises(tok.TokError, match=r"plan\.toml would be replaced"):
        tok.build(force=True)


def test_a_finished_source_outlives_its_raw_input():
    project("a", "b")
    tok.build()
    project("a", "b", "c")
    Path("a.jsonl").unlink()
    with pytest.warns(tok.TokWarning, match="a lacks an input; what was cleaned of it stands"):
        assert built() == [*steps_of("c"), "plan"]


def test_a_project_that_is_copied_is_up_to_date_and_minds_its_own_files():
    project("a", "b", folder="old")
    tok.build("old/tok.toml")
    shutil.copytree("old", "new")
    assert built("new/tok.toml") == []
    same_size("new/b.jsonl")
    assert built("old/tok.toml") == []
    (stale,) = run_json("inspect", "new/tok-out/sources/b/packed")["stale"]
    assert stale.endswith("Run `tok build new/tok.toml --force --out new/tok-out`.")
    assert "b/pack" in built("new/tok.toml", force=True)


def test_the_vocabulary_is_pinned_until_its_own_table_changes():
    project("a", "b")
    assert step_of(tok.build(), None, "vocab").ran
    assert step_of(tok.build(), None, "vocab").why == "it is pinned"
    vocab = data_in("tok-out/vocab")
    write("a.jsonl", jsonl(TEXTS[900:1100]))
    write("tok.toml", "seed = 5\n" + Path("tok.toml").read_text())
    for _ in range(2):
        assert "a fresh build would learn another" in step_of(tok.build(force=True), None, "vocab").why
    assert data_in("tok-out/vocab") == vocab
    edit("size = 400", "size = 350")
    assert refused() == ["vocab", "sources/a/packed", "sources/b/packed"]
    result = tok.build(force=True)
    assert step_of(result, None, "vocab").why == "size was 400, and is now 350"
    assert ran(result) == ["vocab", "a/shard", "a/pack", "b/shard", "b/pack", "plan"]


def test_a_lost_vocabulary_is_not_replaced_by_another_in_silence():
    project("a")
    tok.build()
    project("a", "b")
    tok.build()
    shutil.rmtree("tok-out/vocab")
    assert refused() == ["sources/a/packed", "sources/b/packed"]


def test_a_colleague_with_the_file_and_the_vocabulary_gets_the_same_rows():
    project("a")
    tok.build()
    project("a", "b")
    tok.build()
    project("a", "b", folder="theirs")
    shutil.copytree("tok-out/vocab", "theirs/tok-out/vocab", ignore=shutil.ignore_patterns(".tok"))
    edit("size = 400", "size = 500", "theirs/tok.toml")
    with pytest.raises(tok.TokError, match="400"):
        tok.build("theirs/tok.toml")
    edit("size = 500", "size = 400", "theirs/tok.toml")
    assert "another" in step_of(tok.build("theirs/tok.toml"), None, "vocab").why
    assert data_in("theirs/tok-out/sources") == data_in("tok-out/sources")


def test_a_failure_holds_up_only_what_depends_on_it():
    phase = "[[phase]]\nrows = 9\nweights = { a = 1, b = 0, c = 0, d = 0 }\n"
    project("a", "b", "c", "d", more=phase)
    edit('"d.jsonl"', '"d.jsonl"\ndedup = "none"')
    good = Path("b.jsonl").read_text()
    write("b.jsonl", good + "{oops\n")
    done = run("build", "--json", status=1)
    assert "b/clean failed: b.jsonl:201" in done.stderr and "It holds up c." in done.stderr
    assert '"error": "it waits for b/clean"' in done.stdout
    assert sorted(path.parent.name for path in Path("tok-out/sources").glob("*/packed")) == ["a", "d"]
    write("b.jsonl", good)
    assert built() == [*steps_of("b", "c"), "plan"]
    assert_as_fresh()


@pytest.mark.parametrize("is_forced", [False, True])
def test_a_build_that_is_stopped_at_any_point_goes_on_to_the_same_bytes(is_forced, monkeypatch):
    project("a", "b")
    if is_forced:
        tok.build(out="old")
        write("a.jsonl", jsonl(TEXTS[10:210]))
        shutil.copytree("old/vocab", "expected/vocab")
    tok.build(out="expected")
    real, generator = os.replace, random.Random(0)
    for stop_at in itertools.accumulate(generator.randint(1, 7) for _ in itertools.count()):
        shutil.rmtree("tok-out", ignore_errors=True)
        if is_forced:
            shutil.copytree("old", "tok-out")
        calls, finished = itertools.count(), []

        def interrupted(*arguments, calls=calls, stop_at=stop_at):
            if next(calls) >= stop_at:
                raise KeyboardInterrupt
            real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", interrupted)
            try:
                tok.build(force=is_forced, workers=1, progress=finished.append)
                break
            except KeyboardInterrupt:
                pass
        again = tok.build(force=is_forced)
        done = {
            (event.source, event.stage) for event in finished if (event.kind, event.text) == ("step", "done")
        }
        assert done.isdisjoint((step.source, step.stage) for step in again.steps if step.ran)
        assert data_in("tok-out/sources") == data_in("expected/sources"), stop_at
        assert built() == []
    assert stop_at > 40
