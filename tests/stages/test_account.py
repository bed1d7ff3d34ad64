"""Every document is found again, or under its cause, in every stage and task."""

import csv
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import tok
from helpers.conversations import shard_chats
from helpers.support import ids_in, jsonl, run, run_json, stories, use_blocks_of, wordpiece, write

WORDS = [f"w{n}" for n in range(400)]
EXAM = "one two three four five six seven eight nine"


def account_of(count, fates, changed=()):
    """Return the account that these causes give, where None stands for a document that is kept."""
    left_out = Counter(cause for cause in fates if cause)
    assert count == len(fates)
    return {"read": count, "kept": fates.count(None), "left_out": left_out, "changed": Counter(changed)}


def counts(account):
    return {key: value for key, value in account.items() if key != "unread"}


def random_corpus(generator):
    """Write a few files, and return each record by its file and line: a dict, or None for a bad one."""
    records, texts = {}, ["w0"]
    for name in generator.sample(["a.jsonl", "b.jsonl", "c.jsonl"], generator.randint(1, 3)):
        lines = []
        for _ in range(generator.randint(30, 70)):
            text = generator.choices(
                [
                    " ".join(generator.choices(WORDS, k=generator.randint(1, 40))),
                    generator.choice(texts),
                    "",
                    f"w1 {EXAM}",
                ],
                [12, 3, 1, 1],
            )[0]
            texts.append(text)
            lines += [""] * (generator.random() < 0.1)
            record = {"text": text, "score": generator.randrange(5), "topic": generator.choice("xyz")}
            is_bad = generator.random() < 0.1
            lines.append(
                generator.choice(["{broken", '{"text": 5, "score": 4}']) if is_bad else json.dumps(record)
            )
            records[name, len(lines)] = None if is_bad else record
        write(f"raw/{name}", "\n".join(lines) + "\n")
    return dict(sorted(records.items()))


def fate_of(record, least_score):
    return "skipped" if record is None else "where" if record["score"] < least_score else None


@pytest.mark.parametrize("seed", range(12))
def test_each_document_is_found_again_or_under_its_cause(seed, monkeypatch):
    generator = random.Random(seed)
    use_blocks_of(monkeypatch, generator.choice([300, 2000]))
    records, least_score = random_corpus(generator), generator.randrange(3)
    reading = {"on_error": "skip", "where": f"score >= {least_score}", "workers": generator.randint(1, 3)}
    size = generator.choice([900, 100_000])
    as_read = [fate_of(record, least_score) for record in records.values()]

    learned = tok.learn_vocab("raw", 50, **reading).report
    assert learned.account == account_of(len(records), as_read) | {"unread": ["topic"]}
    assert (learned.documents, learned.skipped) == (as_read.count(None), as_read.count("skipped"))

    corpus = "raw"
    if seed % 2:
        records, corpus = check_cleaning(records, as_read, generator, reading | {"file_size": size}), "clean"
    documents = check_sharding(corpus, records, least_score, generator, reading | {"shard_size": size})
    check_packing(documents, generator)
    check_tasks(documents, generator)

    funnel = run_json("inspect", "packed")["funnel"]
    assert [step["stage"] for step in funnel] == ["clean", "shard", "pack"][1 - seed % 2 :]
    for step, folder in zip(reversed(funnel), ("packed", "shards", "clean"), strict=False):
        assert step["account"] == json.loads(next(Path(folder).glob("*manifest.json")).read_text())["account"]


def check_cleaning(records, as_read, generator, options):
    least, seen, fates = generator.choice([0, 20]), set(), []
    for record, fate in zip(records.values(), as_read, strict=True):
        if not fate:
            text = record["text"]
            fate = (
                "length"
                if len(text) < least
                else "excluded"
                if EXAM in text
                else "exact"
                if text in seen
                else None
            )
            seen.add(text)
        fates.append(fate)
    exam = write("exam.txt", EXAM)
    result = tok.clean("raw", out="clean", min_chars=least, exclude=exam, removed="removed.jsonl", **options)
    assert result.account == account_of(len(records), fates)
    listed = map(json.loads, Path("removed.jsonl").read_text().splitlines())
    causes = {(Path(entry["file"]).name, entry["line"]): entry["cause"] for entry in listed}
    assert [causes.get(place) for place in records] == fates
    kept = {
        (path.name, number): json.loads(line)
        for path in sorted(Path("clean").glob("part-*"))
        for number, line in enumerate(path.read_text().splitlines(), 1)
    }
    assert list(kept.values()) == [one for one, fate in zip(records.values(), fates, strict=True) if not fate]
    return kept


