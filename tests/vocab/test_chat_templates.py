"""A model's named templates are read, and every folder keeps the templates that made its ids."""

import json
import shutil
from pathlib import Path

import pytest

import tok
from helpers.conversations import CHATML, assistant, tokenizer_json, unmarked, user
from helpers.support import ROOT, contents, ids_in, jsonl, run, run_json, write

NAMED = "additional_chat_templates"
MESSAGES = [user("the cat"), assistant("sat")]
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
RECORDS = [{"messages": MESSAGES}, {"messages": MESSAGES, "tools": TOOLS}]


def template(label):
    """A template whose text begins with its label."""
    return label + ":{% if tools %}{{ tools | tojson }}{% endif %}" + unmarked(CHATML)


def model(folder="model", config=None, **files):
    """Write a model's folder. `config` has the templates of its config, and `files` those with a file each."""
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"}
    if config:
        settings["chat_template"] = [{"name": name, "template": template(config[name])} for name in config]
    write(f"{folder}/tokenizer.json", tokenizer_json("bytes"))
    write(f"{folder}/tokenizer_config.json", json.dumps(settings))
    for name, label in files.items():
        file = "chat_template.jinja" if name == "default" else f"{NAMED}/{name}.jinja"
        write(f"{folder}/{file}", template(label))
    return folder


def full_model():
    return model(
        config={"default": "old", "tool_use": "old tools"}, default="own", tool_use="tools", rag="rag"
    )


def shard(vocab, out="shards", **options):
    if not Path("chats.jsonl").exists():
        write("chats.jsonl", jsonl(RECORDS))
    return tok.shard("chats.jsonl", vocab, out=out, chat=True, workers=1, **options)


def labels(vocab, **options):
    """The labels of the templates that a record without tools, and one with, get."""
    shard(vocab, "probe", force=True, **options)
    return [tok.open("probe").vocab.decode(ids).partition(":")[0] for ids in ids_in("probe")]


def saved(vocab, folder="saved"):
    """The templates' files that a save leaves, each with its label."""
    vocab.save(folder)
    assert "chat_template" not in json.loads(Path(folder, "tokenizer_config.json").read_text())
    files = Path(folder).rglob("*.jinja")
    return {file.stem: file.read_text().partition(":")[0] for file in files}


def format_of(folder):
    return json.loads(Path(folder, "manifest.json").read_text())["tok_format"]


LAYOUTS = [
    ({"default": "own", "tool_use": "tools"}, ["own", "tools"]),
    ({"default": "own", "rag": "rag"}, ["own", "own"]),
    ({"config": {"default": "old", "tool_use": "old tools"}}, ["old", "old tools"]),
    ({"config": {"default": "old", "tool_use": "old tools"}, "default": "own"}, ["own", "own"]),
    ({"config": {"tool_use": "old tools"}, "default": "own", "tool_use": "tools"}, ["own", "tools"]),
]


@pytest.mark.parametrize(
    ("layout", "wanted"), [*LAYOUTS, ({"config": {"default": "old"}, "tool_use": "tools"}, ["old", "tools"])]
)
def test_files_overrule_the_config(layout, wanted):
    assert labels(model(**layout)) == wanted
    tok.load_vocab("model").save("saved")
    assert labels("saved") == wanted
    assert labels(model("bare"), chat_template="model") == wanted


def test_a_model_needs_a_default_template():
    with pytest.raises(tok.UsageError, match="has no chat template but the one named tool_use"):
        shard(model(tool_use="tools"))
    with pytest.raises(tok.UsageError, match="bare has no chat template"):
        shard("model", chat_template=model("bare"))


