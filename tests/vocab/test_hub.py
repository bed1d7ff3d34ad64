"""A model's name as a vocabulary: the hub's real client, against a model of the hub on 127.0.0.1."""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import unquote

import pytest

import tok
from helpers.loopback import Handler, serving
from helpers.support import TOK, ids_in, run, run_json, wordpiece, write

OLD, NEW = "a" * 40, "b" * 40
REVISIONS = {"main": NEW, NEW: NEW, "v1": OLD, "refs/pr/1": OLD, OLD: OLD}
FILES = {OLD: wordpiece(["the", "sailor"]).source, NEW: wordpiece(["sailor", "the"]).source}

NAMED = "additional_chat_templates"
TEMPLATES = {"chat_template.jinja": b"own", f"{NAMED}/tool_use.jinja": b"tools", f"{NAMED}/rag.jinja": b"rag"}
REQUESTS = []
ASKED, HUNG_UP = threading.Event(), threading.Event()


class Hub(Handler):
    def serve_chat_model(self, model, rest):
        """The model "named" has all that the hub has, and "unlisted" no list. Each other is named for its status."""
        files = {"tokenizer.json": FILES[NEW], **TEMPLATES}
        file = rest.split("/", 2)[2]
        if rest.startswith("tree/"):
            listed = [
                {"type": "file", "path": path, "size": 1, "oid": OLD} for path in TEMPLATES if "/" in path
            ]
            return (
                self.answer(200, {}, json.dumps(listed).encode())
                if model == "named"
                else self.answer(403, {})
            )
        if model.isdigit() and file.startswith(NAMED):
            return self.answer(int(model), {})
        if file not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": NEW})
        tag = hashlib.sha1(files[file]).hexdigest()
        return self.answer(200, {"X-Repo-Commit": NEW, "ETag": f'"{tag}"'}, files[file])

    def do_GET(self):
        REQUESTS.append(self.path)
        if self.path.startswith("/owner/silent/"):
            ASKED.set()
            self.rfile.read()  # until the client has gone
            return HUNG_UP.set()
        if chat := re.match(r"(?:/api/models)?/chat/(\w+)/([^?]+)", self.path):
            return self.serve_chat_model(*chat.groups())
        match = re.fullmatch(r"/(\w+/\w+)/resolve/([^/]+)/([\w.]+)", self.path)
        model, revision, file = match.groups() if match else ("", "", "")
        commit = REVISIONS.get(unquote(revision))
        if model == "owner/gated" and self.headers.get("Authorization") != "Bearer hf_dummy":
            return self.answer(401, {"X-Error-Code": "GatedRepo"})
        if model not in ("owner/name", "owner/gated"):
            return self.answer(401, {"X-Error-Code": "RepoNotFound"})
        if commit is None:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if file != "tokenizer.json":
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        tag = hashlib.sha1(FILES[commit]).hexdigest()
        return self.answer(200, {"X-Repo-Commit": commit, "ETag": f'"{tag}"'}, FILES[commit])

    do_HEAD = do_GET


@pytest.fixture(autouse=True)
def _hub(monkeypatch, tmp_path):
    write("a.txt", "the\n")
    REQUESTS.clear()
    with serving(Hub) as server:
        for name in [name for name in os.environ if name.startswith("HF_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("DO_NOT_TRACK", "true")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.mark.parametrize(
    ("revision", "commit"), [("", NEW), ("@v1", OLD), ("@refs/pr/1", OLD), (f"@{OLD}", OLD)]
)
def test_a_revision_is_pinned_and_the_folders_record_its_commit(revision, commit):
    os.mkdir("owner")  # which does not hide the model
    run("shard", "a.txt", "--vocab", f"owner/name{revision}")
    assert ids_in("tok-out/shards") == [[5 if commit == OLD else 6]]
    tok.pack("tok-out/shards")
    assert [folder["hub_models"] for folder in run_json("inspect")["folders"]] == [
        [f"owner/name@{commit}"]
    ] * 2


def test_what_the_hub_refuses_is_explained():
    def said(name):
        return run("encode", "a.txt", "--vocab", name, status=1).stderr

    assert "is a gated model" in said("owner/gated") and "hf auth login" in said("owner/gated")
    assert "has no revision 'v9'" in said("owner/name@v9")
    assert "Check its spelling" in said("owner/other")
    logged_in = os.environ | {"HF_TOKEN": "hf_dummy"}
    assert run("encode", "a.txt", "--vocab", "owner/gated", env=logged_in).stdout == "6\n"


@pytest.mark.parametrize(
    ("model", "wanted"),
    [("named", {"own", "tools", "rag"}), ("unlisted", {"own", "tools"}), ("403", {"own"}), ("404", {"own"})],
)
def test_named_templates_are_fetched_and_then_found_offline(model, wanted):
    for out, offline in (("online", "0"), ("offline", "1")):
        REQUESTS.clear()
        environment = os.environ | {"HF_HUB_OFFLINE": offline}
        run("shard", "a.txt", "--vocab", f"chat/{model}", "-o", out, env=environment)
        assert {file.read_text() for file in Path(out).glob("*.jinja")} == wanted
        assert any("/tree/" in path for path in REQUESTS) == (out == "online" and "tools" in wanted)


def test_a_fault_of_the_hub_is_not_taken_for_a_missing_template():
    assert "did not give it" in run("shard", "a.txt", "--vocab", "chat/501", status=1).stderr


def test_a_corpus_that_is_named_like_a_data_set_gets_a_hint():
    assert "hf://datasets/tatsu-lab/alpaca" in run("cat", "tatsu-lab/alpaca", status=1).stderr
    assert "hf://" not in run("cat", "data/train.jsonl", status=1).stderr


def test_the_command_asks_the_hub_from_another_process():
    code = """if True:
        import sys
        from tok_cli.head_start import preload_from_arguments
        preload_from_arguments(["shard", "a.txt", "--vocab", "owner/name@v1"])
        print("numpy" in sys.modules)
        import tok
        print(tok.load_vocab("owner/name@v1").encode("the"), "huggingface_hub" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "False",
        "[5]",
        "False",
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_that_process_does_not_outlive_the_command(number, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "600")
    ASKED.clear()
    HUNG_UP.clear()
    with subprocess.Popen(
        [*TOK, "shard", "a.txt", "--vocab", "owner/silent"], stdin=subprocess.DEVNULL
    ) as command:
        assert ASKED.wait(60) and not HUNG_UP.is_set()
        command.send_signal(number)
        assert command.wait(30) != 0
    assert HUNG_UP.wait(30)