def check_sharding(corpus, records, least_score, generator, options):
    """Return the ids of the documents in train."""
    vocab, holdout = wordpiece(WORDS), generator.choice([0, 0.3])
    first = generator.choice([0, 7])
    split = {"split": f"train[{first}:]"} if first else {}
    result = tok.shard(corpus, vocab, out="shards", holdout=holdout, **split, **options)
    found = {}
    for folder, fate in [("shards", None), *([("shards-validation", "held_out")] if holdout else [])]:
        shards = tok.open(folder)
        for index, ids in enumerate(shards):
            assert ids.tolist() == vocab.encode(records[shards.locate(index)]["text"])
            found[shards.locate(index)] = fate
    chosen = list(records.items())[first:]
    fates = [fate_of(record, least_score) or found.pop(place) for place, record in chosen]
    assert not found
    assert result.account == account_of(len(chosen), fates) | {"unread": ["topic"]}
    assert (result.skipped, result.unmatched) == (fates.count("skipped"), fates.count("where"))
    if held_out := fates.count("held_out"):
        assert counts(result.splits["validation"].account) == account_of(held_out, [None] * held_out)
    return ids_in("shards")


def check_packing(documents, generator):
    strategy, length = generator.choice(["best-fit", "concat"]), generator.choice([16, 64])
    result = tok.pack(
        "shards", length, out="packed", strategy=strategy, file_size=generator.choice([500, 10**6])
    )
    manifest = json.loads(Path("packed/manifest.json").read_text())
    files = (name for entry in manifest["files"] for name, _, _ in entry["files"] if "documents" in name)
    segments = Counter(number for name in files for number in np.load(f"packed/{name}").tolist())
    assert sorted(segments) == [number for number, ids in enumerate(documents) if ids]
    fates = [None if ids else "empty" for ids in documents]
    assert result.account == account_of(
        len(documents), fates, ["cut" for count in segments.values() if count > 1]
    )
    rows = {"read": result.rows, "kept": result.rows, "left_out": {}, "changed": {}}
    assert tok.Loader("packed", 1).stats()["account"] == tok.Dataset("packed").account == rows

    exported = tok.export("shards", to="megatron", out="ids")
    assert exported["account"] == account_of(len(documents), [None] * len(documents))
    imported = tok.import_ids("ids", "shards", from_="megatron", out="imported")
    assert imported.account == exported["account"] | {"changed": {"unframed": len(documents)}}
    assert ids_in("imported") == documents


def check_tasks(documents, generator):
    length = generator.randint(5, 45)
    loader = tok.Loader(
        "shards", 4, task=tok.Documents(length), keys=["attention_mask", "row"], drop_last=False
    )
    sizes = {
        row: size
        for b in loader
        for row, size in zip(b["row"].tolist(), b["attention_mask"].sum(1), strict=True)
    }
    cut = ["truncated" for row, ids in enumerate(documents) if sizes[row] < len(ids) + 2]
    assert loader.stats()["account"] == account_of(len(documents), [None] * len(sizes), cut)

    overflow = generator.choice(["drop", "truncate"])
    rows = tok.Dataset(
        "shards", tok.Translation("text", "text", length, 100, overflow=overflow), keys=["row"]
    )
    given = {row["row"] for row in rows}
    fates = [
        None if number in given else "too_long" if ids else "empty" for number, ids in enumerate(documents)
    ]
    cut = ["truncated" for number in given if len(documents[number]) > length]
    assert rows.account == account_of(len(documents), fates, cut)


def test_conversations_that_are_too_long_for_a_row_or_a_task():
    chats = [
        [{"role": "user", "content": "the " * n}, {"role": "assistant", "content": "the " * 30}]
        for n in range(0, 150, 5)
    ]
    shard_chats(chats)
    lengths = [len(ids) for ids in ids_in("shards")]
    too_long = sum(length > 100 for length in lengths)
    dropped = tok.pack("shards", 100, out="dropped", overflow="drop")
    assert dropped.account == account_of(30, ["too_long"] * too_long + [None] * (30 - too_long))
    cut = tok.pack("shards", 100, out="cut", overflow="truncate")
    assert cut.account["left_out"]["too_long"] + cut.account["changed"]["truncated"] == too_long
    assert (cut.documents_dropped, cut.documents_truncated) == (
        30 - cut.documents,
        cut.account["changed"]["truncated"],
    )
    stats = tok.Loader("shards", 1, task=tok.Documents(100)).stats()
    assert stats["account"] == cut.account
    assert (stats["too_long"], stats["conversations_cut"]) == (cut.documents_dropped, cut.documents_truncated)


def test_span_corruption_and_lists_of_ids(vocab):
    tok.shard(["the " * 100, "", "the", "the " * 20], vocab, out="shards")
    account = tok.Dataset("shards", tok.SpanCorruption(32, 32)).account
    assert account == account_of(4, [None, "empty", None, None], ["cut"])
    stats = tok.Loader([[1, 2, 3], [], [4, 5, 6], [7]], 1, seq_len=4).stats()
    assert stats["account"] == account_of(4, [None, "empty", None, "remainder"], ["truncated"])


