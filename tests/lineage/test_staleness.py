"""A change is seen from anywhere below it, and nothing else is taken for one."""

import gzip
import os
import re
import shutil
import tarfile
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import tok
from helpers.support import contents, jsonl, read, run, run_json, shell, stories, use_blocks_of, write

TEXTS = [f"{number} {text}" for number, text in enumerate(stories(300))]
PLAN = "[[phase]]\nrows = 8\nweights = { packed = 1 }"


@pytest.fixture
def line(vocab):
    """A project with every stage, in the working folder."""
    write("raw/a.jsonl", jsonl(TEXTS[:100])), write("raw/b.jsonl", jsonl(TEXTS[100:200]))
    write("exam.txt", TEXTS[3]), write("plan.toml", PLAN)
    shutil.copytree(vocab, "vocab")
    tok.clean("raw", out="clean")
    tok.shard("clean", "vocab", out="shards")
    tok.pack("shards", 64, out="packed")


def stale(folder="packed"):
    return run_json("inspect", folder)["stale"]


def loader_warnings(*arguments, opener=tok.Dataset):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        opener(*arguments)
    return [str(one.message) for one in caught]


def follow(advice):
    for command in re.findall(r"`(tok \w+ --force[^`]*)`", advice):
        shell(command)


def test_a_new_exclusion_is_seen_from_everything_below_and_the_advice_ends_it(line):
    tok.clean("raw", out="clean", exclude="exam.txt", force=True)
    wanted = (
        "packed is stale: clean was rebuilt by `tok clean` since shards was made from it. Run "
        "`tok shard --force clean --vocab vocab --out shards`, then `tok pack --force shards --seq-len 64 --out packed`."
    )
    assert loader_warnings("packed") == loader_warnings("plan.toml") == [wanted]
    assert loader_warnings("packed", 2, opener=tok.Loader) == [wanted]
    for command in (
        "pack shards --seq-len 64 -o packed",
        "export packed --to parquet -o rows",
        "export shards --to nanogpt -o ids",
        "inspect packed",
        "inspect packed --row 0",
        "inspect shards --doc 0",
        "inspect plan.toml",
        "bench plan.toml --seconds 0.1 --batch-size 2",
    ):
        said = run(*command.split()).stderr
        assert said.count("clean was rebuilt by `tok clean`") == 1 and "up to date" not in said, command
    assert (
        "already holds other data"
        in run("shard", "clean", "--vocab", "vocab", "-o", "shards", status=1).stderr
    )
    follow(wanted)
    assert not stale() and not loader_warnings("packed")
    assert len(tok.open("shards")) < 200


def test_a_raw_change_is_seen_by_commands_and_not_by_the_loader(line):
    write("raw/a.jsonl", jsonl(TEXTS[:99]))
    (found,) = stale()
    assert "raw/a.jsonl changed since `tok clean` made clean" in found
    assert "raw/a.jsonl changed" in tok.shard("clean", "vocab", out="shards").stale[0]
    assert "raw/a.jsonl changed" in tok.learn_vocab("clean", 200).report.warnings[0]
    assert "raw/a.jsonl changed" in run("bench", "packed", "--seconds", 0.5).stderr
    assert not loader_warnings("packed")
    follow(found)
    assert not stale() and len(tok.open("shards")) == 199


def test_files_that_are_added_or_removed_and_a_changed_benchmark(line):
    tok.clean("raw", out="other", exclude="exam.txt")
    write("raw/README.md", "not data")
    assert not stale()
    write("raw/c.jsonl", jsonl(TEXTS[200:]))
    assert "raw/c.jsonl was added" in stale()[0]
    Path("raw/c.jsonl").unlink()
    os.utime("exam.txt", (1, 1))
    assert not stale("other")
    write("exam.txt", TEXTS[3].swapcase())
    assert "exam.txt changed" in stale("other")[0]
    Path("raw/b.jsonl").unlink()
    assert "raw/b.jsonl was removed" in stale()[0]


