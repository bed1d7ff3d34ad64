"""Build the corpora of 80 MB or more in which no document repeats, from Debian's packages.

    python -m benchmarks.large_corpora DIR

Needs what benchmarks.corpora wrote in DIR. Writes JSON Lines with a "text" field:

    DIR/prose.jsonl       english.jsonl and a second dictionary
    DIR/languages.jsonl   multilingual.jsonl and an office suite's help in 28 languages, each paragraph once
    DIR/code.jsonl        files of C, Go, Rust and Python
    DIR/code-large.jsonl  1 GB of the same sources, nearly all of it C
"""

import html
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.corpora import dictionary, unpack, write

NAMES = ("prose", "languages", "code", "code-large")
LANGUAGES = "ca cs da de el es et eu fi fr gl hi hu id it ja km ko nl pl pt-br ru sl sv tr vi zh-cn zh-tw"
CODE = ["linux-source-6.1", "golang-1.19-src", "rust-src", "libpython3.11-testsuite", "libpython3.11-stdlib"]
PARAGRAPH = re.compile(r"<(p|h[1-6])\b[^>]*>(.*?)</\1>", re.DOTALL)
LARGEST_FILE_BYTES = 1 << 20  # larger ones are generated tables


def texts_in(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for line in file:
            yield json.loads(line)["text"]


def once(texts: Iterable[str], seen: set[int]) -> Iterator[str]:
    for text in texts:
        if text.strip() and hash(text) not in seen:
            seen.add(hash(text))
            yield text


def help_pages(root: Path) -> Iterator[str]:
    seen: set[int] = set()
    for page in sorted(root.glob("*/text/**/*.html")):
        marked = (match[2] for match in PARAGRAPH.finditer(page.read_text()))
        paragraphs = (" ".join(html.unescape(re.sub(r"<[^>]*>", "", text)).split()) for text in marked)
        yield "\n".join(once(paragraphs, seen))


def sources(root: Path, pattern: str, step: int = 1) -> Iterator[str]:
    for path in sorted(root.rglob(pattern))[::step]:
        if path.is_file() and path.stat().st_size <= LARGEST_FILE_BYTES:
            yield path.read_text(errors="replace")


def up_to(size_bytes: float, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if size_bytes <= 0:
            return
        size_bytes -= len(text)
        yield text


def main(out: Path) -> None:
    def save(name: str, *parts: Iterable[str], limit: float = float("inf")) -> None:
        texts = up_to(limit, once(itertools.chain(*parts), set()))
        write(out / f"{name}.jsonl", ({"text": text} for text in texts))

    packages = ["dict-wn", *(f"libreoffice-help-{language}" for language in LANGUAGES.split()), *CODE]
    with tempfile.TemporaryDirectory() as scratch:
        usr = unpack(packages, Path(scratch))
        save("prose", texts_in(out / "english.jsonl"), dictionary(usr / "share/dictd/wn"))
        save("languages", texts_in(out / "multilingual.jsonl"), help_pages(usr / "share/libreoffice/help"))
        subprocess.run(["tar", "-xf", "linux-source-6.1.tar.xz"], cwd=usr / "src", check=True)
        kinds = ("*.py", "*.rs", "*.go", "*.[ch]")
        steps = (1, 2, 2, 30)  # a fair sample of each, and not its first folders
        save(
            "code", *(up_to(23e6, sources(usr, kind, step)) for kind, step in zip(kinds, steps, strict=True))
        )
        save("code-large", *(sources(usr, kind) for kind in kinds), limit=1e9)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
