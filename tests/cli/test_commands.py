"""The real command, as a process."""

import json
import os
import pty
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tok
from helpers.support import ROOT, SAMPLE, TOK, contents, jsonl, run, run_json, shell, stories, write


def test_the_four_commands_as_typed():
    shutil.copy(ROOT / "tok.toml", ".")
    shutil.copytree(SAMPLE, "sample_data")
    done = [run("vocab", "--fraction", "0.1"), run("shard")]
    before_pack = run_json("bench", "--seconds", 1, "--step-ms", 5, "--batch-size", 8, "--device", "cpu")
    done.append(run("pack"))
    for command, following in zip(done, ("shard", "pack", "bench"), strict=True):
        assert (command.stdout, "warning" in command.stderr) == ("", False)
        assert f"Next: tok {following}" in command.stderr.splitlines()
    assert "too small to fill" in done[0].stderr
    stages = {stage["name"]: stage for stage in before_pack["stages"]}
    assert {
        "disk",
        "read",
        "vocab",
        "shard",
        "tokenizers",
        "pack",
        "load",
        "load-unshuffled",
        "load-rows",
        "torch",
        "device",
    } <= set(stages)
    assert all(stage["seconds"] > 0 and stage["tokens_per_second"] > 0 for stage in stages.values())
    assert all(stages[name]["cores_busy"] > 0 for name in ("vocab", "shard", "pack"))
    assert stages["load"]["repeats"] == stages["load-unshuffled"]["repeats"] >= 4
    assert ("load-cold" in stages) == before_pack["cache_evicted"]
    assert (before_pack["ids_equal"], before_pack["batch_size"], before_pack["versions"]["tok"]) == (
        True,
        8,
        tok.__version__,
    )
    assert 0 < before_pack["wait_fraction"] < 1

    outputs = {path: path.stat().st_mtime_ns for path in Path("tok-out").glob("*/**/*")}
    report = run("bench", "tok-out/packed", "--seconds", 2).stdout
    assert all(words in report for words in ("MB/s", "repeated", "█", "held back by", "bottleneck"))
    assert {path: path.stat().st_mtime_ns for path in Path("tok-out").glob("*/**/*")} == outputs
    assert "Nothing to do" in run("shard").stderr

    assert "padding if not packed" in run("inspect", "tok-out/shards").stdout
    assert run("verify", true_start=True).stdout.count(": ok") == 5
    replaced = run("vocab", "--size", 300).stderr
    assert "made with the vocabulary that this replaces" in replaced
    assert all("is stale" in run(*command).stderr for command in (["pack"], ["inspect"]))
    assert "another vocabulary" in run("shard", status=1).stderr


def test_json_keys_and_quiet():
    write("a.txt", "\n".join(stories(2000)))
    done = run(
        "vocab",
        "a.txt",
        "--split",
        "train[:50%]",
        "--reserved",
        "[A],[B]",
        "--reserved",
        "[C] [D]",
        "--json",
        "-q",
    )
    report = json.loads(done.stdout)
    assert (done.stderr, report["documents"], report["held_out"]["tokens_per_word"] > 1) == ("", 1000, True)
    assert tok.load_vocab("tok-out/vocab").pieces[5:9] == ["[A]", "[B]", "[C]", "[D]"]
    report = run_json("shard", "--holdout", 0.2)
    assert {"tokens", "unknown_rate", "skipped", "engine", "shards", "shards_reused"} < set(report)
    assert report["documents"] + report["splits"]["validation"]["documents"] == 2000
    assert 0 < run_json("pack", "--seq-len", 32, "--strategy", "concat")["efficiency"] <= 1


def test_shard_takes_the_vocabulary_s_corpus_with_its_reading_options_from_any_folder():
    write("data [1]/a.csv", "body;other\ncafé;x\nthé;y\n".encode("cp1252"))
    run(
        "vocab",
        "*.csv",
        "--field",
        "body",
        "--encoding",
        "cp1252",
        "--split",
        "train[:1]",
        "-o",
        "../v",
        cwd="data [1]",
    )
    assert run_json("shard", "--vocab", "v")["documents"] == 2
    os.remove("data [1]/a.csv")
    write("tok.toml", 'input = "tok.toml"')
    assert "the corpus is empty" in run("shard", "--vocab", "v", "-o", "s", status=1).stderr