@pytest.mark.parametrize(
    "gone", [["raw"], ["raw", "clean"], ["raw", "clean", "shards", "vocab"], ["packed/.tok"]]
)
def test_absent_sources_are_not_stale(line, gone):
    for folder in gone:
        shutil.rmtree(folder)
    assert not stale() and not loader_warnings("packed")


def test_a_change_is_seen_past_a_folder_that_was_deleted(line):
    shutil.rmtree("shards")
    tok.clean("raw", out="clean", exclude="exam.txt", force=True)
    (found,) = loader_warnings("packed")
    follow(found)
    assert not stale()


def test_a_copy_of_the_project_goes_by_its_own_folders(line, tmp_path, monkeypatch):
    shutil.copytree(".", copy := tmp_path.with_name(f"{tmp_path.name}-copy"))
    shutil.copytree("packed", alone := tmp_path.with_name(f"{tmp_path.name}-alone") / "packed")
    assert not stale(copy / "packed")
    tok.clean("raw", out="clean", exclude="exam.txt", force=True)
    assert stale(alone) and not stale(copy / "packed")
    monkeypatch.chdir(copy)
    write("raw/b.jsonl", jsonl(TEXTS[100:150]))
    follow(*stale())
    assert not stale() and len(tok.open("shards")) == 150


def test_the_advice_rebuilds_a_renamed_folder_and_not_the_one_in_its_place(vocab):
    tok.shard(write("a.jsonl", jsonl(TEXTS[:9])), vocab, out="shards")
    os.rename("shards", "first")
    tok.shard(write("b.jsonl", jsonl(TEXTS[:5])), vocab, out="shards")
    write("a.jsonl", jsonl(TEXTS[:8]))
    follow(*stale("first"))
    assert (stale("first"), len(tok.open("first")), len(tok.open("shards"))) == ([], 8, 5)


@pytest.mark.parametrize("spelling", ["raw", "raw/*.jsonl", "{}/raw"])
def test_the_advice_works_from_any_folder_and_for_a_folder_that_was_copied_alone(spelling, line, monkeypatch):
    tok.clean(
        spelling.format(os.getcwd()), out="clean", exclude="exam.txt", removed="removed.jsonl", force=True
    )
    tok.shard("clean", "vocab", holdout=0.2, force=True)
    tok.pack(seq_len=64, force=True)
    shutil.copytree("tok-out", "elsewhere/copy", ignore=shutil.ignore_patterns("shards*"))
    write("raw/b.jsonl", jsonl(TEXTS[100:150]))
    monkeypatch.chdir("elsewhere")
    follow(*stale("copy/packed-validation"))
    assert not stale("copy/packed") and stale("../tok-out/packed") and os.listdir() == ["copy"]
    assert run_json("inspect", "copy/packed")["funnel"][0]["account"]["read"] == 150


def test_an_edit_of_a_cleaned_file_is_seen_below_it(line):
    (path,) = Path("clean").glob("part-*")
    write(path, jsonl(TEXTS[1:200]))
    assert f"{path} was edited since `tok clean` made clean" in stale()[0]


def test_a_new_vocabulary_makes_shards_and_rows_stale(line):
    tok.learn_vocab("clean", 200, out="vocab")
    assert "`tok vocab` ran again, and vocab now holds another vocabulary" in loader_warnings("packed")[0]


def write_parquet(name, texts):
    pyarrow.parquet.write_table(
        pa.table({"text": texts}), name, compression="none", write_statistics=False, row_group_size=40
    )


def write_tar(name, texts):
    with tarfile.open(name, "w", format=tarfile.GNU_FORMAT) as archive:
        for member, part in (("x.jsonl", texts[:50]), ("y.jsonl", texts[50:])):
            archive.add(write(f"members/{member}", jsonl(part)), member)


WRITERS = {
    "a.jsonl": lambda name, texts: write(name, jsonl(texts)),
    "a.jsonl.gz": lambda name, texts: write(name, gzip.compress(jsonl(texts).encode(), 0)),
    "a.csv": lambda name, texts: write(
        name, "text\n" + "".join(f'"{text.replace(chr(34), "")}"\n' for text in texts)
    ),
    "a.parquet": write_parquet,
    "a.tar": write_tar,
}


