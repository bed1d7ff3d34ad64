import gc
import os
import signal

import pytest

from helpers.frames import tagged_records
from helpers.support import SAMPLE, use_core_from_environment

use_core_from_environment()
# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
# On tiny models torch's threads only spin, on cores that other tests need. OMP_NUM_THREADS would hold Arrow back too.
os.environ.setdefault("MKL_NUM_THREADS", "1")

import tok  # noqa: E402
from helpers.conversations import chat_vocab  # noqa: E402


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through torch and every test


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell the difference. A closed descriptor still fails, and commands still sync."""
    monkeypatch.setattr(os, "fsync", os.fstat)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A vocabulary, shards and rows of the sample corpus. Tests only read them."""
    out = tmp_path_factory.mktemp("built")
    tok.learn_vocab(SAMPLE / "stories", 600, fraction=0.05, extra_ids=30, out=out / "vocab")
    tok.shard(None, out / "vocab", out=out / "shards", keep=["topic"], shard_size="500kB")
    tok.pack(out / "shards", 64, out=out / "packed", file_size="100kB")
    tok.pack(out / "shards", 64, out=out / "concat", file_size="100kB", strategy="concat")
    files = [f"{language}={SAMPLE}/translation/train.{language}" for language in ("en", "es")]
    tok.learn_vocab(size=120, field=files, per_field=True, out=out / "pair-vocab")
    tok.shard(None, out / "pair-vocab", out=out / "pairs", shard_size="40kB")
    tok.shard(
        SAMPLE / "nli",
        out / "vocab",
        out=out / "nli",
        field=("premise", "hypothesis"),
        keep="label",
        shard_size="20kB",
    )
    tok.shard(
        tagged_records(), out / "vocab", out=out / "tagged", tags="tags", keep="kinds", shard_size="20kB"
    )
    chat = {
        "vocab": chat_vocab(eos="<|im_end|>"),
        "chat": True,
        "chat_template": "chatml",
        "shard_size": "9kB",
    }
    tok.shard(SAMPLE / "chats/conversations.jsonl", out=out / "chats", **chat)
    tok.shard(SAMPLE / "chats/pairs.jsonl", out=out / "preferences", **chat)
    tok.pack(out / "chats", 400, out=out / "chat-rows", file_size="9kB")
    return out


@pytest.fixture(scope="session")
def vocab(built):
    return os.fspath(built / "vocab")
