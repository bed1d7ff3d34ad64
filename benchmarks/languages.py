"""Build 1 GB of many languages in which no paragraph repeats, from the translations in Debian's packages.

    python -m benchmarks.languages DIR

Writes DIR/languages-large.jsonl, with a "text" field. A document is one file of a package: a page of a manual, a
man page, or one program's messages in one language. Needs apt-get and dpkg-deb; run `apt-get update` first.
"""

import gzip
import html
import io
import json
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.corpora import download, write

NAME = "languages-large"
SIZE_BYTES = 1e9
SHORTEST_PARAGRAPH_BYTES = 16  # shorter ones are labels and names, which would make it a word list

SECTIONS = "localization|gnome|kde|xfce"
LITTLE_TEXT = (
    "wallpaper|background|theme|icon|sound|cursor|artwork|breeze|oxygen|marble|kstars|klettres|minuet|"
    "bibledit|tegaki|devel-docs|locales-all"
)
MANUALS = (
    "libreoffice-help-.*|manpages-.*|debian-reference-.*|debian-faq-.*|maint-guide-.*|debian-handbook|"
    "developers-reference-.*|installation-guide-amd64|gnome-user-docs|mate-user-guide|gimp-help-(el|ja|ru|uk)"
)
MESSAGES = (
    ".*-(l10n|i18n|locales)|(libreoffice|firefox-esr|thunderbird)-l10n-.*|mediawiki|phpmyadmin|calibre|gramps|"
    "orca|openlp|wesnoth-1.16-(core|did|dm|dw|ei|httt|l|low|nr|sof|sota|sotbe|thot|trow|tsg|ttb|utbs)|"
    "(abiword|amule|aptitude|atril|binutils|caja|engrampa|eom|filezilla|gnucash|grub|hexchat|libgtk-3|libgtk-4|"
    "libsane|lyx|marco|mate-.*|mercurial|pluma|poedit|sssd|zypper)-common|(ardour|audacity|digikam|freeciv|"
    "gcompris-qt|gimp|kdenlive|libkf5.*|mc|pidgin|plasma-desktop|plasma-workspace|rkward)-data|"
    "coreutils|darktable|dpkg|git|inkscape|python3-django|tryton-modules-.*|postgresql-15|postgresql-client-15"
)
PACKAGES = [  # in the language of apt-patterns(7)
    f'?section("^({SECTIONS})$") !?name("{LITTLE_TEXT}")',
    f'?name("^({MANUALS}|{MESSAGES})$") !?virtual',
]

PARAGRAPH = re.compile(r"<(p|para)\b[^>]*>(.*?)</\1>", re.DOTALL)
TAG = re.compile(r"<[^>]*>")
ROFF_BREAK = re.compile(r"^[.'](?![BIR]{1,2} ).*$", re.MULTILINE)
ROFF_MARK = re.compile(r"^\.[BIR]{1,2} |\\f(\[\w*\]|\(..|.)|\\\*?\(..|\\\[\w+\]|\\[&,/|^%:]?", re.MULTILINE)
ASSIGNED = re.compile(r"^[ \t]*[\w.-]+ *= *(.+)$", re.MULTILINE)


def gettext_messages(data: bytes) -> list[str]:
    """Return the translations in a compiled gettext catalogue, which lie in a row after its header."""
    magic, _, count, _, table = struct.unpack_from("<5I", data)
    if magic != 0x950412DE or count < 2:
        return []
    _, start = struct.unpack_from("<2I", data, table + 8)
    size, last = struct.unpack_from("<2I", data, table + 8 * (count - 1))
    return data[start : last + size].decode().split("\0")


def chromium_messages(data: bytes) -> list[str]:
    """Return the strings in one of Chromium's packs of resources, less those that are compressed."""
    (count,) = struct.unpack_from("<H", data, 8)
    starts = [start for _, start in struct.iter_unpack("<HI", data[12 : 12 + 6 * (count + 1)])]
    texts = (data[starts[index] : starts[index + 1]].decode(errors="replace") for index in range(count))
    return [text for text in texts if "\ufffd" not in text]


def mozilla_messages(data: bytes) -> list[str]:
    return ASSIGNED.findall(data.decode())


def mediawiki_messages(data: bytes) -> list[str]:
    return [text for text in json.loads(data).values() if isinstance(text, str)]


def page_paragraphs(data: bytes) -> list[str]:
    """Return the paragraphs of a page of HTML, Mallard or DocBook."""
    marked = (text for _, text in PARAGRAPH.findall(data.decode()))
    return [" ".join(html.unescape(TAG.sub("", text)).split()) for text in marked]


def man_paragraphs(data: bytes) -> list[str]:
    marked = ROFF_BREAK.split(gzip.decompress(data).decode())
    return [" ".join(ROFF_MARK.sub("", text).split()) for text in marked]


READERS: dict[str, Callable[[bytes], list[str]]] = {  # by the end of a file's path
    r"\.mo": gettext_messages,
    r"/chromium/locales/[a-zA-Z0-9-]+\.pak": chromium_messages,
    r"\.xpi/.*\.(ftl|properties)": mozilla_messages,
    r"/mediawiki/.*/i18n/.*(?<!qqq)\.json": mediawiki_messages,
    r"\.(html|page|docbook)|/help/.*\.xml": page_paragraphs,
    r"/man/[^/]+/man\d/.*\.gz": man_paragraphs,
}


def files_in(package: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the bytes of each file in a package, and in the archives of translations that it holds."""
    with (
        subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as unpacking,
        tarfile.open(fileobj=unpacking.stdout, mode="r|", bufsize=1 << 16) as archive,
    ):
        for member in filter(tarfile.TarInfo.isfile, archive):
            data = archive.extractfile(member).read()
            if member.name.endswith((".xpi", "/locales.zip")):
                inner = zipfile.ZipFile(io.BytesIO(data))
                yield from ((f"{member.name}/{name}", inner.read(name)) for name in inner.namelist())
            else:
                yield member.name, data


def documents_in(package: Path) -> list[str]:
    """Return each file's paragraphs, with a NUL between them. A file that is not in UTF-8 is left out."""
    readers = [(re.compile(f"({ending})$"), read) for ending, read in READERS.items()]
    documents = []
    for path, data in files_in(package):
        read = next((read for ending, read in readers if ending.search(path)), None)
        try:
            paragraphs = read(data) if read else []
        except UnicodeDecodeError:
            continue
        if kept := [text for text in paragraphs if len(text.encode()) >= SHORTEST_PARAGRAPH_BYTES]:
            documents.append("\0".join(kept))
    return documents


def without_repeats(documents: Iterable[str]) -> Iterator[str]:
    """Yield the documents with only the paragraphs that are new, one to a line, until there is enough."""
    seen: set[int] = set()
    size_bytes = 0
    for document in documents:
        new = [text for text in dict.fromkeys(document.split("\0")) if hash(text) not in seen]
        seen.update(map(hash, new))
        if new:
            yield (text := "\n".join(new))
            size_bytes += len(text.encode())
        if size_bytes >= SIZE_BYTES:
            return


def save(packages: Iterable[Path], out: Path) -> None:
    unfinished = out / f"{NAME}.unfinished"
    with ProcessPoolExecutor() as pool:
        documents = (document for found in pool.map(documents_in, sorted(packages)) for document in found)
        write(unfinished, ({"text": text} for text in without_repeats(documents)))
        pool.shutdown(cancel_futures=True)
    unfinished.rename(out / f"{NAME}.jsonl")


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        download(PACKAGES, Path(scratch))
        save(Path(scratch).glob("*.deb"), out)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