def stale_here(folder):
    from tok.base.progress import Reporter
    from tok.stages.staleness import warn_if_stale

    return warn_if_stale([Path(folder)], Reporter())


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("stage", ["clean", "shard", "slice"])
def test_an_input_whose_time_alone_has_changed_is_hashed(name, stage, vocab, monkeypatch):
    use_blocks_of(monkeypatch, 1500)
    WRITERS[name](name, TEXTS)
    if stage == "clean":
        tok.clean(name, out="out", file_size=8000)
    else:
        options = {"split": "train[:120]"} if stage == "slice" else {"where": "text != x", "holdout": 0.1}
        tok.shard(name, vocab, out="out", shard_size=8000, **options)
    size = os.path.getsize(name)
    os.utime(name, (1, 1))
    assert not stale_here("out")
    WRITERS[name](name, [*TEXTS[:110], TEXTS[110].swapcase(), *TEXTS[111:]])
    assert os.path.getsize(name) == size and f"{name} changed since" in stale_here("out")[0]


def test_a_touched_input_is_hashed_only_once(vocab, monkeypatch):
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", -1)
    tok.shard(write("a.jsonl", jsonl(TEXTS)), vocab, out="shards")
    os.utime("a.jsonl", (1, 1))
    for steps in ({"checking inputs"}, set()):
        events = []
        tok.export("shards", to="nanogpt", out="ids", force=True, progress=events.append)
        assert {event.text for event in events if event.kind != "commit"} - {"exporting"} == steps


def test_paired_files_and_other_splits(vocab):
    write("a.en", "one\ntwo\n"), write("a.es", "uno\ndos\n"), write("v.en", "six\n"), write("v.es", "seis\n")
    tok.shard(None, vocab, out="out", field=["en=a.en", "es=a.es"], validation=["en=v.en", "es=v.es"])
    os.utime("a.es", (1, 1))
    write("v.es", "ocho\n")
    assert not stale_here("out") and "v.es changed" in stale_here("out-validation")[0]
    assert "v.es changed" in tok.pack("out", 8, out="packed", field="en").stale[0]


@pytest.mark.parametrize("kind", ["megatron", "nanogpt", "llmc", "ids"])
def test_imported_ids_are_hashed_too(kind, vocab):
    def export(texts):
        tok.shard(texts, vocab, out="shards", force=True)
        tok.export(
            "shards",
            to="parquet" if kind == "ids" else kind,
            out="ids" if kind == "ids" else "ids/x",
            force=True,
        )

    export(TEXTS)
    tok.import_ids("ids", vocab, from_=kind, out="imported", shard_size=3000)
    export(TEXTS)
    assert not stale_here("imported")
    export([*TEXTS[:-2], TEXTS[-1], TEXTS[-2]])
    assert "changed since `tok import` made imported" in stale_here("imported")[0]


def test_a_state_names_its_rows_by_their_content(line):
    loaders = [
        lambda: tok.Loader("packed", 2),
        lambda: tok.Loader("plan.toml", 2),
        lambda: tok.Loader("shards", 2, task=tok.Documents(64)),
    ]
    running = [make() for make in loaders]
    states = [loader.next_batch() and loader.state_dict() for loader in running]
    before = contents("packed")
    write("raw/z.jsonl", jsonl(TEXTS[:9])), write("held.jsonl", jsonl(TEXTS[200:]))
    tok.clean("raw", out="clean", validation="held.jsonl")
    tok.shard("clean", "vocab", out="shards")
    assert tok.pack("shards", 64, out="packed").files_reused == 1
    assert [name for name, data in contents("packed").items() if data != before[name]] == ["manifest.json"]
    for make, state, undisturbed in zip(loaders, states, running, strict=True):
        resumed = make()
        resumed.load_state_dict(state)
        assert (resumed.next_batch()["input_ids"] == undisturbed.next_batch()["input_ids"]).all()
        assert undisturbed.vocab
    tok.pack("shards", 64, out="packed", seed=1, force=True)
    with pytest.raises(tok.TokError, match="other data"):
        loaders[0]().load_state_dict(states[0])


