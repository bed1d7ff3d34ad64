"""The README and the manual, run as they are written.

A `console` block holds commands after `$ `, each with what it prints, where a line of `...` stands for any lines. An
`output` block holds what the `python` block before it prints. A `py` block is a fragment, and is not run.
"""

import contextlib
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tok
from helpers.support import ROOT, SAMPLE, shell

README, GUIDES = ROOT / "README.md", ROOT / "docs" / "guides"
LOOK_UP_PAGES = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, *sorted(GUIDES.glob("*.md")), *LOOK_UP_PAGES]
VARYING = (
    r"(?<= in )[\d.]+ m?s( \(.*?\))?",  # a stage's time and rate
    r"  +[\d,.]+  +[\d,.]+  .* m?s$",  # the figures in a row of `tok bench`
    r"  +[\d.]+ of \d+  .*",  # its busy cores, and what held them back
    r"(?<=loss )\d+\.\d+",
)


@pytest.fixture(autouse=True)
def _sample_data(_own_folder):
    shutil.copy(ROOT / "tok.toml", ".")
    shutil.copytree(SAMPLE, "sample_data")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def steady_lines(text):
    """Return the lines that are not blank, without what differs from run to run."""
    lines = (re.sub("|".join(VARYING), "#", line) for line in text.splitlines())
    return [" ".join(line.split()) for line in lines if line.strip()]


def check_printed(shown, printed):
    pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(f"{line}\n") for line in steady_lines(shown))
    assert re.fullmatch(pattern, "".join(f"{line}\n" for line in steady_lines(printed))), printed


def follow(page, languages=("console", "sh", "python", "output")):
    """Run a page's blocks in order. Return the variables of its Python, and the losses that it printed."""
    variables, printed, losses = {}, "", []
    for language, text in blocks(page, *languages):
        if language == "console":
            for entry in re.split(r"^\$ ", text, flags=re.M)[1:]:
                command, _, shown = entry.partition("\n")
                check_printed(shown, shell(f"exec 2>&1; {command}").stdout)
        elif language == "sh":
            shell(text)
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as stdout:
                exec(text, variables)
            printed = stdout.getvalue()
            losses += map(float, re.findall(r"loss (\S+\d)", printed))
        else:
            check_printed(text, printed)
    return variables, losses


def test_the_readme_prints_what_it_shows_and_the_manuals_python_runs_on_the_result():
    follow(README, ["console"])
    follow(ROOT / "docs" / "account.md", ["console"])
    code = [text for page in (README, *LOOK_UP_PAGES) for _, text in blocks(page, "python")]
    assert len(code) >= 8
    subprocess.run([sys.executable, "-c", "\n".join(f"exec({text!r}, {{}})" for text in code)], check=True)


@pytest.mark.parametrize(("guide", "data"), [("encoder", "bert/packed"), ("decoder", "gpt/plan.toml")])
def test_a_guides_commands_print_what_it_shows(guide, data):
    follow(GUIDES / f"{guide}.md", ["console", "sh"])
    assert tok.Loader(data, 8).next_batch()["input_ids"].shape == (8, 64)


@pytest.mark.slow
def test_the_encoder_guide_trains():
    _, losses = follow(GUIDES / "encoder.md")
    assert losses[-1] < 0.8 * losses[0]


@pytest.mark.slow
def test_the_guide_to_fine_tuning_an_encoder_trains_each_kind():
    _, losses = follow(GUIDES / "fine-tune-encoder.md")
    assert [last < 0.8 * first for first, last in zip(losses[::2], losses[1::2], strict=True)] == [True] * 3


@pytest.mark.slow
def test_the_decoder_guide_resumes_as_if_it_had_never_stopped():
    import torch

    guide, losses = follow(GUIDES / "decoder.md")
    assert losses[-1] < 0.8 * losses[0]
    torch.manual_seed(0)
    model, optimizer, loader = guide["start"]()
    undisturbed = [guide["train_step"](model, optimizer, batch) for batch in loader]
    assert guide["losses"] + guide["later_losses"] == pytest.approx(undisturbed, rel=1e-4)


@pytest.mark.slow
def test_the_conversations_guide_trains_on_the_answers_alone():
    guide, losses = follow(GUIDES / "conversations.md")
    assert losses[-1] < 0.8 * losses[0]
    labels = guide["batch"]["labels"]
    *answers, rest = guide["vocab"].decode(labels[labels != -100].tolist()).split("<|im_end|>")
    conversations = Path("sample_data/chats/conversations.jsonl").read_text()
    assert answers and not rest
    assert all(f'"role": "assistant", "content": "{answer}"' in conversations for answer in answers)


@pytest.mark.slow
def test_the_guide_to_continued_pretraining_trains():
    _, losses = follow(GUIDES / "continued-pretraining.md")
    assert losses[-1] < 0.8 * losses[0]


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"(?<!%)\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors, (page.name, target)


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    linked = {index.parent / target for target in re.findall(r"\]\((.*?)\)", index.read_text())}
    assert set(PAGES) - linked == {README, index}
