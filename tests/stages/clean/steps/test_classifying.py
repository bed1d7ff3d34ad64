"""--classify, with the real library, on tiny models whose predictions another build of fastText has recorded."""

import hashlib
import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tok
from helpers.loopback import Handler, serving
from helpers.lots import FakeLot
from helpers.support import ROOT, write
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps import classifying
from tok.stages.clean.steps.models import layout, predicting
from tok.stages.driver.command_line import command_line

MODELS = ROOT / "tests/fixtures/fasttext"
EXPECTED = json.loads((MODELS / "expected.json").read_text())
SOFTMAX, HIERARCHICAL = ((MODELS / name).read_bytes() for name in ("softmax.bin", "hierarchical.bin"))
LABELS = ("sea", "farm", "town", "sky")


def step_for(classify, **options):
    return classifying.build(CleanOptions("corpus", classify=classify, **options), Reporter())


def fields(step, *texts):
    return step.run(FakeLot(texts)).fields


@pytest.mark.parametrize("name", EXPECTED)
def test_the_fields_are_what_fasttext_predicts(name):
    step = step_for({"best": MODELS / name} | {label: f"{MODELS / name}:{label}" for label in LABELS})
    assert step.fields == ("best", *LABELS)
    assert (step.files, step.held_bytes) == ((str(MODELS / name),), (MODELS / name).stat().st_size)
    for text, expected in EXPECTED[name].items():
        found = fields(step, text)
        assert found["best"] == [max(expected, key=expected.get).removeprefix("__label__")]
        for label in LABELS:
            (probability,) = found[label]
            assert 0 < probability <= 1
            if f"__label__{label}" in expected:
                assert probability == pytest.approx(min(1, expected[f"__label__{label}"]), rel=1e-4)
            else:  # as fastText is usually called, it leaves this label out
                assert probability < 1e-5


def test_the_whole_text_is_read():
    write("m.bin", SOFTMAX)
    texts = "boat hay goat barn", "boat\nhay\r\ngoat\0barn\n", "boat </s> hay goat barn"
    whole, *others = fields(step_for("farm=m.bin:__label__farm"), *texts)["farm"]
    assert whole > 0.9 and others == [whole, whole]


def test_a_model_is_known_by_its_content_and_named_without_its_folder():
    write("a:b/m.bin", SOFTMAX), write("m.bin", SOFTMAX), write("other/m.bin", HIERARCHICAL)
    steps = [
        step_for(given) for given in ("q=a:b/m.bin:sea", {"q": "m.bin:__label__sea"}, ["q=other/m.bin:sea"])
    ]
    assert [step.recipe() for step in steps] == [{"classify": ["q=m.bin:sea"]}] * 3
    assert steps[0].contents() == steps[1].contents() != steps[2].contents()


def test_another_process_loads_the_model_once_and_only_if_it_is_the_same():
    write("m.bin", SOFTMAX)
    step = step_for("best=m.bin")
    sent = pickle.dumps(step)
    assert len(sent) < len(SOFTMAX)
    write("m.bin", HIERARCHICAL)
    with pytest.raises(tok.TokError, match="is not the model that the run began with"):
        fields(pickle.loads(sent), "hay")
    write("m.bin", SOFTMAX)
    assert fields(pickle.loads(sent), "hay") == {"best": ["farm"]}
    os.remove("m.bin")
    assert fields(pickle.loads(sent), "hay") == fields(step, "hay") == {"best": ["farm"]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("m.bin", "cannot be 'm.bin'.*NAME=MODEL"),
        ("q=", "cannot be 'q='"),
        ("q=:sea", "has no model"),
        ({"q": ("m.bin", "sea")}, "cannot take"),
        (["q=m.bin", "q=m.bin:sea"], "names the field 'q' twice"),
        ("text=m.bin", "would replace the text"),
        ("q=m.bin:Sky", "has no label 'Sky'.*one of: sky, "),
        ("q=m.bin:", "has no label ''"),
        ("q=s3://bucket/m.bin", "cannot read a model from s3://bucket/m.bin"),
        ("q=models", "models is a folder"),
        ("q=models/quality:sea", "models/quality does not exist"),
        ("q=modles/m.bin", "modles/m.bin does not exist"),
        ("q=modles/en/m", "modles/en/m does not exist"),
        ("q=models/pointer.bin", "not a fastText model.*git lfs pull"),
        ("q=models/empty.bin", "not a fastText model"),
        (f"q={MODELS}/vectors.bin", "holds word vectors"),
    ],
)
def test_a_mistake_is_named_before_anything_is_loaded_or_fetched(given, message, monkeypatch):
    write("m.bin", SOFTMAX), write("models/empty.bin", ""), write("models/pointer.bin", "version 1\n")
    monkeypatch.delattr(predicting, "_load")
    monkeypatch.delattr("tok.stages.clean.steps.models.finding._download")
    with pytest.raises(tok.TokError, match=f"(?s){message}"):
        step_for(given)