def test_a_default_never_waits_on_a_pipe_nor_passes_over_one():
    write("tok.toml", f'input = "{SAMPLE}/stories/validation.jsonl"')
    silent, writer = os.pipe()
    run("vocab", stdin=silent)
    os.write(writer, b"data\n")
    for command in ("vocab", "shard"):
        assert "Pass - " in run(command, stdin=silent, status=2).stderr
    assert not Path("tok-out/shards/manifest.json").exists()
    os.close(writer)
    os.close(silent)
    assert run_json("shard", "-", input="a\nb\n")["documents"] == 2


def test_a_terminal_gets_a_usage_message(vocab):
    controller, terminal = pty.openpty()
    for command in (["vocab"], ["cat"], ["encode", "--vocab", vocab], ["decode", "--vocab", vocab]):
        assert "no input was given" in run(*command, stdin=terminal, status=2).stderr
    os.close(controller)
    os.close(terminal)


def test_tok_toml():
    write("a.txt", "\n".join(stories(200)))
    write(
        "tok.toml",
        '\ufeffinput = ["a.txt"]\nseed = 3\n[vocab]\nsize = 100\nkeep-accents = true\n[pack]\nseq_len = 16\n',
    )
    done = run("vocab", "--seed", 4, "--json")
    assert json.loads(done.stdout)["size"] == 100
    assert "From tok.toml: size = 100, strip-accents = False\n" in done.stderr
    assert run_json("vocab", "--size", 90)["size"] == 90
    for text, message in (
        ("sead = 1", "Did you mean 'seed'"),
        ("[pack]\nsize = 1", "in [pack]"),
        ("[learn]", "no command"),
        ("size =", "line 1"),
        ("size = 'x'", "--size"),
    ):
        write("tok.toml", text + "\n")
        assert message in run("vocab", "a.txt", status=2).stderr


def test_errors_have_a_cause_and_advice_and_users_text_stays_text():
    write("[red]:smile:\x1b.jsonl", '{"text": "a"}\n{"text": oops}\n')
    cause, advice = run("vocab", ".", "-q", status=1).stderr.splitlines()
    assert cause == r"error: ./[red]:smile:\x1b.jsonl:2: invalid JSON: Expecting value at column 10"
    assert "--on-error skip" in advice
    assert "missing.txt: No such file" in run("vocab", "missing.txt", status=1).stderr
    assert "tok shard" in run("pack", status=1).stderr
    assert "--docs" in run("cat", "-", "--docs", "word", status=2).stderr


def test_pipelines(vocab):
    write("a.jsonl", jsonl(stories()))
    shell(
        f"gzip < a.jsonl | tee a.gz | tok shard - --vocab {vocab} -o piped; zcat a.gz | tok shard - --vocab {vocab} -o plain"
    )
    assert contents("piped") == contents("plain")
    first = " ".join(map(str, tok.open("piped")[0]))
    done = shell(f"tok encode a.jsonl --vocab {vocab} -q | head -1; tok cat -q <(cat a.jsonl) | head -1")
    assert (done.stdout, done.stderr) == (
        f"{first}\n{json.dumps({'text': stories(1)[0]}, separators=(',', ':'))}\n",
        "",
    )
    done = shell(
        rf"printf '\nThe Sailor!\r\n\n \nold [SEP]' | tok encode --vocab {vocab} | tok decode --vocab {vocab}"
    )
    assert done.stdout.split("\n")[:4] == ["", "the sailor!", "", ""]
    assert done.stdout.count("\n") == 5
    assert run("encode", "--vocab", vocab, "--pieces", input="the sailor ж").stdout == "the sailor [UNK]\n"


