"""Conversations through the stages: sharding, packing, verifying, exporting and showing."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.conversations import (
    CHATML,
    QWEN,
    assistant,
    chat_vocab,
    expected,
    random_conversations,
    shard_chats,
    stored,
    tokenizer_json,
    unmarked,
    user,
)
from helpers.support import contents, ids_in, jsonl, run, run_json, stories, write
from helpers.terminal import on_a_terminal
from tok.base.progress import Reporter
from tok.reports.verification import verify
from tok.tokens.packed.reader import Packed

CONVERSATIONS = random_conversations(200, seed=3)
EXPECTED = [expected(CHATML, messages) for messages in CONVERSATIONS]
LONGEST = max(len(ids) for ids, _ in EXPECTED)


def segments(folder="packed"):
    """By document, the ids and the mask of each of its segments."""
    packed, found = Packed(folder), {}
    for row in map(packed.row, range(len(packed))):
        edges = np.cumsum([0, *row.lengths])
        assert not row.mask[edges[-1] :].any()
        for document, start, end in zip(row.documents.tolist(), edges, edges[1:], strict=False):
            found.setdefault(document, []).append(
                (row.tokens[start:end].tolist(), row.mask[start:end].tolist())
            )
    assert not verify(Path(folder), 1, Reporter())["damaged"]
    return found


def format_of(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["tok_format"]


def test_two_workers_give_the_bytes_and_the_errors_of_one():
    records = [{"messages": m, "n": n} for n, m in enumerate(random_conversations(300, reasoning=True))]
    records[250]["messages"] = []
    options = {"template": QWEN, "shard_size": "20kB", "holdout": 0.2, "keep": "n"}
    shard_chats(records, out="one", on_error="skip", **options)
    result = shard_chats(records, out="two", on_error="skip", workers=2, **options)
    assert 30 < result.splits["validation"].documents == 299 - result.documents < 90
    for name in ("", "-validation"):
        assert contents(f"one{name}") == contents(f"two{name}")
        shards = tok.open(f"two{name}")
        numbers = [shards.locate(index)[1] - 1 for index in range(len(shards))]
        assert stored(f"two{name}") == [expected(QWEN, records[n]["messages"]) for n in numbers]
        assert [row["n"] for row in tok.Dataset(f"two{name}", tok.Documents(512))] == numbers
    with pytest.raises(tok.TokError, match=r"chats\.jsonl:251: "):
        shard_chats(records, workers=2, **options)


def test_a_rerun_reuses_the_shards_unless_a_setting_differs():
    shard_chats(CONVERSATIONS)
    assert shard_chats(CONVERSATIONS, force=False).shards_reused == 1
    with pytest.raises(tok.TokError, match="another chat template"):
        shard_chats(CONVERSATIONS, QWEN, force=False)
    with pytest.raises(tok.TokError, match=r"made with `train_on='assistant'`, not `train_on='last'`"):
        shard_chats(CONVERSATIONS, train_on="last", force=False)
    assert shard_chats(CONVERSATIONS, train_on="last").shards_reused == 0


def test_conversations_are_packed_whole_and_unframed():
    share = sum(sum(mask) for _, mask in EXPECTED) / sum(len(ids) for ids, _ in EXPECTED)
    assert shard_chats(CONVERSATIONS, shard_size="9kB").trained_share == share
    result = tok.pack("shards", LONGEST, out="packed", file_size="9kB")
    assert segments() == {number: [conversation] for number, conversation in enumerate(EXPECTED)}
    assert (result.trained_share, result.documents_cut, result.warnings) == (share, 0, [])
    assert (format_of("shards"), format_of("packed")) == (2, 2)
    with pytest.raises(tok.UsageError, match="never split"):
        tok.pack("shards", LONGEST, out="other", strategy="concat")


def test_overflow():
    length = 24
    shard_chats(CONVERSATIONS)
    long = [number for number, (ids, _) in enumerate(EXPECTED) if len(ids) > length]
    with pytest.raises(
        tok.TokError, match=f"{len(long)} of 200 conversations are longer.*\nGive `seq_len={LONGEST}`,"
    ):
        tok.pack("shards", length, out="packed")

    result = tok.pack("shards", length, out="packed", overflow="drop")
    assert segments() == {n: [conversation] for n, conversation in enumerate(EXPECTED) if n not in long}
    assert (result.documents_dropped, result.documents_truncated, result.documents_empty) == (len(long), 0, 0)

    with pytest.raises(tok.TokError, match=r"overflow=.drop"):
        tok.pack("shards", length, out="packed", overflow="truncate")
    result = tok.pack("shards", length, out="packed", overflow="truncate", force=True)
    cut = {n: [(ids[:length], mask[:length])] for n, (ids, mask) in enumerate(EXPECTED) if any(mask[:length])}
    assert segments() == cut
    assert 0 < result.documents_dropped == 200 - len(cut) == len(long) - result.documents_truncated
    assert result.documents_truncated > 0


@pytest.mark.parametrize("order", [("shards", "text"), ("text", "shards")])
def test_plain_text_is_framed_cut_and_trained_on_beside_conversations(order):
    shard_chats(CONVERSATIONS)
    tok.shard([*stories(20), " ".join(stories(9))], chat_vocab(), out="text")
    result = tok.pack(order, LONGEST, out="packed")
    assert (result.warnings, format_of("text"), result.documents_cut > 0) == ([], 1, True)
    found, first_chat, first_text = segments(), *((0, 200) if order[0] == "shards" else (21, 0))
    assert [found[first_chat + n] for n in range(200)] == [[conversation] for conversation in EXPECTED]
    for number, ids in enumerate(ids_in("text")):
        own = found[first_text + number]
        assert sorted(token for tokens, _ in own for token in tokens) == sorted([*ids, chat_vocab().eos_id])
        assert all(all(mask) for _, mask in own)


def test_verify_and_pack_find_a_damaged_mask():
    shard_chats(CONVERSATIONS)
    tok.pack("shards", LONGEST, out="packed")
    for folder in ("packed", "shards"):
        (file,) = Path(folder).glob("*.mask.npy")
        data = bytearray(file.read_bytes())
        data[200] ^= 1
        file.chmod(0o644)
        file.write_bytes(data)
    with pytest.raises(tok.TokError, match=r"mask\.npy"):
        tok.pack("shards", LONGEST, out="again")
    for folder in ("packed", "shards"):
        assert "mask.npy" in str(verify(Path(folder), 1, Reporter())["damaged"])


def test_the_command_line():
    write("model/tokenizer.json", tokenizer_json("bytes"))
    write(
        "model/tokenizer_config.json",
        json.dumps({"eos_token": "<|im_end|>", "chat_template": unmarked(CHATML)}),
    )
    records = jsonl([{"messages": [user("the [cat]"), assistant("a\n猫")]}] * 2)
    write("chats.jsonl", records)
    assert "--chat" in run("shard", "chats.jsonl", "--vocab", "model", "-o", "plain", status=1).stderr
    assert "Pass --chat" in run("shard", "chats.jsonl", "--train-on", "last", status=2).stderr
    told = run("shard", "-", "--vocab", "model", "--chat", input=records).stderr
    assert "Conversations: messages" in told and "2 conversations" in told and "% trained on" in told
    assert "are trained on" in run("pack", "--seq-len", 64).stderr
    assert "loss mask" in run("export", "--to", "megatron", "-o", "out", status=1).stderr

    text = "<|im_start|>user\nthe [cat]<|im_end|>\n<|im_start|>assistant\n⟦a\n猫<|im_end|>⟧\n"
    assert text in run("inspect", "--doc", 1).stdout
    assert run("inspect", "--row", 0).stdout.count(text) == 2
    assert run("decode", "tok-out/shards").stdout == (text.replace("\n", "\\n") + "\n") * 2
    shown = json.loads(run("decode", "tok-out/packed", "--jsonl").stdout.splitlines()[0])
    assert [shown["text"][start:end] for start, end in shown["trained"]] == ["a\n猫<|im_end|>"]
    assert all(0 < folder["trained_share"] < 1 for folder in run_json("inspect")["folders"])

    first, *_ = on_a_terminal(200, "decode", "tok-out/shards", color=True)
    assert "\x1b[1;32ma\\n猫<|im_end|>\x1b[0m" in first


def test_plain_text_is_sharded_without_importing_jinja():
    chat_vocab().save("model")
    code = "import sys, tok; tok.shard(['a cat'], 'model'); print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_conversation_is_held_out_with_its_continuations():
    def turns(*texts):
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]

    system = {"role": "system", "content": "Be brief."}
    chats = [
        chat
        for n in range(60)
        for chat in (
            turns(f"Why {n}?", "So."),
            turns(f"why {n}", "No.", "And?", "Yes."),
            [system, *turns(f"Why {n}?", "Eh.")],
        )
    ]
    shard_chats(chats, holdout=0.4)
    held = tok.open("shards-validation")
    lines = [held.locate(index)[1] - 1 for index in range(len(held))]
    assert lines == [line + offset for line in lines[::3] for offset in range(3)] and 30 < len(lines) < 120
