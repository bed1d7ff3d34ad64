"""Two runs on one folder."""

from pathlib import Path

import pytest

import tok
from helpers.support import contents, jsonl, stories, write
from tok.base.progress import Reporter
from tok.reports.verification import verify

TEXTS = stories(60)


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("stage", ["shard", "pack"])
def test_the_run_that_ends_second_with_other_data_stops(stage, force, vocab):
    for name, texts in (("first", TEXTS[:30]), ("second", TEXTS[30:])):
        write(f"{name}.jsonl", jsonl(texts))
        tok.shard(f"{name}.jsonl", vocab, out=name, holdout=0.3)

    def run(name, **options):
        if stage == "shard":
            return tok.shard(f"{name}.jsonl", vocab, out="out", holdout=0.3, **options)
        return tok.pack(name, 32, out="out", **options)

    committed = []

    def overtake(event):
        if event.kind == "commit":
            run("first")
            committed.extend(map(contents, ("out", "out-validation")))

    with pytest.raises(tok.TokError, match="another run has committed other data"):
        run("second", progress=overtake, force=force)
    assert committed == [contents("out"), contents("out-validation")]
    run("second", force=True)
    assert not verify(Path("out"), 1, Reporter())["damaged"]
