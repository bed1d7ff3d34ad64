"""Shards of a vocabulary and of its extension are packed as if all had been made with the extension."""

import json
from dataclasses import replace

import pytest

import tok
from helpers.conversations import CHATML, chat_vocab, random_conversations, shard_chats, unmarked
from helpers.related import extended, narrow, pruned, shard_words, wide
from helpers.support import contents, run, stories
from tok.tokens.packed.reader import Packed
from tok.vocab.files.chat_templates import templates_of
from tok.vocab.vocabulary import definition_of, vocab_of


def stored_files(folder):
    """All but the manifest, which names the shards."""
    return {name: data for name, data in contents(folder).items() if name != "manifest.json"}


@pytest.mark.parametrize("options", [{}, {"strategy": "concat"}, {"min_tokens": 5}], ids=str)
def test_the_rows_are_those_of_text_that_was_sharded_again(options):
    shard_words("old", narrow(), holdout=0.3)
    shard_words("again", wide(), holdout=0.3)
    shard_words("new", wide(), new=True)
    for order in (1, -1):
        for old in ("old", "again"):
            result = tok.pack([old, "new"][::order], 16, out=f"{old}{order}", file_size=1000, **options)
            assert result.files > 2 and not result.warnings
        for split in ("", "-validation"):
            assert stored_files(f"old{order}{split}") == stored_files(f"again{order}{split}")
            assert Packed(f"old{order}{split}").vocab == wide()


def test_reruns_parts_and_the_commands_that_read_rows():
    shard_words("old", narrow(), holdout=0.3)
    shard_words("new", wide(), new=True)
    options = {"seq_len": 16, "file_size": 1000}
    tok.pack("old", out="rows", **options)
    with pytest.raises(tok.TokError, match="packed with another vocabulary"):
        tok.pack(["old", "new"], out="rows", **options)
    first = tok.pack(["old", "new"], out="rows", force=True, **options)
    assert tok.pack(["old", "new"], out="rows", **options).files_reused == first.files
    for part in ("0/2", "1/2"):
        tok.pack(["old", "new"], out="parts", part=part, **options)
    assert contents("rows") == contents("parts")
    assert contents("rows-validation") == contents("parts-validation")
    run("verify", "rows-validation")
    with pytest.raises(tok.TokError, match="made with another vocabulary"):
        shard_words("old", wide(), holdout=0.3)


def test_a_new_special_token_can_be_named_for_all():
    shard_words("old", narrow())
    shard_words("new", wide(), new=True)
    tok.pack(["old", "new"], 64, out="rows", eos="<extra_id_0>")
    assert Packed("rows").frame.end == wide().sentinel_ids[0]


def test_old_conversations_keep_their_template_and_gain_the_new_old_ids():
    old = extended(chat_vocab(eos="<|im_end|>"), merges=[["q", "z"]])
    new = definition_of(extended(old, merges=[["qz", "q"]]))
    config = json.dumps({"chat_template": "another"}).encode()
    new = vocab_of(replace(new, side_files={**new.side_files, "tokenizer_config.json": config}))
    shard_chats(random_conversations(9), vocab=old, out="chats")
    tok.shard(stories(3), new, out="text")
    for index, folders in enumerate((["chats", "text"], ["text", "chats"])):
        tok.pack(folders, 256, out=f"rows{index}")
        assert tok.pack(folders, 256, out=f"rows{index}").files_reused == 1
        mixed = tok.Loader(folders, 2, task=tok.Documents(256))
        for vocab in (tok.load_vocab(f"rows{index}"), mixed.vocab):
            files = definition_of(vocab).side_files
            assert vocab.source == new.source
            assert files["old_ids.json"] == definition_of(new).side_files["old_ids.json"]
            assert templates_of(files, "") == {"default": unmarked(CHATML)}


def test_shards_with_the_ids_from_before_pruning_are_refused():
    shard_words("old", narrow())
    shard_words("new", pruned(narrow(), ["w69", "##a"]))
    with pytest.raises(tok.TokError, match=r"new was pruned from that of \S*old"):
        tok.pack(["old", "new"], 16, out="rows")
