"""When the names in a table's header are part of what a folder was made from."""

import pytest

import tok
from helpers.conversations import shard_chats, trained_texts
from helpers.support import wordpiece, write

ROWS = "Good morning,Bom dia\nThank you,Obrigado\n"


def test_conversations_change_with_the_names_of_their_columns():
    shard_chats(write("a.csv", "prompt,completion\n" + ROWS))
    assert "Bom dia" in trained_texts()[0][0]
    write("a.csv", "completion,prompt\n" + ROWS)
    with pytest.raises(tok.TokError, match="has changed since it was sharded"):
        shard_chats("a.csv", force=False)
    shard_chats("a.csv")
    assert "Good morning" in trained_texts()[0][0]


def test_cleaned_conversations_do_too():
    tok.clean(write("a.csv", "prompt,completion\n" + ROWS), out="clean")
    with pytest.raises(tok.TokError, match="has changed since"):
        tok.clean(write("a.csv", "completion,prompt\n" + ROWS), out="clean")


def test_a_text_does_not_change_with_the_name_of_another_column():
    vocab = wordpiece(["good", "morning", "thank", "you"])
    tok.shard(write("a.csv", "text,pt\n" + ROWS), vocab, out="shards")
    assert tok.shard(write("a.csv", "text,br\n" + ROWS), vocab, out="shards").shards_reused == 1
