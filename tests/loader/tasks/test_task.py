import pytest

import tok
from helpers.support import write
from tok.loader.tasks.span_corruption import raw_length


def test_what_a_task_lacks_is_named_with_the_command_to_run(built):
    assert raw_length(512) == 568
    with pytest.raises(tok.UsageError, match="to 114"):
        tok.SpanCorruption(512, 113)
    tok.shard(["a"], write("v.txt", "[UNK]\n[SEP]\na"), out="shards")
    tok.pack("shards", out="packed")
    for folder, task, advice in (
        ("shards", tok.Causal(), "tok pack"),
        ("packed", tok.Documents(9), "tok shard"),
        ("packed", tok.Masked(), "--mask"),
        ("shards", tok.Translation("en", "es", 9, 9), "--field en --field es"),
        (built / "shards", tok.SpanCorruption(1024, 300), "--extra-ids"),
    ):
        with pytest.raises(tok.TokError, match=advice):
            tok.Loader(folder, 1, task=task)
