"""Preloading changes when a vocabulary is read, and nothing else."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache

import tok
from helpers.support import oracle, wordpiece, write
from tok.vocab.files import tokenizer_file
from tok.vocab.preloading import preload, preloaded

SOURCE = wordpiece(["the", "sailor"]).source


def preloading_threads():
    return [thread for thread in threading.enumerate() if thread.name == "tok-preload"]


@pytest.mark.parametrize("name", ["model", "model/tokenizer.json", "saved"])
def test_the_model_is_built_once_and_on_the_thread(name, monkeypatch):
    write("model/tokenizer.json", SOURCE)
    write("model/added_tokens.json", '{"<new>": 7}')
    tok.load_vocab("model").save("saved")
    builders, build = [], tokenizer_file._native.WordPiece

    def noting(*arguments):
        builders.append(threading.current_thread().name)
        return build(*arguments)

    monkeypatch.setattr(tokenizer_file._native, "WordPiece", noting)
    preload(name)
    preload(name)
    vocab = tok.load_vocab(name)
    assert vocab.encode("the <new> sailor") == oracle(vocab.source, ["the <new> sailor"])[0] == [5, 7, 6]
    assert builders == ["tok-preload"]


def test_what_was_not_asked_for_is_dropped():
    write("one.json", SOURCE)
    preload("one.json")
    threads = preloading_threads()
    tok.load_vocab(write("other.json", SOURCE))
    for thread in threads:
        thread.join(10)
    assert threads and not preloading_threads()
    write("one.json", wordpiece(["sailor", "the"]).source)
    assert tok.load_vocab("one.json").encode("the") == [6]


def test_faults_are_named_as_without_it():
    write("broken.json", SOURCE[:-20])
    preload("broken.json")
    with pytest.raises(tok.TokError, match=r"broken\.json is not a tokenizer\.json"):
        tok.load_vocab("broken.json")

    tok.Vocab(SOURCE, {}).save("saved")
    write("saved/tokenizer.json", json.dumps(json.loads(SOURCE)))
    preload("saved")
    with pytest.raises(tok.TokError, match="is not what its manifest describes"):
        tok.load_vocab("saved")
    tok.load_vocab("saved/tokenizer.json")


def test_it_starts_before_the_slow_imports():
    write("tokenizer.json", SOURCE)
    code = """if True:
        import pathlib, sys
        from tok_cli.head_start import preload_from_arguments
        from tok.vocab.preloading import preloaded
        preload_from_arguments(["shard", "a.txt", "--vocab", "tokenizer.json"])
        print(preloaded(pathlib.Path("tokenizer.json"), "").size, {"numpy", "typer"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["7", "set()"]


def test_a_hub_model_is_looked_for_where_the_hub_s_client_has_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    write("models--owner--name/refs/main", "a" * 40)
    write(f"models--owner--name/snapshots/{'a' * 40}/tokenizer.json", SOURCE)
    path = Path(try_to_load_from_cache("owner/name", "tokenizer.json", tmp_path))
    for name in ("owner/name", f"owner/name@{'a' * 40}"):
        preload(name)
        assert preloaded(path, name).source == SOURCE
