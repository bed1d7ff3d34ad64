"""The folder that `tok clean` writes: whole records, the same bytes however it is run, and a corpus for every tool."""

import gzip
import io
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.support import contents, ids_in, jsonl, read, stories, use_blocks_of, write


def written(folder="clean"):
    return b"".join(path.read_bytes() for path in sorted(Path(folder).glob("*.jsonl"))).decode()


def test_a_line_of_json_is_kept_byte_for_byte():
    lines = ['{"text": "caf\\u00e9",  "n": 1.10, "x": NaN}', '{"n": 12345678901234567890123, "text": "b"}']
    write("a.jsonl", "\ufeff" + "\r\n".join([lines[0], "", '{"text": "café"}', lines[1], '"bare"']))
    tok.clean("a.jsonl", out="clean")
    assert written() == "\n".join([*lines, '{"text":"bare"}', ""])


@pytest.mark.parametrize(
    ("content", "options", "records"),
    [
        ({"a.txt": "a\n\nb\na\n"}, {}, [{"text": "a"}, {"text": "b"}]),
        (
            {"a.py": "x\n", "b.py": "x\n", "c.py": "x"},
            {"docs": "file"},
            [{"text": "x\n", "path": "a.py"}, {"text": "x", "path": "c.py"}],
        ),
        ({"a.csv": 'n;text;n\n1;"a\nb";2\n3;"a\nb";4\n'}, {}, [{"n": "1", "text": "a\nb", "3": "2"}]),
        ({"a.json": '[{"text": "a", "m": [1]},\n {"text": "a"}]'}, {}, [{"text": "a", "m": [1]}]),
        (
            {"a.jsonl": jsonl({"q": q, "a": a} for q, a in (("x", "yz"), ("xy", "z"), ("x", "yz")))},
            {"field": ["q", "a"]},
            [{"q": "x", "a": "yz"}, {"q": "xy", "a": "z"}],
        ),
    ],
)
def test_other_formats_become_json_lines(content, options, records):
    tok.clean([write(name, text) for name, text in content.items()], out="clean", **options)
    assert list(map(json.loads, written().splitlines())) == records


def test_paired_files_pipes_and_iterables():
    pairs = [f"{name}={write(name, text)}" for name, text in (("en", "a\nb\na\na\n"), ("es", "A\nB\nA\nC\n"))]
    tok.clean(field=pairs, out="pairs")
    assert read("pairs", field=["en", "es"]) == [("a", "A"), ("b", "B"), ("a", "C")]
    for corpus in (iter("aba"), [{"text": t} for t in "aba"], io.BytesIO(gzip.compress(b"a\nb\na\n"))):
        assert tok.clean(corpus, out="clean", force=True).removed["exact"] == 1
        assert read("clean") == ["a", "b"]


def test_parquet_stays_parquet_with_its_columns_and_types():
    texts = stories(300) * 2
    columns = {
        "id": pa.array(range(600), pa.int16()),
        "text": texts,
        "meta": [{"tags": [n]} for n in range(600)],
    }
    table = pa.table(columns | {"when": pa.array(range(600), pa.timestamp("ns"))}, metadata={"made": "here"})
    os.mkdir("corpus")
    pq.write_table(table[:400], "corpus/a.parquet", row_group_size=70)
    with pa.ipc.new_file("corpus/b.arrow", table.schema) as file:
        file.write(table[400:])
    tok.clean("corpus", out="clean", where="id != 7", file_size="9kB")
    wanted = sorted({texts.index(text, 8 * (text == texts[7])) for text in texts})
    assert (
        pq.read_table("clean").equals(table.take(wanted)) and pq.read_table("clean").schema.metadata[b"made"]
    )
    assert read("clean") == [texts[index] for index in wanted]


def make_corpus():
    texts = stories(300)
    write(
        "corpus/train-a.jsonl", jsonl(texts[:200]) + "{cut\n" + jsonl(text + " More." for text in texts[:40])
    )
    write("corpus/train-b.jsonl.gz", gzip.compress(jsonl(texts[150:]).encode()))
    write("corpus/validation.jsonl", jsonl(texts[::30]))
    return {"dedup": "near", "file_size": "5kB", "on_error": "skip", "exclude": write("b.txt", texts[5])}


