"""What every stage gets from the driver: reuse of finished jobs, refusals, and one commit at a time."""

import json
import shutil
from pathlib import Path

import pytest

import tok
from helpers.support import contents, jsonl, run, stories, write
from tok.base.progress import Reporter
from tok.reports.verification import verify

TEXTS = stories(60)


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("stage", ["shard", "pack"])
def test_the_run_that_ends_second_with_other_data_stops(stage, force, vocab):
    for name, texts in (("first", TEXTS[:30]), ("second", TEXTS[30:])):
        write(f"{name}.jsonl", jsonl(texts))
        tok.shard(f"{name}.jsonl", vocab, out=name, holdout=0.3)

    def make(name, **options):
        if stage == "shard":
            return tok.shard(f"{name}.jsonl", vocab, out="out", holdout=0.3, **options)
        return tok.pack(name, 32, out="out", **options)

    committed = []

    def overtake(event):
        if event.kind == "commit":
            make("first")
            committed.extend(map(contents, ("out", "out-validation")))

    with pytest.raises(tok.TokError, match="another run has committed other data"):
        make("second", progress=overtake, force=force)
    assert committed == [contents("out"), contents("out-validation")]
    make("second", force=True)
    assert not verify(Path("out"), 1, Reporter())["damaged"]


@pytest.mark.parametrize(
    ("command", "before", "now", "reason"),
    [
        ("shard", "--shard-size 4000", "--shard-size 1MB", "with --shard-size 4kB, not --shard-size 1MB"),
        ("shard", "", "--holdout 0.5", "with --holdout 0.0, not --holdout 0.5"),
        ("shard", "--where text!=x", "", "with --where 'text != x'"),
        ("shard", "", "--format jsonl", "without --format jsonl"),
        ("pack", "--seq-len 32 --seed 1", "", "with --seq-len 32 --seed 1, not --seq-len 512 --seed 0"),
        ("pack", "--no-eos", "", "with --no-eos, not --eos '[SEP]'"),
        ("clean", "--dedup none", "", "with --dedup none, not --dedup exact"),
        ("clean", "--exclude one.jsonl", "--exclude other.jsonl", "with other texts to exclude"),
    ],
)
def test_a_refusal_names_the_flags_that_differ(command, before, now, reason, vocab):
    tok.shard(write("a.jsonl", jsonl(TEXTS)), vocab, out="shards")
    write("one.jsonl", jsonl(TEXTS[:5]))
    write("other.jsonl", jsonl(TEXTS[5:10]))
    inputs = {"shard": ["a.jsonl", "--vocab", vocab], "pack": ["shards"], "clean": ["a.jsonl"]}[command]
    run(command, *inputs, "-o", "out", *before.split())
    made = contents("out")
    refusal = run(command, *inputs, "-o", "out", *now.split(), status=1).stderr
    assert f"it was made {reason}\n" in refusal
    assert contents("out") == made


def test_a_lost_held_out_folder_is_made_again(vocab):
    def shard():
        return tok.shard("a.jsonl", vocab, out="out", holdout=0.3)

    write("a.jsonl", jsonl(TEXTS))
    shard()
    held_out = contents("out-validation")
    shutil.rmtree("out/.tok")
    assert shard().shards_reused == 1
    shutil.rmtree("out-validation")
    assert shard().shards_reused == 0
    assert contents("out-validation") == held_out


def test_a_part_does_not_commit_another_parts_job_whose_file_is_gone(vocab):
    tok.shard(TEXTS, vocab, out="shards")

    def pack(part):
        return tok.pack("shards", 32, out="out", file_size=1000, part=part).jobs_missing

    assert pack("0/2")
    min(Path("out").glob("*.tokens.npy")).unlink()
    assert pack("1/2") == 1
    assert pack("0/2") == 0


def test_an_unchanged_rerun_keeps_the_manifests_order_of_keys(vocab):
    """A saved state holds the checksum of the manifest's bytes."""
    inputs = {name: write(f"{name}.jsonl", jsonl(TEXTS)) for name in ("validation", "test")}
    tok.shard(write("a.jsonl", jsonl(TEXTS)), vocab, out="shards", **inputs)
    tok.pack("shards", 32, out="out")
    path = Path("out/manifest.json")
    siblings = json.loads(path.read_text())["siblings"]
    written, turned = (
        json.dumps(dict(items), separators=(",", ":"))
        for items in (siblings.items(), reversed(siblings.items()))
    )
    reordered = path.read_text().replace(written, turned)
    assert reordered != path.read_text()
    path.write_text(reordered)
    shutil.rmtree("out/.tok")
    tok.pack("shards", 32, out="out")
    assert path.read_text() == reordered


def test_a_refusal_offers_no_flag_that_would_change_nothing(vocab):
    write("a.txt", "one line\n")
    tok.shard("a.txt", vocab, out="shards")
    manifest = Path("shards/manifest.json")
    write(manifest, manifest.read_text().replace('"reading":{', '"reading":{"docs":"line",'))
    shutil.rmtree("shards/.tok")
    with pytest.raises(tok.TokError, match="another docs setting\nPass `force=True`"):
        tok.shard("a.txt", vocab, out="shards", docs="line")