def test_named_templates_pass_through_every_folder():
    write(f"model/{NAMED}/.hidden name.jinja", template("unsafe"))
    shard(full_model())
    tok.pack("shards", 256, out="packed")
    shutil.rmtree("model")
    assert saved(tok.load_vocab("packed")) == {"chat_template": "own", "tool_use": "tools", "rag": "rag"}
    for folder in ("shards", "packed", "saved"):
        assert labels(folder) == ["own", "tools"]
        assert format_of(folder) == 4  # a release that reads format 3 would pass over `tool_use`
    run("verify", "saved")
    write(f"saved/{NAMED}/tool_use.jinja", "edited")
    assert "tool_use.jinja" in run("verify", "saved", status=1).stdout
    tok.load_vocab("packed").save("saved")
    assert labels("saved") == ["own", "tools"]


@pytest.mark.parametrize("name", ["shards", "vocab"])
def test_format_4_opens_whole(name):
    fixture = ROOT / "tests" / "fixtures" / "format-4"
    assert not run_json("verify", fixture / name)["damaged"]
    tok.shard(fixture / "chats.jsonl", fixture / name, out="again", chat=True)
    (ids,) = ids_in(fixture / "shards")
    assert ids_in("again") == [ids] and tok.open("again").vocab.decode(ids).startswith("Tools: ")


@pytest.mark.parametrize("name", [f"{NAMED}/../../x", f"{NAMED}/..", f"../{NAMED}/x", "other/x.jinja"])
def test_a_manifest_names_no_file_elsewhere(name):
    tok.load_vocab(full_model()).save("saved")
    manifest = Path("saved/manifest.json")
    manifest.write_text(manifest.read_text().replace(f"{NAMED}/rag.jinja", name))
    with pytest.raises(tok.TokError, match="is damaged"):
        tok.load_vocab("saved")


def test_a_given_file_brings_named_templates_only_under_its_usual_name():
    model("other", default="given", tool_use="given tools")
    assert labels(full_model(), chat_template="other/chat_template.jinja") == ["given", "given tools"]
    assert saved(tok.open("probe").vocab) == {"chat_template": "given", "tool_use": "given tools"}
    assert run_json("inspect", "probe")["stale"] == []
    write(f"other/{NAMED}/tool_use.jinja", template("changed"))
    assert "tool_use.jinja changed" in run_json("inspect", "probe")["stale"][0]
    assert labels("model", chat_template=write("other/mine.jinja", template("mine"))) == ["mine", "mine"]


def test_the_given_template_replaces_all_of_the_models():
    tok.load_vocab(full_model()).save("saved")
    shard("saved", chat_template=write("mine.jinja", template("mine")))
    tok.pack("shards", 256, out="packed")
    for vocab in (tok.open("shards").vocab, tok.load_vocab("packed"), tok.Loader("packed", 1).vocab):
        tok.load_vocab("model").save("saved")
        assert saved(vocab) == {"chat_template": "mine"}
        assert not Path("saved", NAMED).exists()
    assert [format_of(folder) for folder in ("shards", "packed", "saved")] == [2, 2, 1]
    assert run_json("inspect", "packed")["stale"] == []
    assert labels("shards") == ["mine", "mine"]


def test_a_save_leaves_no_template_that_would_win():
    vocab = tok.load_vocab(model(default="own"))
    vocab.save("saved")
    write(f"saved/{NAMED}/tool_use.jinja", template("the user's"))
    with pytest.raises(tok.TokError, match=r"tool_use\.jinja would be replaced, and tok did not write it"):
        vocab.save("saved")
    assert Path(f"saved/{NAMED}/tool_use.jinja").exists()


