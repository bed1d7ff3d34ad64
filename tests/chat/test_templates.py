"""Which template is used, what it is given, and what it may not do."""

import datetime
import json
from pathlib import Path

import pytest

import tok
from helpers.conversations import (
    CHATML,
    GEMMA,
    LLAMA,
    assistant,
    chat_vocab,
    expected,
    shard_chats,
    stored,
    tokenizer_json,
    unmarked,
    user,
)
from helpers.support import contents, wordpiece, write

MESSAGES = [user("a"), assistant("b")]
DATED = "{{ strftime_now('%d %B %Y') }}" + CHATML


def test_the_template_is_the_vocabularys_own():
    def shard(**options):
        tok.shard([{"messages": MESSAGES}], "model", out="shards", chat=True, force=True, **options)
        return stored()

    write("model/tokenizer.json", tokenizer_json("bytes"))
    with pytest.raises(tok.UsageError, match=r"has no chat template\n.*chat_template="):
        shard()
    config = {"bos_token": {"content": "<s>"}, "eos_token": "</s>"}
    write("model/tokenizer_config.json", json.dumps(config | {"chat_template": unmarked(LLAMA)}))
    assert shard() == [expected(LLAMA, MESSAGES)]
    named = [{"name": "tool_use", "template": "x"}, {"name": "default", "template": unmarked(CHATML)}]
    write("model/tokenizer_config.json", json.dumps(config | {"chat_template": named}))
    assert shard() == [expected(CHATML, MESSAGES)]
    write("model/chat_template.jinja", unmarked(GEMMA))
    assert shard() == [expected(GEMMA, MESSAGES)]
    assert shard(chat_template="chatml") == [expected(CHATML, MESSAGES)]
    as_windows_saves_it = "\ufeff" + unmarked(GEMMA.replace("{{ '\\n' }}«", "\r\n")) + "\r\n"
    assert shard(chat_template=write("t.jinja", as_windows_saves_it)) == [expected(GEMMA, MESSAGES)]


def test_chatml_needs_its_markers():
    with pytest.raises(tok.UsageError, match="tok vocab --reserved"):
        tok.shard([{"messages": MESSAGES}], wordpiece(["a", "b"]), chat=True, chat_template="chatml")


def test_warnings():
    (warning,) = shard_chats([MESSAGES]).warnings
    assert "ends with <|im_end|>, but the vocabulary's end token is </s>" in warning
    vocab = chat_vocab(eos="<|im_end|>")
    assert shard_chats([MESSAGES], vocab=vocab).warnings == []
    (warning,) = shard_chats([MESSAGES], vocab=vocab, chat_option={"enable_thinkng": False}).warnings
    assert "enable_thinkng does nothing" in warning
    (warning,) = shard_chats(
        [MESSAGES], "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    ).warnings
    assert "no special token ends" in warning


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("{{ messages.__class__.__mro__[1] }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("{{ messages[0].update(a=1) }}", "unsafe"),
        ("{{ dict.update(messages[0], a=1) }}", "no attribute 'update'"),
        ("{{ '{0.__class__.__mro__}'.format(messages) }}", "unsafe"),
        ("{{ namespace(__html__=1) }}", "cannot hold"),
        ("{% include 'template.jinja' %}", "no loader"),
        ("{{ 'a' * 10**12 }}", "too large"),
        (
            "{% for i in range(99999) %}{% for j in range(99999) %}{{ 'a' * 999 }}{% endfor %}{% endfor %}",
            "writes more than",
        ),
    ],
)
def test_a_template_stays_in_its_sandbox(code, cause):
    with pytest.raises(tok.TokError, match=cause):
        shard_chats([MESSAGES], code + CHATML)


def test_a_template_that_does_not_parse_is_named_with_its_line():
    with pytest.raises(tok.TokError, match=r"template\.jinja:2: "):
        shard_chats([MESSAGES], "a\n{% if %}")


def on_the_day(monkeypatch, day):
    monkeypatch.setattr("tok.stages.shard.encoding.chat_setup.today", lambda: datetime.date(2031, 5, day))


def test_the_date_is_fixed_when_the_folder_is_claimed(monkeypatch):
    on_the_day(monkeypatch, 1)
    with pytest.raises(tok.TokError, match="nothing to train on"):
        shard_chats([[user("a")]], DATED)
    on_the_day(monkeypatch, 2)
    shard_chats([MESSAGES], DATED, force=False)
    assert chat_vocab().decode(stored()[0][0]).startswith("01 May 2031")
    Path("shards/.tok/date.json").unlink()
    assert shard_chats([MESSAGES], DATED, force=False).shards_reused == 1
    shard_chats([MESSAGES], DATED, out="other", chat_option="date=2031-05-01")
    assert contents("other") == contents("shards")
    with pytest.raises(tok.TokError, match=r"made with .*2031-05-01.*, not .*2031-05-03"):
        shard_chats([MESSAGES], DATED, force=False, chat_option="date=2031-05-03")


def test_parts_must_be_given_the_date():
    with pytest.raises(tok.UsageError, match="chat_option='date="):
        shard_chats([MESSAGES], DATED, part="0/1")
    with pytest.raises(tok.UsageError, match="YYYY-MM-DD"):
        shard_chats([MESSAGES], DATED, chat_option="date=1/5/2031")
    assert shard_chats([MESSAGES], DATED, part="0/1", chat_option="date=2031-05-01").documents == 1
    assert shard_chats([MESSAGES], part="0/1", out="undated").documents == 1