@pytest.mark.parametrize(("name", "stride"), [("softmax.bin", 3), ("quantized.ftz", 31)])
def test_a_file_that_is_cut_anywhere_is_refused(name, stride):
    whole = (MODELS / name).read_bytes()
    for data in (whole + b"\0", *(whole[:size] for size in range(len(whole) - 1, 3, -stride))):
        with pytest.raises(tok.TokError, match="is cut short or damaged"):
            layout.labels_in(write(f"{len(data)}.bin", data), "it")


def test_weights_that_are_no_numbers_are_an_error():
    write("m.bin", SOFTMAX[:-4] + b"\xff" * 4)
    with pytest.raises(tok.TokError, match="bin is damaged"):
        fields(step_for("q=m.bin"), "boat")


def test_the_command_that_makes_the_folder_again_works_from_anywhere():
    write("m.bin", SOFTMAX), write("f.py", "")
    given = {"a": "m.bin:sea", "b": Path("m.bin"), "c": "hf://owner/name:x"}
    words = command_line(CleanOptions("corpus", classify=given, apply="f.py:keep"))
    here = os.getcwd()
    assert words[2::2] == [
        f"a={here}/m.bin:sea",
        f"b={here}/m.bin",
        "c=hf://owner/name:x",
        f"{here}/f.py:keep",
    ]
    assert command_line(CleanOptions("corpus", apply=len)) is None


COMMIT = "a" * 40
REPOSITORIES = {
    "like/dclm": {"README.md": b"", "long_name_train.bin": SOFTMAX},
    "like/glotlid": {"model.bin": SOFTMAX, "model_v1.bin": HIERARCHICAL, "old/v0.bin": HIERARCHICAL},
    "owner/several": {"a.bin": SOFTMAX, "b.ftz": SOFTMAX},
    "owner/bert": {"pytorch_model.bin": b"", "training_args.bin": b""},
}
CLIENT = """
import json, pickle, sys, tok
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.classifying import build
from helpers.lots import FakeLot

for name in sys.argv[1:]:
    try:
        step = pickle.loads(pickle.dumps(build(CleanOptions("corpus", classify=f"q={name}"), Reporter())))
        print(json.dumps(step.run(FakeLot([""])).fields["q"][0]))
    except tok.TokError as error:
        print(json.dumps(str(error)))
"""


class Hub(Handler):
    def do_GET(self):
        found = re.match(r"(?:/api/models)?/(\w+/\w+)/(tree|resolve)/(\w+)/?([^?]*)", self.path)
        repository, kind, _, file = found.groups() if found else [""] * 4
        files = REPOSITORIES.get(repository)
        if files is None:
            return self.answer(
                401, {"X-Error-Code": "GatedRepo" if "gated" in repository else "RepoNotFound"}
            )
        if kind == "tree":
            listed = [{"type": "file", "path": path, "size": 1, "oid": COMMIT} for path in files]
            return self.answer(200, {}, json.dumps(listed).encode())
        if file not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})
        tag = hashlib.sha1(files[file]).hexdigest()
        return self.answer(200, {"X-Repo-Commit": COMMIT, "ETag": f'"{tag}"'}, files[file])

    do_HEAD = do_GET


def test_models_on_the_hub():
    """The hub's client reads its address at import, so it runs in a process of its own."""
    expected = {  # for an empty text, the two models give different labels
        "like/dclm": "^sea$",
        "like/glotlid@main": "^sea$",
        "hf://like/glotlid/model_v1.bin": "^farm$",
        "hf://like/glotlid@main/old/v0.bin:sea": r"^0\.1252",
        "hf://like/glotlid/v9.bin": "gave no v9.bin of like/glotlid",
        "owner/several": "several models: a.bin, b.ftz\nName one, as in hf://owner/several/a.bin",
        "owner/bert": "has no fastText model",
        "owner/gated": "is a gated model",
        "owner/other": "is no path here, and the model hub did not give it",
    }
    with serving(Hub) as server:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": server.url, "HF_HOME": os.path.abspath("hub"), "DO_NOT_TRACK": "true"}
        environment |= {"NO_PROXY": "127.0.0.1", "PYTHONPATH": str(ROOT / "tests")}
        printed = subprocess.check_output([sys.executable, "-c", CLIENT, *expected], env=environment)
    for pattern, line in zip(expected.values(), printed.splitlines(), strict=True):
        assert re.search(pattern, str(json.loads(line))), line
