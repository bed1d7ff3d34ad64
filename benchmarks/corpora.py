"""Build the benchmark corpora from real text in Debian's packages.

    python -m benchmarks.corpora DIR

Writes, as JSON Lines with a "text" field unless noted:

    DIR/english.jsonl        a dictionary, two technical manuals and a bible, in that order
    DIR/multilingual.jsonl   one handbook's translations (Latin, Cyrillic, Arabic, CJK scripts)
    DIR/parallel.jsonl       English-Spanish verse pairs, fields "en" and "es" (public domain)

The files are sorted by source on purpose: real corpora are, and a head slice then misleads.
Needs apt-get and dpkg-deb; run `apt-get update` first. Standard library only.
"""

import gzip
import json
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from pathlib import Path

PACKAGES = [
    "dict-gcide",
    "linux-doc-6.1",
    "python3.11-doc",
    "debian-handbook",
    "sword-text-kjv",
    "sword-text-sparv",
]
BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def download(packages: list[str], into: Path) -> None:
    subprocess.run(["apt-get", "download", "-qq", *packages], cwd=into, check=True, stderr=subprocess.DEVNULL)


def unpack(packages: list[str], into: Path) -> Path:
    download(packages, into)
    for deb in into.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", deb, into / "root"], check=True)
    return into / "root/usr"


def dictionary(stem: Path) -> Iterator[str]:
    """The entries of a dictd database, in file order."""

    def number(digits: str) -> int:
        return sum(BASE64.index(d) << 6 * i for i, d in enumerate(reversed(digits)))

    body = gzip.decompress(stem.with_suffix(".dict.dz").read_bytes())
    rows = (line.split("\t") for line in stem.with_suffix(".index").read_text("latin-1").split("\n"))
    for start, size in sorted({(number(r[1]), number(r[2])) for r in rows if len(r) >= 3}):
        yield " ".join(body[start : start + size].decode("latin-1").split())


def verses(module: Path) -> Iterator[str]:
    """Every slot of a SWORD zText module, empty ones included, so that two modules align."""
    for part in ("ot", "nt"):
        packed = (module / f"{part}.bzz").read_bytes()
        blocks = [
            zlib.decompress(packed[start : start + size])
            for start, size, _ in struct.iter_unpack("<III", (module / f"{part}.bzs").read_bytes())
        ]
        for block, start, size in struct.iter_unpack("<IIH", (module / f"{part}.bzv").read_bytes()):
            marked = blocks[block][start : start + size].decode() if size else ""
            marked = re.sub(r"<(note|title)\b.*?</\1>", "", marked)
            yield " ".join(re.sub(r"<[^>]*>|¶|\\\+?[a-z]+\*?", "", marked).split())


class PageText(HTMLParser):
    """The visible text of a page, a paragraph to a line."""

    def __init__(self, page: Path) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.feed(page.read_text())

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("p", "div", "li", "pre", "h1", "h2", "h3", "td"):
            self.pieces.append("\0")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)

    def paragraphs(self) -> list[str]:
        return [" ".join(p.split()) for p in "".join(self.pieces).split("\0") if p.strip()]


def handbook(root: Path) -> Iterator[dict[str, str]]:
    """Each page in each language, less the paragraphs that were left untranslated."""
    for page in sorted(root.glob("*/*.html")):
        language = page.parent.name
        untranslated = (
            set() if language == "en-US" else set(PageText(root / "en-US" / page.name).paragraphs())
        )
        kept = [p for p in PageText(page).paragraphs() if p not in untranslated]
        if kept:
            yield {"text": "\n".join(kept), "lang": language}


def write(path: Path, records: Iterable[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8") as out:
        count = sum(bool(out.write(json.dumps(r, ensure_ascii=False) + "\n")) for r in records)
    print(f"{path}: {count:,} records, {path.stat().st_size / 1e6:.1f} MB")


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        share = unpack(PACKAGES, Path(scratch)) / "share"
        bibles = share / "sword/modules/texts/ztext"
        pairs = [
            (en, es)
            for en, es in zip(verses(bibles / "engKJV2006eb"), verses(bibles / "spaRV1909eb"), strict=False)
            if en and es
        ]
        manuals = [
            page
            for name in ("linux-doc-6.1", "python3.11")
            for page in sorted((share / "doc" / name / "html/_sources").rglob("*.txt"))
            if "translations" not in page.parts
        ]
        english = [
            *dictionary(share / "dictd/gcide"),
            *(p.read_text() for p in manuals),
            *(en for en, _ in pairs),
        ]
        write(out / "english.jsonl", ({"text": t} for t in english if t.strip()))
        write(out / "multilingual.jsonl", handbook(share / "doc/debian-handbook/html"))
        write(out / "parallel.jsonl", ({"en": en, "es": es} for en, es in pairs))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
