"""`tok build` and `tok report` with inputs and an output in an object store."""

from pathlib import Path

import pytest

import tok
from helpers.builds import TEXTS, built, edit, project
from helpers.support import jsonl

pytestmark = pytest.mark.scale


def test_a_build_in_a_store_is_the_local_one_and_sees_a_changed_object(s3, url):
    def put(name, text):
        s3.pipe_file(f"{url}/raw/{name}", text.encode())

    project("a", "b", more="[shard]\nholdout = 0.1\n")
    tok.build()
    put("b.jsonl", text := Path("b.jsonl").read_text())
    edit('"b.jsonl"', f'"{url}/raw/"')
    out = f"{url}/out"
    assert len(built(out=out)) == 8 and built(out=out) == []
    local, remote = (
        [one["input_ids"].tolist() for one in tok.Loader(f"{at}/plan.toml", 4)] for at in ("tok-out", out)
    )
    assert remote == local
    assert tok.report(out, examples=True).sources == tok.report(examples=True).sources
    put("b.jsonl", text.replace("the", "one", 1))
    with pytest.raises(tok.TokError, match=r"raw/b\.jsonl changed"):
        tok.build(out=out)
    put("more.jsonl", jsonl(TEXTS[900:950]))
    assert built(out=out, force=True) == ["b/clean", "b/shard", "b/pack", "plan"]
    project("a", more="[shard]\nholdout = 0.1\n")
    assert tok.build(out=out).gone == ["b"]