def test_a_save_clears_the_templates_of_one_that_was_killed(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("tok.storage.folders.folder.Folder.commit", lambda *_, **__: 1 / 0)
        tok.load_vocab(full_model()).save("saved")
    assert saved(tok.load_vocab(model("other", default="other"))) == {"chat_template": "other"}


def test_inspect_tells_a_given_template_from_the_models():
    def command(**options):
        shard("model", force=True, **options)
        return run_json("inspect", "shards")["command"]

    model(default="own")
    write("chats.jsonl", jsonl(RECORDS[:1]))
    assert "--chat-template" not in command()
    assert "--chat-template chatml" in command(chat_template="chatml")
    assert "--chat-template ..." in command(chat_template=write("mine.jinja", template("mine")))


def test_a_rerun_keeps_its_work_and_the_template(monkeypatch):
    mine = write("mine.jinja", template("mine"))
    with monkeypatch.context() as patch:  # a folder that holds the model's template, and not the given one
        patch.setattr("tok.stages.shard.encoding.chat_setup.keeping_template", lambda vocab, _: vocab)
        shard(full_model(), chat_template=mine)
    tok.pack("shards", 256, out="packed")
    assert shard("model", chat_template=mine).shards_reused == 1
    assert run_json("inspect", "packed")["stale"] == []
    assert tok.pack("shards", 256, out="packed").files_reused == 1
    assert saved(tok.load_vocab("packed")) == {"chat_template": "mine"}
    shard("model", "afresh", chat_template=mine)
    assert contents("shards") == contents("afresh")
    with pytest.raises(tok.TokError, match="another chat template"):
        shard("model")


@pytest.mark.parametrize("order", [["text", "shards"], ["shards", "text"]])
def test_rows_keep_the_template_of_their_conversations(order):
    shard(full_model(), chat_template=write("mine.jinja", template("mine")))
    tok.shard([f"the cat {n}" for n in range(40)], "model", out="text", holdout=0.3)
    assert tok.pack(order, 256, out="packed").warnings == []
    for folder in ("packed", "packed-validation"):
        assert saved(tok.load_vocab(folder)) == {"chat_template": "mine"}


def test_a_folder_of_an_earlier_release_gets_its_template_with_force():
    shutil.copytree(ROOT / "tests" / "fixtures" / "release_2", ".", dirs_exist_ok=True)
    options = {"chat_template": "chatml", "eos": "<|im_end|>"}
    assert shard("vocab", "chats", force=True, **options).warnings == []
    assert saved(tok.open("chats").vocab).keys() == {"chat_template"}


@pytest.mark.filterwarnings("ignore:.* has the start token")
def test_a_mixture_has_the_template_of_its_conversations():
    shard(full_model(), chat_template=write("mine.jinja", template("mine")))
    tok.shard(["the cat"], "model", out="text")
    folders = [tok.pack(name, 256, out=f"{name}-rows").out for name in ("text", "shards")]
    for data in (tok.Loader(folders, 1), tok.Dataset(folders)):
        assert saved(data.vocab) == {"chat_template": "mine"}


def test_packing_warns_where_one_vocabulary_cannot_match_all_conversations():
    shard(model(default="own"))
    shard("model", "mine", chat_template=write("mine.jinja", template("mine") + "{{ eos_token }}"))
    (warning,) = tok.pack(["mine", "shards"], 256, out="packed").warnings
    assert "different chat templates" in warning
    assert saved(tok.load_vocab("packed")) == {"chat_template": "mine"}
    tok.shard(["the cat"], "model", out="text", eos="</s>")
    (warning,) = tok.pack(["mine", "text"], 256, out="mixed").warnings
    assert "set eos_token to <|im_end|> when you generate" in warning


def ids_of_transformers(folder):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return [
        tokenizer.apply_chat_template(record["messages"], tools=record.get("tools"))["input_ids"]
        for record in RECORDS
    ]


@pytest.mark.slow
@pytest.mark.parametrize("layout", [layout for layout, _ in LAYOUTS])
def test_transformers_chooses_the_same_templates(layout):
    shard(model(**layout))
    tok.open("shards").vocab.save("saved")
    assert ids_of_transformers("model") == ids_of_transformers("saved") == ids_in("shards")
    model("other", default="given", tool_use="given tools")
    for given in ("other", write("mine.jinja", "\ufeff" + template("mine") + "\r\n")):
        shard("model", chat_template=given, force=True)
        tok.pack("shards", 256, out="packed", force=True)
        tok.Loader("packed", 1).vocab.save("saved")
        assert ids_of_transformers("saved") == ids_in("shards") != ids_of_transformers("model")