def test_the_same_bytes_for_any_workers_parts_or_memory(monkeypatch):
    options = make_corpus()
    use_blocks_of(monkeypatch, 1500)
    result = tok.clean("corpus", out="one", workers=1, removed="one.jsonl", **options)
    assert (
        result.skipped,
        result.files > 5,
        all(result.removed[c] for c in ("exact", "near", "excluded")),
    ) == (1, True, True)
    for entry in map(json.loads, Path("one.jsonl").read_text().splitlines()):
        if entry["cause"] == "exact":
            assert len({line_at(place) for place in (entry, entry["matched"])}) == 1
        assert (entry["cause"] == "skipped") == (line_at(entry) == b"{cut")

    rounds = [tok.clean("corpus", out="parts", part=f"{n % 3}/3", **options) for n in range(5)]
    assert [(one.grouped, bool(one.jobs_missing)) for one in rounds] == [
        *[(False, True)] * 2,
        *[(True, True)] * 2,
        (True, False),
    ]
    monkeypatch.setattr("tok.stages.clean.grouping.resources.SHARES_OF_MEMORY", 10**6)
    tok.clean("corpus", out="small", workers=3, removed="small.jsonl", **options)
    assert contents("one") == contents("parts") == contents("small")
    assert Path("one.jsonl").read_bytes() == Path("small.jsonl").read_bytes()


def line_at(place):
    data = Path(place["file"]).read_bytes()
    return (gzip.decompress(data) if place["file"].endswith(".gz") else data).splitlines()[place["line"] - 1]


@pytest.mark.parametrize("step", ["comparing", "grouping", "writing"])
def test_a_stopped_run_is_not_read_and_goes_on_where_it_was(step, monkeypatch):
    options = make_corpus() | {"workers": 1}
    monkeypatch.setattr("tok.corpus.sources.source.CLOCK_TICK_SECONDS", -1)
    tok.clean("corpus", out="reference", **options)

    def stop(event):
        if event.text == step and event.done > event.total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tok.clean("corpus", out="clean", progress=stop, **options)
    with pytest.raises(tok.TokError, match="clean is unfinished"):
        read("clean")
    finished = {path: path.stat().st_mtime_ns for path in Path("clean/.tok").glob("done-*")}
    tok.clean("corpus", out="clean", **options)
    assert contents("clean") == contents("reference")
    assert finished and all(path.stat().st_mtime_ns == time for path, time in finished.items())


def test_a_rerun_takes_new_files_and_refuses_changed_ones():
    write("corpus/b.jsonl", jsonl("ab"))
    tok.clean("corpus", out="clean")
    write("corpus/a.jsonl", jsonl("bc"))
    tok.clean("corpus", out="clean")
    assert written() == jsonl("bca")
    write("corpus/a.jsonl", jsonl("bd"))
    with pytest.raises(tok.TokError, match="has changed"):
        tok.clean("corpus", out="clean")
    tok.clean("corpus", out="clean", force=True)
    assert written() == jsonl("bda")


def test_damaged_work_is_found_and_done_again():
    options = make_corpus()
    tok.clean("corpus", out="reference", **options | {"similarity": 0.7})
    tok.clean("corpus", out="clean", **options)
    largest = max(Path("clean/.tok").glob("*.work"), key=lambda path: path.stat().st_size)
    largest.write_bytes(b"x" + largest.read_bytes()[1:])
    with pytest.raises(tok.TokError, match="was damaged"):
        tok.clean("corpus", out="clean", force=True, **options | {"similarity": 0.7})
    tok.clean("corpus", out="clean", force=True, **options | {"similarity": 0.7})
    assert contents("clean") == contents("reference")


def test_a_rerun_does_not_undo_an_edit_unless_it_is_forced():
    tok.clean(["a", "b"], out="clean")
    write(next(Path("clean").glob("*.jsonl")), jsonl("a"))
    with pytest.raises(tok.TokError, match="has changed since tok wrote it"):
        tok.clean(["a", "b"], out="clean")
    assert written() == jsonl("a")
    tok.clean(["a", "b"], out="clean", force=True)
    assert read("clean") == ["a", "b"]


def test_the_other_commands_read_it_and_see_a_lost_file(vocab):
    result = tok.clean("corpus", out="data/clean", **make_corpus())
    assert read("data/clean") == read("data") == read("data/clean/*")
    assert (
        tok.shard("data/clean", vocab, out="shards").splits["validation"].documents
        == result.splits["validation"]
    )
    assert ids_in("shards") == tok.load_vocab(vocab).encode(read("data/clean", split="train"))
    min(Path("data/clean").glob("train-*")).unlink()
    with pytest.raises(tok.TokError, match="is missing"):
        read("data/clean")


@pytest.mark.slow
def test_datasets_opens_it_with_its_splits():
    import datasets

    result = tok.clean("corpus", out="clean", **make_corpus())
    loaded = datasets.load_dataset("clean", cache_dir="cache")
    assert {split: list(loaded[split]["text"]) for split in loaded} == {
        s: read("clean", split=s) for s in result.splits
    }
