"""How the commands read on a terminal: their help, their messages, `tok inspect`, and the hints of what to do next."""

import json
import re
import shlex

import pytest
import tokenizers

import tok
from helpers.conversations import chat_vocab
from helpers.support import SAMPLE, contents, jsonl, run, run_json, stories, write
from helpers.terminal import on_a_terminal
from tok_cli.app import COMMANDS, GROUPS


def test_messages_wrap_at_spaces_on_a_terminal_and_not_at_all_in_a_pipe():
    arguments = ("pack", "--frame", "segment", "--strategy", "concat")
    piped, shown = run(*arguments, status=2).stderr, on_a_terminal(24, *arguments, status=2)
    assert len(piped.splitlines()) == 2 < len(shown)
    assert max(map(len, shown)) <= 24
    assert " ".join(shown).split() == piped.split()


def test_commands_are_grouped_with_their_whole_summaries():
    lines = on_a_terminal(80, "--help")
    assert [line[:-1] for line in lines if line[:-1] in GROUPS] == list(GROUPS)
    listing = " ".join(" ".join(lines).split())
    for name in COMMANDS:
        narrow, wide = on_a_terminal(60, name, "--help"), on_a_terminal(110, name, "--help")
        assert " ".join(narrow).split() == " ".join(wide).split()
        assert f"{name} {wide[2].strip()}" in listing


def test_a_bare_inspect_fits_one_screen():
    for split in ("train", "validation", "test"):
        write(f"data/{split}.jsonl", jsonl(f"{split} {text}" for text in stories(60)))
    tok.clean("data")
    tok.learn_vocab("tok-out/clean", 200, out="tok-out/vocab")
    tok.shard()
    tok.pack(seq_len=64)
    lines = on_a_terminal(80, "inspect")
    assert len(lines) < 24
    assert "  recipe: tok vocab --size 200" in lines
    assert sum("tok-out/" in line and line.split()[0].endswith(":") for line in lines) == 8


CHATS = [SAMPLE / "chats/conversations.jsonl", "--vocab=chat", "--eos=<|im_end|>"]
WHERE = ["--where", "topic != '1'", "--where", "topic in 'a b',sea,2", "--where", "text >= A"]


@pytest.mark.parametrize(
    ("command", "inputs", "flags"),
    [
        (
            "clean",
            ["data.jsonl"],
            ["--dedup=near", "--similarity=.7", "--max-chars=900", "--file-size=5kB", *WHERE],
        ),
        (
            "vocab",
            ["data.jsonl"],
            ["--size=150", "--keep-accents", "--reserved=<a> <b>", "--eos=-x", "--memory=1GiB"],
        ),
        ("vocab", ["data.jsonl"], ["--model=bpe", "--size=280", "--pattern=gpt2", "--split=train[:50%]"]),
        ("vocab", ["data.jsonl"], ["--size=90", "--field=text", "--field=topic", "--per-field", "--cased"]),
        ("shard", ["data.jsonl", "--vocab=v"], ["--keep=topic", "--holdout=.2", "--fraction=.5", "--seed=3"]),
        (
            "shard",
            ["data.csv", "--vocab=v"],
            ["--no-header", "--delimiter=tab", "--field=1", "--encoding=latin1"],
        ),
        ("import", ["ids.jsonl", "--vocab=v"], ["--from=ids", "--field=numbers", "--shard-size=1234"]),
        ("import", ["ids.jsonl", "--vocab=v"], ["--from=ids", "--field=numbers", "--loss-mask=none"]),
        ("clean", ["data.jsonl", "--test=data.csv"], ["--split=train"]),
        ("shard", ["data.jsonl", "--vocab=v"], ["--parse-special"]),
        ("shard", CHATS, ["--chat", "--chat-template=chatml", "--train-on=last"]),
        ("pack", ["two"], ["--field=topic"]),
        ("pack", ["shards"], ["--seq-len=32", "--strategy=concat", "--no-bos", "--seed=2"]),
    ],
)
def test_a_recipe_is_shown_as_flags_that_make_the_same_folder(command, inputs, flags):
    write("data.jsonl", jsonl({"text": text, "topic": "sea"} for text in stories(40)))
    write("data.csv", "a\tone cat\nb\ttwo cats\n")
    write("ids.jsonl", jsonl([{"numbers": [7, 8, 9], "labels": [-100, 8, 9]}]))
    tok.shard("data.jsonl", tok.learn_vocab("data.jsonl", 100, out="v"), out="shards")
    tok.shard("data.jsonl", "v", field=["text", "topic"], out="two")
    chat_vocab().save("chat")
    run(command, *inputs, *flags, "-o", "first")
    recipe = run_json("inspect", "first")["command"]
    assert recipe in run("inspect", "first").stdout
    run(*shlex.split(recipe)[1:], *inputs, "-o", "second")
    assert contents("first") == contents("second")