def test_shards_with_the_same_documents_leave_their_rows_up_to_date(vocab):
    records = [{"text": text, "n": 1} for text in TEXTS]
    tok.shard(write("a.jsonl", jsonl(records)), vocab, out="shards")
    tok.pack("shards", 64, out="packed")
    tok.shard(write("b.jsonl", "\n" + jsonl(records)), vocab, out="shards", keep="n", force=True)
    assert not stale()
    assert run_json("inspect", "packed", "--row", 0)["segments"][0]["file"] == "b.jsonl"


@pytest.mark.parametrize("added", ["0.jsonl", "b2.jsonl", "z.jsonl", "held"])
def test_adding_an_input_to_clean_keeps_its_files_and_the_jobs_of_shard(added, vocab):
    for index, name in enumerate("abc"):
        write(f"raw/{name}.jsonl", jsonl(TEXTS[index * 70 :][:70]))
    size, held = os.path.getsize("raw/a.jsonl") * 3 // 2, {}
    tok.clean("raw", out="clean", file_size=size)
    assert tok.shard("clean", vocab, out="shards", shard_size=size).shards == 3
    before = {path.name: path.read_bytes() for path in Path("clean").glob("part-*")}
    if added == "held":
        held = {"validation": write("held.jsonl", jsonl(TEXTS[210:]))}
    else:
        write(f"raw/{added}", jsonl(TEXTS[210:280]))
    for out in ("clean", "afresh"):
        tok.clean("raw", out=out, file_size=size, **held)
    assert held or before.items() < contents("clean").items()
    assert contents("clean") == contents("afresh")
    assert read(*sorted(Path("clean").glob("[pt]*"))) == read("raw")
    assert tok.shard("clean", vocab, out="shards", shard_size=size).shards_reused == 3
    tok.shard("clean", vocab, out="again", shard_size=size)
    assert contents("shards") == contents("again")


def test_shard_follows_a_cleaned_corpus_that_has_only_grown(line):
    for name, texts in (("c", TEXTS[200:250]), ("d", TEXTS[250:])):
        write(f"raw/{name}.jsonl", jsonl(texts))
        tok.clean("raw", out="clean")
    assert tok.shard("clean", "vocab", out="shards").documents == 300
    Path("raw/d.jsonl").unlink()
    tok.clean("raw", out="clean", force=True)
    with pytest.raises(tok.TokError, match="already holds other data"):
        tok.shard("clean", "vocab", out="shards")


def test_a_split_that_is_no_longer_made_goes_with_what_was_replaced(vocab):
    write("a.jsonl", jsonl(TEXTS))
    tok.shard("a.jsonl", vocab, out="shards", holdout=0.2)
    tok.pack("shards", 64, out="packed")
    write("packed-validation/notes.txt", "mine")
    tok.shard(["the"], vocab, out="shards-test")  # which only looks like one of its splits
    assert (
        "Removed shards-validation"
        in run("shard", "a.jsonl", "--vocab", vocab, "-o", "shards", "--force").stderr
    )
    assert not Path("shards-validation").exists() and len(tok.open("shards-test")) == 1
    assert "no longer makes shards-validation" in loader_warnings("packed-validation")[0]
    assert not tok.pack("shards", 64, out="packed", force=True).warnings
    assert sorted(os.listdir("packed-validation")) == [".tok-folder", "notes.txt"]
    tok.shard("a.jsonl", vocab, out="shards", holdout=0.2, force=True)
    assert tok.pack("shards", 64, out="packed", force=True).splits["validation"].rows


def test_without_force_an_old_split_stays_and_is_warned_of(vocab):
    tok.shard(write("a.jsonl", jsonl(TEXTS)), vocab, out="shards", holdout=0.2)
    shutil.rmtree("shards")
    left = "shards-validation is left from an earlier run, and shards may now hold its documents; delete it"
    assert tok.shard("a.jsonl", vocab, out="shards").warnings == [left]
    assert loader_warnings("shards-validation", tok.Documents(512)) == [left]
