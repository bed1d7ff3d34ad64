"""What there is to measure: the user's folders, and a sample of their corpus."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tok.base.errors import TokError
from tok.base.options import flags_for
from tok.base.progress import Reporter
from tok.base.sizes import format_size
from tok.corpus.formats.interface import Extent, named_format
from tok.corpus.formats.registry import reader_of
from tok.corpus.options import CorpusOptions
from tok.corpus.records import Budget
from tok.corpus.selection.slices import ENDLESS
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.discovery import Paths
from tok.lineage.note import lineage_of, noted_place
from tok.reports.inspection.folders import folders_in
from tok.reports.options import CatOptions
from tok.reports.streams.cat import cat
from tok.stages.driver.origin import corpus_of
from tok.storage.folders.manifest import peek
from tok.storage.places import Place
from tok.tokens.shards.reader import open_shards

ENOUGH_SHARE = 0.25  # of the wanted sample; a smaller corpus is repeated
MOST_FILES = 500


@dataclass(frozen=True)
class Subject:
    """The user's finished folders, one of each kind."""

    vocab: Place | None
    shards: Place | None
    packed: Place | None

    @property
    def folders(self) -> list[Place]:
        return [folder for folder in (self.shards, self.vocab, self.packed) if folder]


def find_subject(path: Place) -> Subject:
    found: dict[str, Place] = {}
    for folder in folders_in(path):
        if committed := peek(folder):
            found.setdefault(committed.kind.replace("vocabs", "vocab"), folder.absolute())
    if not found:
        raise TokError(
            f"{path} holds nothing that is finished", "Run `tok vocab` and `tok shard` to their end first."
        )
    if "packed" in found and "shards" not in found:
        noted = [noted_place(found["packed"], one.path) for one in lineage_of(found["packed"]).parents]
        if noted and noted[0] and peek(noted[0]):
            found["shards"] = noted[0]
    return Subject(found.get("vocab"), found.get("shards"), found.get("packed"))


@dataclass(frozen=True)
class CorpusSample:
    """The files that the stages are measured on."""

    files: list[Path]
    options: dict[str, Any]  # to read them with
    size: int
    corpus_share: float | None  # how much of the whole corpus this is, if that is known
    copies: int = 1

    def open(self) -> Corpus:
        return open_corpus(Paths(self.files), CorpusOptions(**self.options), "all", Reporter())

    def arguments(self) -> list[str]:
        """Return the words with which a command reads the sample."""
        checked = CorpusOptions(**self.options).keywords(CorpusOptions)
        return [*map(str, self.files), "--split", "all", *flags_for(CorpusOptions, checked)]


def take_sample(subject: Subject, wanted_bytes: int, scratch: Path, notes: list[str]) -> CorpusSample | None:
    """Return the corpus's own first files if they come to a fair size, and otherwise a copy of its start."""
    if subject.shards and "chat" in open_shards(subject.shards).manifest.recipe:
        notes.append("The corpus is of conversations, so reading, learning and sharding are not measured.")
        return None
    origin = corpus_of(subject.shards or subject.vocab)
    if origin is None:
        notes.append("The corpus was a pipe or is gone, so reading, learning and sharding are not measured.")
        return None
    inputs, options = origin
    corpus = open_corpus(inputs, CorpusOptions(**options), "all", Reporter())
    total = sum(file.size or 0 for file in corpus.files)
    files, size = [], 0
    for source in corpus.sources[:MOST_FILES]:
        is_plain_file = not (source.partners or source.is_remote or source.member)
        if not is_plain_file or size + (source.size or 0) > 2 * wanted_bytes:
            break
        files.append(Path(source.path))
        size += source.size or 0
    if size >= wanted_bytes * ENOUGH_SHARE:
        own = {name: value for name, value in options.items() if not isinstance(value, Paths)}
        return CorpusSample(files, own, size, size / total)

    data, whole = bytearray(), True
    with closing(cat(CatOptions(inputs, split="all", progress=lambda event: None, **options))) as blocks:
        for block in blocks:
            data += memoryview(block)  # type: ignore[arg-type]
            if len(data) >= wanted_bytes:
                whole = False
                break
    copies = max(1, wanted_bytes // len(data)) if len(data) < wanted_bytes * ENOUGH_SHARE else 1
    with (path := scratch / "sample.jsonl").open("wb") as file:
        for _ in range(copies):
            file.write(data)
    if copies > 1:
        notes.append(
            f"The corpus is tiny ({format_size(len(data))}), so it was repeated {copies:,} times; that flatters caches."
        )
    if not whole:
        notes.append(f"The sample is the corpus's first {format_size(len(data))}, as JSON Lines.")
    if reader_of(corpus.sources[0], corpus.reading).is_slow:
        notes.append("The sample holds the pages' text, so extracting that is not measured.")
    share = copies if whole else _share_of(corpus, data, total)
    reading = {"field": list(corpus.reading.names), "words": corpus.reading.words}
    return CorpusSample([path], reading, len(data) * copies, share, copies)


def _share_of(corpus: Corpus, lines: bytearray, total: int) -> float | None:
    """Estimate what share of `total` stored bytes these first records take, if the first file is typical."""
    first, wanted = corpus.sources[0], lines.count(b"\n")
    format = named_format(first, corpus.reading)
    if first.partners or format == "arrow":
        return None if any(file.is_compressed for file in first.files) else len(lines) / total
    reader = reader_of(first, corpus.reading)
    if reader.count:
        records, stored = reader.count(Extent(first, 0), corpus.reading), first.size or 0
    else:
        with first.open_raw() as raw:
            records, stored = 0, first.size or 0
            piped = msgspec.structs.replace(
                first, size=None, stream=raw
            )  # so that `raw` tells how far it read
            for chunk in reader.chunks(Extent(piped, 0), Budget(ENDLESS), corpus.reading.for_readers()):
                loaded = chunk.load()
                count = len(loaded.lines)
                # Most of a crawl's records hold no document.
                records += len(loaded.parse(np.arange(count)).indices) if reader.is_slow else count
                if records >= wanted:
                    stored = raw.tell()
                    break
    return min(1.0, stored * wanted / records / total) if records else None