@pytest.mark.parametrize(
    ("command", "line", "answer"), [("encode", b"\xd0\xb6\n", b"1\n"), ("decode", b"2 3\n", b"[CLS] [SEP]\n")]
)
def test_a_slow_pipe_is_answered_line_by_line(vocab, command, line, answer):
    with subprocess.Popen(
        [*TOK, command, "--vocab", vocab, "-q"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for sent, expected in ((b"\n", b"\n"), (line + line[:1], answer), (line[1:], answer)):
            process.stdin.write(sent)
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.read(100) == expected
    assert process.returncode == 0


def test_decode_names_a_bad_id_and_keeps_one_line_for_each(vocab):
    for bad in ("600", "-1", "x", "9" * 30):
        done = run("decode", "--vocab", vocab, input=f"2\n\n3 {bad}\n", status=1)
        assert (done.stdout, f"<stdin>:3: '{bad}' is not an id" in done.stderr) == ("[CLS]\n\n", True)
    write(
        "t.json", json.dumps({"model": {"type": "WordLevel", "unk_token": "u", "vocab": {"u": 0, "a\nb": 1}}})
    )
    assert run("decode", "--vocab", "t.json", input="1").stdout == "a\\nb\n"
    assert run("decode", "--vocab", "t.json", "--jsonl", input="1").stdout == '{"text":"a\\nb"}\n'


def test_a_row_is_traced_to_its_lines(built):
    row = int(tok.Loader(built / "packed", 1, keys=["row"]).next_batch()["row"][0])
    loaded, texts = tok.load_vocab(built / "vocab"), stories()
    for segment in run_json("inspect", built / "packed", "--row", row)["segments"]:
        assert segment["file"] == "train.jsonl"
        assert segment["text"] == loaded.decode([2, *loaded.encode(texts[segment["line"] - 1]), 3])
    assert "train.jsonl:8" in run("inspect", built / "shards", "--doc", 7).stdout
    assert "train.es:8" in run("inspect", built / "pairs", "--doc", 7).stdout
    report = run_json("inspect", built / "shards")
    assert (
        sum(bar["documents"] for bar in report["fields"]["text"]["histogram"])
        == report["documents"]
        == len(texts)
    )
    assert report["fields"]["text"]["padding"][0]["unpacked"] == pytest.approx(
        1 - (report["tokens"] / len(texts) + 2) / 128
    )


def test_paired_files_with_a_vocabulary_each(built):
    fields = [
        f"--{flag}={language}={SAMPLE}/translation/{split}.{language}"
        for flag, split in (("field", "train"), ("validation", "validation"))
        for language in ("en", "es")
    ]
    vocabs = [f"--vocab={language}={built}/pair-vocab/{language}" for language in ("en", "es")]
    report = run_json("shard", *fields, *vocabs)
    assert (report["documents"], report["splits"]["validation"]["documents"]) == (1500, 100)
    assert tok.open("tok-out/shards", "es")[9].tolist() == tok.open(built / "pairs", "es")[9].tolist()


def test_help_and_import_load_nothing_heavy():
    heavy = "{'numpy', 'rich', 'tokenizers', 'torch', 'jax', 'pyarrow', 'ray', 'fsspec'}"
    loaded = f"print({heavy} & set(sys.modules))"
    code = f"import sys, tok, tok_cli.app; tok_cli.app.make_app([]); {loaded}; from tok import *; {loaded}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["set()", "{'numpy'}"]
    assert run("--version", true_start=True).stdout == f"tok {tok.__version__}\n"
    assert "[default: tok-out/vocab]" in " ".join(run("shard", "--help", true_start=True).stdout.split())


def test_completion_installs(tmp_path):
    home = f"export HOME={tmp_path}"
    assert "completion installed" in shell(f"{home}; tok --install-completion; true").stdout
    assert shell(
        "_TOK_COMPLETE=complete_bash COMP_WORDS='tok pack --seq' COMP_CWORD=2 tok"
    ).stdout.split() == ["--seq-len"]


def test_shard_remembers_that_the_names_needed_split_all():
    write("code/main.txt", "one two"), write("code/dpkg-dev/notes.txt", "three")
    assert (
        "dpkg-dev/notes.txt would be validation (it has the word 'dev')"
        in run("vocab", "code", status=1).stderr
    )
    run("vocab", "code", "--split", "all")
    assert run_json("shard")["documents"] == 2


def test_ordinary_mistakes_get_advice_that_helps(vocab):
    write("a.jsonl", '{"id": 1, "content": "the net"}\n')
    assert "Did you mean --field 'content'?" in run("cat", "a.jsonl", "--field", "contents", status=1).stderr
    assert "Choose a field of text" in run("cat", "a.jsonl", "--field", "id", status=1).stderr
    tok.pack(tok.shard("a.jsonl", vocab).out)
    assert "folders in it: tok-out/packed, tok-out/shards" in run("pack", "tok-out", status=1).stderr
    assert "made with --seq-len 512, not --seq-len 64\n" in run("pack", "--seq-len", 64, status=1).stderr


def test_decode_passes_over_labels_that_are_not_trained_on(vocab):
    rows = [[-100, 50, 60, -100], [-100], [70]]
    lines = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    assert run("decode", "--vocab", vocab, input=lines).stdout.splitlines() == tok.load_vocab(vocab).decode(
        rows
    )
    assert "'-1000' is not an id" in run("decode", "--vocab", vocab, input="5 -100 -1000\n", status=1).stderr
