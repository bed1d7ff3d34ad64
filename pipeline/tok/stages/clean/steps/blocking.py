"""The step of --block-urls: lists of domains go in, and the records that come from those domains are dropped.

Only a sorted array of the entries' 64-bit hashes is kept. A URL is looked up under each entry that could block it: its
host, each domain above that, and its page and folders if any list names pages.
"""

import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tok._native import Texts
from tok.base.arrays import Array
from tok.base.errors import require
from tok.base.hashing import checksum, key_of
from tok.base.progress import Reporter
from tok.base.sizes import counted, some_of
from tok.corpus.records import Fault
from tok.corpus.sources.discovery import Paths, Search, find_sources
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.addresses.lists import read_entries
from tok.stages.clean.steps.addresses.urls import WebAddress, web_address
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Effect, Lot

REVISION = 1  # raise it when the same entries block other URLs
URL_FIELDS = ("url", "metadata.url", "meta.url")  # a record's URL is in the first that it has
ADVICE = "If it is in another field, such as link, pass --compose 'url={link}'."


@dataclass(frozen=True, eq=False)
class UrlFilter(CleaningStep):
    names: tuple[str, ...]  # of the lists
    hashes: Array  # of their entries, sorted
    deepest: int | None  # the most slashes in an entry that names a page; None if none does
    files: tuple[str, ...] = ()
    held_bytes: int = 0

    def recipe(self) -> dict[str, Any]:
        return {"block_urls": list(self.names)}

    def contents(self) -> dict[str, str]:
        return {"block_urls": checksum(self.hashes)}

    def revision(self) -> object:
        return REVISION

    def run(self, lot: Lot) -> Effect:
        candidates, owners, faults = [], [], []
        for place, url in enumerate(_urls_of(lot)):
            if address := isinstance(url, str) and web_address(url):
                entries = self._entries_that_block(address)
                candidates += entries
                owners += [place] * len(entries)
            else:
                lack = "it has no url" if url in (None, "") else "its url names no host"
                faults.append(Fault(place, f"{lack}, which --block-urls needs", ADVICE))
        hashes = _hashes_of(candidates)
        is_listed = self.hashes.take(np.searchsorted(self.hashes, hashes), mode="clip") == hashes
        # Where several entries block a record, the last is the widest.
        blocked = {owners[hit]: candidates[hit] for hit in np.flatnonzero(is_listed).tolist()}
        dropped = Dropped(np.array(list(blocked), np.int64), list(blocked.values()))
        return Effect({"blocked": dropped} if blocked else {}, faults=faults)

    def _entries_that_block(self, address: WebAddress) -> list[str]:
        labels = address.host.split(".")
        domains = [".".join(labels[first:]) for first in range(len(labels))]
        if self.deepest is None:
            return domains
        folders = address.path.split("/", self.deepest + 1)[: self.deepest + 1]
        pages = ["/".join(folders[:count]) for count in range(len(folders), 0, -1)]
        if address.query:
            pages.insert(0, address.path + address.query)
        return [domain + page for page in pages for domain in domains]


def build(options: CleanOptions, reporter: Reporter) -> UrlFilter:
    given = options.block_urls
    sources = find_sources(Paths([given] if isinstance(given, str | os.PathLike) else given), Search())
    require(sources, "--block-urls found no list", "Give a file with a domain on each line.")
    has_sizes = all(source.size is not None and not source.is_compressed for source in sources)
    total = sum(source.size or 0 for source in sources) if has_sizes else None
    advance = reporter.step("reading the lists", total)
    stored, depths, top_level = bytearray(), Counter[int](), list[str]()
    for source in sources:
        for entries in read_entries(source, advance):
            stored += _hashes_of(entries).data
            depths.update(entry.count("/") for entry in entries if "/" in entry or "?" in entry)
            top_level += [entry for entry in entries if "." not in entry]
    hashes = np.frombuffer(stored, np.uint64)
    reporter.note(_summary(len(hashes), depths.total(), top_level))
    hashes.sort()  # in place, where np.unique would make copies
    hashes = hashes[np.append(True, hashes[1:] != hashes[:-1])]
    names = tuple(sorted({os.path.basename(source.shown) for source in sources}))
    files = tuple(source.path for source in sources if source.identity)
    return UrlFilter(names, hashes, max(depths, default=None), files, hashes.nbytes)


def _summary(entries: int, pages: int, top_level: list[str]) -> str:
    summary = f"Blocking {counted(entries - pages, 'domain')}"
    if pages:
        summary += f", and {counted(pages, 'page')} with all below"
    if top_level:
        summary += f". These top-level domains go whole: {some_of(top_level, 10)}"
    return f"{summary}."


def _hashes_of(entries: list[str]) -> Array:
    return Texts.from_strings(entries).hashes(key_of("blocked entries"))


def _urls_of(lot: Lot) -> list[Any]:
    first, *others = URL_FIELDS
    urls = lot.values(first)
    for field in others:
        if None in urls:
            urls = [other if url is None else url for url, other in zip(urls, lot.values(field), strict=True)]
    return urls
