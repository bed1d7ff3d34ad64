"""A build gives what the commands give by hand, for sources in the shapes that people have."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import tok
from helpers.builds import COMMON, TEXTS, built, data_in, project, step_of, texts_of
from helpers.support import ROOT, SAMPLE, contents, jsonl, run, run_json, shell, write

PHASES = """
[[phase]]
tokens = "2K"
weights = { b = 0.8, a = 0.2 }
[[phase]]
rows = 40
ramp = true
batch-size = 2
weights = { a = 1, c = 1 }
"""


def test_a_build_has_the_bytes_of_the_same_commands_by_hand():
    project("a", "b", "c", more=f'[clean]\ndedup = "near"\n[shard]\nholdout = "10%"\n{PHASES}')
    report = run_json("build")
    assert [(step["source"], step["stage"]) for step in report["steps"]][2:6] == [
        ("c", "clean"),
        (None, "vocab"),
        ("a", "shard"),
        ("a", "pack"),
    ]
    assert all(step["ran"] and step["why"] == "it is missing" for step in report["steps"])
    Path("tok.toml").unlink()
    after = []
    for name in "abc":
        tok.clean(f"{name}.jsonl", out=f"{name}/clean", dedup="near", after=after)
        after = [*after, f"{name}/clean"]
    tok.learn_vocab(["a/clean", "b/clean"], 400, model="bpe", weights=[0.2, 0.8], out="vocab")
    assert contents("vocab")["tokenizer.json"] == contents("tok-out/vocab")["tokenizer.json"]
    for name in "abc":
        tok.shard(f"{name}/clean", "vocab", out=f"{name}/shards", holdout=0.1)
        tok.pack(f"{name}/shards", 32, out=f"{name}/packed")
        assert data_in(name) == data_in(f"tok-out/sources/{name}")
        assert Path(name, "packed-validation").is_dir()
    plan = [
        tok.Phase({"b/packed": 0.8, "a/packed": 0.2}, tokens="2K"),
        tok.Phase({"a/packed": 1, "c/packed": 1}, rows=40, ramp=True, batch_size=2),
    ]
    by_hand, planned = (
        [one["input_ids"].tolist() for one in tok.Loader(data, 4)] for data in (plan, report["plan"])
    )
    assert by_hand == planned


def test_with_no_phases_the_plan_reads_each_row_once():
    project("a", "b", "c", more="[source.b.pack]\nseq-len = 64\n")
    loader = tok.Loader(tok.build().plan, 1)
    read = [tuple(batch["input_ids"][0]) for batch in loader]
    rows = [
        tuple(batch["input_ids"][0])
        for name in "abc"
        for batch in tok.Loader(f"tok-out/sources/{name}/packed", 1)
    ]
    assert Counter(read) == Counter(rows)
    assert list(map(len, read)) == sorted(map(len, read)) and len(read[-1]) == 64


def test_no_document_is_both_held_out_and_trained_on():
    for name, split, texts in [
        ("a", "train", TEXTS[:100]),
        ("a", "test", TEXTS[100:110]),
        ("b", "train", TEXTS[105:200]),
        ("b", "test", TEXTS[95:100] + TEXTS[200:210]),
    ]:
        write(f"{name}/{split}.jsonl", jsonl(texts))
    write("tok.toml", f'[source.a]\ninput = "a"\n[source.test]\ninput = "b"\n{COMMON}')
    result = tok.build()
    assert (texts_of("test"), texts_of("test", split="-test")) == (TEXTS[110:200], TEXTS[200:210])
    assert step_of(result, "test", "clean").account["left_out"] == {"exact": 10}
    assert step_of(result, None, "vocab").account["read"] == 190


def test_only_the_fields_carry_on_from_a_sources_reading():
    texts = [[f"{text} Olé." for text in TEXTS[first : first + 60]] for first in range(0, 420, 60)]
    for name, header in (("sheet.dat", [["id", "Body"]]), ("bare.csv", [])):
        with open(name, "w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows([*header, *enumerate(texts[not header])])
    pyarrow.parquet.write_table(pyarrow.table({"content": texts[2]}), "table.parquet")
    write("parts.jsonl", jsonl({"a": text[:5], "b": text[5:], "n": n % 2} for n, text in enumerate(texts[3])))
    for number, text in enumerate(texts[4]):
        write(f"files/{number:02}.md", f"{text}\nMore.")
    write("pair.en", "\n".join(texts[5]))
    write("pair.es", "\n".join(texts[6]))
    sources = """
        sheet = { input = "sheet.dat", format = "csv", encoding = "cp1252", field = "Body" }
        bare = { input = "bare.csv", no-header = true, delimiter = ";", encoding = "cp1252", field = 2 }
        table = { input = "table.parquet", lang = "any" }
        parts = { input = "parts.jsonl", compose = { whole = "{a}{b}" }, where = "n == 0" }
        files = { input = "files/*.md", docs = "file" }
        pair = { field = ["en=pair.en", "es=pair.es"], shard = { field = "es" } }
    """
    write("tok.toml", f"[source]\n{sources}\n{COMMON}")
    assert tok.build().warnings == []
    expected = [*texts[:3], texts[3][::2], [f"{text}\nMore." for text in texts[4]], texts[6]]
    assert list(map(texts_of, ["sheet", "bare", "table", "parts", "files", "pair"])) == expected


def test_one_source_may_be_conversations():
    chats = f"""
        reserved = "<|im_start|>, <|im_end|>"
        [source.chats]
        input = "{SAMPLE}/chats/conversations.jsonl"
        shard = {{ chat = true, chat-template = "chatml", eos = "<|im_end|>" }}
        pack = {{ seq-len = 512 }}
    """
    project("a", common=f'[vocab]\nmodel = "bpe"\nsize = 600\n{chats}')
    result = tok.build()
    assert step_of(result, None, "vocab").account["read"] == 400
    assert texts_of("chats")[0].startswith("<|im_start|>") and texts_of("a") == TEXTS[:200]
    assert not tok.open("tok-out/sources/chats/shards").mask(0).all()


def test_a_sources_table_wins_over_the_commands_and_those_over_the_top_level():
    project(
        "a",
        "b",
        "c",
        common='[vocab]\nmodel = "bpe"\nsize = 300\n[clean]\nmin_chars = 50\n[shard]\nfield = "text"\n',
    )
    write("c.jsonl", jsonl({"text": "No.", "body": text} for text in TEXTS[600:700]))
    text = Path("tok.toml").read_text().replace('"b.jsonl"', '"b.jsonl"\nMin-Chars = "70"')
    text = text.replace('"c.jsonl"', '"c.jsonl"\nfield = "body"\nfraction = 1')
    write("tok.toml", f"min-chars = 5\nfraction = 0.5\nseq-len = 16\nseconds = 3\n{text}")
    result = tok.build()
    assert [min(map(len, texts_of(name))) >= least for name, least in zip("ab", (50, 70), strict=True)] == [
        True
    ] * 2
    assert min(map(len, texts_of("a"))) < 70
    assert texts_of("c") == [text for text in TEXTS[600:700] if len(text) >= 50]
    cleaned, sharded = (step_of(result, "a", stage).account for stage in ("clean", "shard"))
    assert 70 < cleaned["read"] < 130 and cleaned["kept"] == sharded["kept"]  # the fraction is taken once
    assert tok.Loader(result.plan, 1).next_batch()["input_ids"].shape == (1, 16)


def test_paths_are_relative_to_the_file():
    home = "my [data]"
    write(
        f"{home}/raw/one.jsonl",
        jsonl({"text": text, "url": f"https://{n % 2}.example/"} for n, text in enumerate(TEXTS[:99])),
    )
    write(f"{home}/held.jsonl", jsonl({"text": text, "url": "https://0.example/"} for text in TEXTS[99:120]))
    write(f"{home}/exam.txt", max(TEXTS[:99:2], key=len))
    write(f"{home}/blocked.txt", "1.example\n")
    write(f"{home}/mine.py", "def shout(record):\n    return record | {'text': record['text'] + '!'}\n")
    shutil.copy(ROOT / "tests/fixtures/fasttext/softmax.bin", f"{home}/model.bin")
    tok.learn_vocab(TEXTS, 300, model="bpe", out=f"{home}/words")
    source = """
        input = "raw/*.jsonl"
        validation = "held.jsonl"
        exclude = "exam.txt"
        block-urls = "blocked.txt"
        apply = "mine.py:shout"
        classify = { kind = "model.bin" }
        removed = "removed.jsonl"
    """
    write(f"{home}/run.toml", f'[source.a]\n{source}\n[shard]\nvocab = "words"\n')
    write("tok.toml", "this is no TOML, and is not read")
    steps = run_json("build", f"{home}/run.toml")["steps"]
    assert [step["stage"] for step in steps] == ["clean", "shard", "pack", "plan"]
    assert steps[0]["account"]["left_out"] == {"blocked": 49, "excluded": 1}
    assert texts_of("a", f"{home}/tok-out", "-validation") == [f"{text}!" for text in TEXTS[99:120]]
    assert Path(home, "removed.jsonl").exists()
    assert built(f"{home}/run.toml") == []
    tok.build(f"{home}/run.toml", out="elsewhere")
    assert data_in("elsewhere") == data_in(f"{home}/tok-out")


def test_the_vocabulary_takes_its_own_weights_or_extends_another():
    project(
        "a",
        "b",
        "c",
        common='[vocab]\nmodel = "bpe"\nsize = 400\nweights = { c = 3, a = 1, b = 0 }\n',
        more=PHASES,
    )
    tok.build()
    cleaned = [f"tok-out/sources/{name}/clean" for name in "ac"]
    assert (
        tok.load_vocab("tok-out/vocab").source
        == tok.learn_vocab(cleaned, 400, model="bpe", weights=[1, 3]).source
    )
    assert run("vocab", "a.jsonl", "-o", "by-hand").returncode == 0  # weights by name are no concern of it
    project("a", "b", common='[vocab]\nextend = "tok-out/vocab"\nadd = 20\n')
    tok.build(out="wider")
    assert tok.load_vocab("wider/vocab").pieces[:400] == tok.load_vocab("tok-out/vocab").pieces
    assert len(tok.load_vocab("wider/sources/b/packed")) == 420


def test_this_repository_builds_and_the_hints_run():
    shutil.copy(ROOT / "tok.toml", ".")
    shutil.copytree(SAMPLE / "stories", "sample_data/stories")
    *_, command, code = run("build").stderr.splitlines()
    shell(command.removeprefix("Next: "))
    assert "corpus" in Path("card.html").read_text()
    assert len(eval(code.removeprefix("Next, in Python: "))) > 100
    assert len(run_json("verify")["folders"]) == len(run_json("inspect")["folders"]) == 6


def test_events_name_their_source_and_stage():
    project("a", "b")
    events = []
    tok.build(progress=events.append)
    states = [
        event.text for event in events if (event.kind, event.source, event.stage) == ("step", "b", "shard")
    ]
    assert states == ["waiting", "running", "done"]
    assert {(event.source, event.stage) for event in events if event.kind == "progress"} == {
        (None, "vocab"),
        *((name, stage) for name in "ab" for stage in ("clean", "shard", "pack")),
    }


def test_rows_that_no_loader_could_mix_get_no_plan():
    tok.learn_vocab(TEXTS, 300, model="bpe", out="other")
    project("a", "b", more='[source.b.shard]\nvocab = "other"\n')
    with pytest.raises(tok.TokError, match=r"plan failed: .*vocabular"):
        tok.build()
    assert not Path("tok-out/plan.toml").exists()
