"""The README's commands and the manual's Python, as written."""

import re
import shutil
import subprocess
import sys

from helpers.support import ROOT, SAMPLE, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_commands_and_then_the_python_run():
    shutil.copy(ROOT / "tok.toml", ".")
    shutil.copytree(SAMPLE, "sample_data")
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines()]
    commands = [
        line.replace("tok bench", "tok bench --seconds 1")
        for line in lines
        if re.search(r"(^|\| )tok ", line)
    ]
    assert len(commands) >= 4
    shell("\n".join(commands))
    code = [block for page in PAGES for block in blocks(page, "python")]
    assert len(code) >= 8
    subprocess.run([sys.executable, "-c", "\n".join(f"exec({block!r}, {{}})" for block in code)], check=True)


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"(?<!%)\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