def test_a_stage_that_loses_a_document_commits_nothing(vocab, monkeypatch):
    from tok.corpus.formats.json.picking import FieldPicker

    parse = FieldPicker.parse_block
    write("a.jsonl", jsonl(stories(20)))
    with monkeypatch.context() as patch:
        patch.setattr(
            FieldPicker, "parse_block", lambda self, lines, indices: parse(self, lines, indices[1:])
        )
        for stage, arguments in ((tok.shard, [vocab]), (tok.clean, []), (tok.learn_vocab, [100])):
            with pytest.raises(
                tok.TokError, match="does not add up: 20 were read, but 19 were kept and 0 left out"
            ):
                stage("a.jsonl", *arguments, out=stage.__name__)
            assert not list(Path(stage.__name__).glob("*manifest.json"))

    from tok.stages.pack import job

    tok.shard("a.jsonl", vocab, out="shards")
    ranges = job._token_ranges
    monkeypatch.setattr(job, "_token_ranges", lambda *given: {0: ranges(*given)[0][1:]})
    with pytest.raises(tok.TokError, match="does not add up"):
        tok.pack("shards", 64, out="packed")
    assert not Path("packed/manifest.json").exists()


def test_verify_finds_an_account_that_was_edited(vocab):
    tok.shard(stories(5), vocab, out="shards")
    shutil.rmtree("shards/.tok")
    manifest = Path("shards/manifest.json")
    write(manifest, manifest.read_text().replace('"account": {"read":5', '"account": {"read":6'))
    assert "does not add up" in run_json("verify", "shards", status=1)["damaged"][0]["problem"]


RECORDS = [
    {"id": n, "meta": {"body": "the net", "lang": "en", "url": "u"}, "Text": "the", "label": 1}
    for n in range(3)
]


@pytest.mark.parametrize("form", ["a.jsonl", "nan.jsonl", "a.json", "a.parquet", "list", "table"])
@pytest.mark.parametrize(
    ("options", "unread"),
    [
        ({}, ["id", "label", "meta"]),
        ({"field": "meta.body", "keep": "label", "where": "meta.lang == en"}, ["Text", "id", "meta.url"]),
    ],
)
def test_the_fields_that_were_not_read_are_named(form, options, unread, vocab):
    write("a.jsonl", jsonl(RECORDS)), write("a.json", json.dumps(RECORDS, indent=1))
    write("nan.jsonl", jsonl(RECORDS).replace('"id": 0', '"id": NaN'))
    pyarrow.parquet.write_table(pa.Table.from_pylist(RECORDS), "a.parquet")
    corpus = {"list": RECORDS, "table": pa.Table.from_pylist(RECORDS)}.get(form, form)
    assert tok.shard(corpus, vocab, out="shards", **options).account["unread"] == unread


def test_unread_fields_of_tables_conversations_ids_and_later_records(vocab):
    with open("a.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["id", "text", "stars", "Note "], [1, "the", 5, "x"]])
    assert (
        "read 1, kept 1; fields not read: Note, id\n"
        in run("shard", "a.csv", "--vocab", vocab, "--keep", "stars").stderr
    )
    write("late.jsonl", jsonl(["the"] * 500 + [{"text": "the", "title": "x"}]))
    assert tok.shard("late.jsonl", vocab, out="late").account["unread"] == ["title"]
    assert "unread" not in tok.shard(["the"], vocab, out="plain").account

    chat = {
        "instruction": "the",
        "input": "net",
        "output": "the",
        "source": "lost",
        "system": "be",
        "none": None,
    }
    assert shard_chats([chat], out="chats").account["unread"] == ["source"]
    write("ids.jsonl", jsonl([{"input_ids": [7, 8, 0], "attention_mask": [1, 1, 0], "source": "web"}]))
    account = tok.import_ids("ids.jsonl", vocab, from_="ids", out="imported").account
    assert (account["unread"], account["changed"]) == (["source"], {"unpadded": 1})
    assert tok.pack("tok-out/shards", 8, out="packed").account["unread"] == ["stars"]


def test_the_funnel_needs_no_other_folder(vocab):
    write("raw/train.jsonl", jsonl([*stories(30), *stories(5), ""]))
    write("raw/test.jsonl", jsonl(stories(4, "validation")))
    tok.clean("raw", out="clean")
    tok.shard("clean", vocab, out="shards")
    tok.pack("shards", 512, out="packed")
    for folder in ("raw", "clean", "shards", "packed/.tok"):
        shutil.rmtree(folder)
    shown = run("inspect", "packed")
    lines = [" ".join(line.split()) for line in shown.stdout.splitlines()]
    assert lines[lines.index("stage documents") + 1 :] == [
        "clean 40 read of test.jsonl, train.jsonl",
        "-5 exact duplicates",
        "35 kept",
        "-4 in another split, or not chosen",
        "shard 31 read",
        "31 kept",
        "pack 31 read",
        "-1 empty",
        "30 kept",
    ]
    assert not shown.stderr