def follow_hints(*arguments):
    """Run a command, then every hint that follows from it, as printed. Return the last hint and its batch."""
    hints = [line for line in run(*arguments).stderr.splitlines() if line.startswith("Next")]
    *_, hint = (line.partition(": ")[2] for line in hints)
    if hint.startswith("tok "):
        return follow_hints(*shlex.split(hint)[1:])
    return hint, eval(hint, {"tok": tok, "model": None}).next_batch()


def test_hints_lead_from_cleaning_to_masked_batches_for_an_encoder():
    write("my data.jsonl", jsonl({"body": text, "title": text[:20]} for text in stories(30)))
    hint, batch = follow_hints("clean", "my data.jsonl", "--field", "body", "-o", "my clean")
    assert "tok.Masked()" in hint
    assert (batch["labels"] != -100).any()


def test_the_hint_for_labelled_conversations_reaches_their_answers():
    record = {"prompt": "the cat " * 200, "completion": "42", "label": False}
    chat_vocab().save("vocab")
    flags = "--vocab=vocab", "--chat", "--chat-template=chatml", "--keep=label"
    _, batch = follow_hints("shard", write("kto.jsonl", jsonl([record])), *flags)
    assert batch["label"].tolist() == [0] and (batch["labels"] != -100).any()


def test_hints_allow_for_missing_splits_a_tok_toml_and_rows_that_are_there_already(vocab):
    write("held/test.jsonl", jsonl(stories(30)))
    write("tok.toml", f"[shard]\nvocab = '{vocab}'\n")
    follow_hints("clean", "held")
    assert tok.open("tok-out/shards").vocab.checksum == tok.load_vocab("tok-out/vocab").checksum
    hint, _ = follow_hints("shard", write("more.jsonl", jsonl(stories(9))), "-o", "more")
    assert "'more-packed'" in hint


def test_hints_lead_to_causal_batches_for_a_decoder():
    write("data.jsonl", jsonl(stories(30)))
    hint, _ = follow_hints("vocab", "data.jsonl", "--model=bpe", "--size=300", "-o", "v")
    assert "task" not in hint


@pytest.mark.parametrize(
    ("fields", "flags", "task"),
    [
        (("en", "es"), [], "Translation('en', 'es', 128, 128), model=model)"),
        (("source", "target"), [], "Translation('source', 'target'"),
        (("premise", "hypothesis"), ["--keep=label"], "Documents(128, field=('premise', 'hypothesis'))"),
        (("anchor", "positive", "negative"), [], "Fields(128)"),
        (("title", "body"), [], "Masked()"),
        (("text",), ["--keep=label"], "Documents(128)"),
    ],
)
def test_the_hint_suits_the_fields(vocab, fields, flags, task):
    write("data.jsonl", jsonl(dict.fromkeys(fields, text) | {"label": 1} for text in stories(5)))
    named = [f"--field={name}" for name in fields]
    assert task in follow_hints("shard", "data.jsonl", "--vocab", vocab, *named, *flags)[0]


def test_the_hint_makes_room_for_the_longest_conversation():
    chat_vocab(eos="<|im_end|>").save("v")
    chat = ["--vocab=v", "--chat", "--chat-template=chatml", "--eos=<|im_end|>"]
    turns = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": " ".join(stories(40))}]
    write("long.jsonl", json.dumps({"messages": turns}))
    _, batch = follow_hints("shard", "long.jsonl", *chat)
    assert batch["input_ids"].shape[1] >= len(tok.open("tok-out/shards")[0]) > 512
    assert "pack" in [stage["name"] for stage in run_json("bench", "--seconds=0.1")["stages"]]
    assert "Preference" in follow_hints("shard", SAMPLE / "chats/pairs.jsonl", *chat, "-o", "pairs")[0]


def test_the_hint_packs_a_vocabulary_that_has_no_special_tokens():
    bare = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    bare.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    bare.save("tokenizer.json")
    write("data.txt", "a b\nb a\n")
    _, batch = follow_hints("shard", "data.txt", "--vocab", "tokenizer.json")
    assert tok.open("tok-out/shards").vocab.eos_id is None
    assert len(batch["input_ids"]) == 1
    assert "pack" in [stage["name"] for stage in run_json("bench", "--seconds=0.1")["stages"]]


def test_a_low_rate_of_tokens_is_not_shown_as_none(vocab):
    done = run("shard", write("one.txt", "the cat " * 100), "--vocab", vocab)
    assert re.search(r", [1-9][\d,]* tokens/s\)", done.stdout + done.stderr)
