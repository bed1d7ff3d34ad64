"""No command replaces its input, or a file that is not tok's, however either is spelled."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.support import contents, jsonl, run, stories, write

TEXTS = stories(30)


def everything():
    """Every file below the working folder, but for the marks that a refused run may leave."""
    paths = (path for path in Path().rglob("*") if path.is_file() and path.name != ".tok-folder")
    return {path: path.read_bytes() for path in paths}


def refused(action, *arguments, **options):
    before = everything()
    with pytest.raises(tok.TokError) as caught:
        action(*arguments, **options)
    assert everything() == before
    return str(caught.value)


@pytest.fixture
def files():
    write("data/a.jsonl", jsonl(TEXTS * 2))
    write("data/b.jsonl", jsonl(TEXTS))
    write("exam.jsonl", jsonl(TEXTS[:1]))
    write("mine.jsonl", jsonl(["my own notes"]))
    os.symlink("data/a.jsonl", "soft.jsonl")
    os.link("data/a.jsonl", "hard.jsonl")
    os.symlink("data", "linked")
    os.makedirs("deep/er")
    os.symlink("deep/er", "down")


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("corpus", "options", "removed"),
    [
        ("data/a.jsonl", {"exclude": "exam.jsonl"}, "exam.jsonl"),
        ("data/a.jsonl", {}, "data/a.jsonl"),
        ("data/a.jsonl", {}, "soft.jsonl"),
        ("data/a.jsonl", {}, "hard.jsonl"),
        ("data/a.jsonl", {}, "linked/a.jsonl"),
        ("data/a.jsonl", {}, "down/../../data/a.jsonl"),
        ("soft.jsonl", {}, "data/a.jsonl"),
        ("data/a.jsonl", {"test": "exam.jsonl"}, "exam.jsonl"),
        (None, {"field": ["x=exam.jsonl", "y=mine.jsonl"]}, "mine.jsonl"),
    ],
)
def test_the_list_of_removals_never_replaces_an_input(files, corpus, options, removed, force):
    said = refused(tok.clean, corpus, out="clean", removed=removed, force=force, **options)
    assert "is an input of this run" in said


def test_nor_a_file_that_is_piped_in(files):
    with open("data/a.jsonl", "rb") as piped:
        assert "is an input" in refused(tok.clean, piped, out="clean", removed="data/a.jsonl", force=True)


def test_a_forgotten_value_does_not_cost_the_first_file_of_a_glob(files):
    before = everything()
    said = run("clean", "--removed", "data/a.jsonl", "data/b.jsonl", status=1).stderr
    assert "data/a.jsonl would be replaced, and tok did not write it" in said
    assert everything() == before


def test_another_file_needs_force_and_an_earlier_list_does_not(files):
    assert "force=True" in refused(tok.clean, "data/a.jsonl", out="clean", removed="mine.jsonl")
    tok.clean("data/a.jsonl", out="clean", removed="mine.jsonl", force=True)
    assert Path("mine.jsonl").read_text().count('"exact"') == len(TEXTS)
    tok.clean("data", out="other", removed="mine.jsonl")
    assert Path("mine.jsonl").read_text().count('"exact"') == 2 * len(TEXTS)
    write("mine.jsonl", Path("mine.jsonl").read_text() + '{"checked by": "me"}\n')
    assert "tok did not write it" in refused(tok.clean, "data", out="other", removed="mine.jsonl")


@pytest.mark.parametrize("corpus", ["data", "linked", "data/*.jsonl", "d*/*.jsonl", "da*"])
@pytest.mark.parametrize("removed", ["data/gone.jsonl", "linked/gone.jsonl"])
def test_a_list_may_not_lie_where_the_next_run_would_read_it(files, corpus, removed):
    assert "read it as data" in refused(tok.clean, corpus, out="clean", removed=removed, force=True)


def test_a_list_may_lie_beside_an_input(files):
    for corpus in ("data/a.jsonl", "data/?.jsonl"):
        tok.clean(corpus, out="clean", removed="data/gone.jsonl", force=True)
        assert '"exact"' in Path("data/gone.jsonl").read_text()


def test_a_device_or_a_pipe_is_not_replaced(files):
    os.mkfifo("pipe")
    assert "a pipe or a device" in refused(tok.clean, "data", out="clean", removed="pipe", force=True)


@pytest.mark.parametrize("corpus", ["link", "link/*.jsonl", "one.jsonl", "hard-link.jsonl"])
def test_cleaning_does_not_rewrite_its_own_input(files, corpus):
    tok.clean("data", out="out")
    os.symlink("out", "link")
    os.symlink(part := next(Path("out").glob("*.jsonl")), "one.jsonl")
    os.link(part, "hard-link.jsonl")
    assert "lies in the" in refused(tok.clean, corpus, out="out", min_chars=90, force=True)
    assert "lies in the" in refused(tok.clean, "data", out="out", exclude=corpus, force=True)


def test_no_stage_takes_a_folder_that_holds_its_input(files, vocab):
    tok.shard("data", vocab, out="out")
    write("out/raw.jsonl", jsonl(TEXTS))
    write("out/ids.bin", np.arange(5, 50, dtype="<u2").tobytes())
    os.symlink("out", "link")
    assert "lies in the output" in refused(tok.shard, "link/raw.jsonl", vocab, out="out", force=True)
    assert "lies in the output" in refused(tok.learn_vocab, "link/raw.jsonl", 100, out="out", force=True)
    assert "lies in the output" in refused(tok.pack, "link", 64, out="out", force=True)
    said = refused(tok.import_ids, "link/ids.bin", vocab, from_="nanogpt", out="out", force=True)
    assert "lies in the output" in said


EXPORTS = {  # -o, and files that such an export would replace or delete
    "parquet": ("data/", ["data/train-00000-of-00001.parquet", "data/test-00000-of-00002.parquet"]),
    "megatron": ("data/x", ["data/x.bin", "data/x.idx"]),
    "llmc": ("data/x", ["data/x_000000.bin", "data/x_000007.bin"]),
    "nanogpt": ("data/x", ["data/x.bin"]),
}


@pytest.mark.parametrize(
    ("to", "out", "raw"), [(to, out, raw) for to, (out, names) in EXPORTS.items() for raw in names]
)
def test_an_export_deletes_nothing_that_it_did_not_write(built, to, out, raw):
    write(raw, "raw data")
    for force in (False, True):
        said = refused(tok.export, built / "shards-validation", to=to, out=out, force=force)
        assert f"{raw} would be replaced, and tok did not write it" in said


@pytest.mark.parametrize("to", EXPORTS)
def test_an_export_replaces_its_own_files_until_they_are_changed(built, to):
    options = {"to": to, "out": EXPORTS[to][0]}
    write("data/notes.txt", "mine")
    tok.export(built / "shards-validation", **options)
    first = contents("data")
    assert "exists already" in refused(tok.export, built / "shards-validation", **options)
    shutil.move(shutil.copytree("data", "copy"), "moved")  # a copy has other inodes and times
    shutil.rmtree("data")
    os.rename("moved", "data")
    written = tok.export(built / "shards-validation", force=True, **options)["files"]
    assert contents("data") == first
    write(written[0], Path(written[0]).read_bytes()[::-1])
    assert "has changed since" in refused(tok.export, built / "shards-validation", force=True, **options)


def test_an_export_replaces_the_very_file_that_was_named_and_forced(built):
    write("x.bin", "raw data")
    assert "pass `force=True" in refused(tok.export, built / "shards-validation", to="nanogpt", out="x.bin")
    assert tok.export(built / "shards-validation", to="nanogpt", out="x.bin", force=True)["tokens"] * 2 == (
        os.path.getsize("x.bin")
    )


def test_an_export_never_replaces_what_it_reads(built):
    tok.learn_vocab(TEXTS, 300, model="bpe", out="v")
    shutil.copy("v/tokenizer.json", "alone.json")
    for source, out in (("v", "v/tokenizer.json"), ("v", "v/manifest.json"), ("alone.json", "./alone.json")):
        assert "is an input" in refused(tok.export, source, to="tiktoken", out=out, force=True)
    shutil.copytree(built / "shards-validation", "shards")
    os.link(next(Path("shards").glob("*.tokens.npy")), "x.bin")
    assert "is an input" in refused(tok.export, "shards", to="nanogpt", out="x.bin", force=True)


def test_a_vocabulary_is_not_saved_over_a_model_or_an_edited_file(vocab):
    loaded = tok.load_vocab(vocab)
    write("model/tokenizer.json", "the model's own")
    assert "tok did not make it" in refused(loaded.save, "model")
    assert "tok did not make it" in refused(tok.learn_vocab, TEXTS, 100, out="model", force=True)

    for name in ("tokenizer.json", "tokenizer_config.json"):
        loaded.save(name + "-v")
        write(f"{name}-v/{name}", "{}")
        assert f"{name} would be replaced" in refused(loaded.save, name + "-v")
        assert f"{name} would be replaced" in refused(
            tok.learn_vocab, TEXTS, 100, out=name + "-v", force=True
        )


def test_a_file_that_a_user_added_to_a_vocabulary_stays(vocab):
    tok.load_vocab(vocab).save("v")
    write("v/chat_template.jinja", "mine")
    tok.learn_vocab(TEXTS, 100, out="v")
    assert Path("v/chat_template.jinja").read_text() == "mine"
    shutil.copytree(vocab, "model", ignore=shutil.ignore_patterns(".*", "manifest.json"))
    write("model/chat_template.jinja", "{{ messages }}")
    assert "chat_template.jinja would be replaced" in refused(tok.load_vocab("model").save, "v")
