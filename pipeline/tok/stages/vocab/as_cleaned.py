"""--as-cleaned: each input is a cleaned corpus, and its manifest says which of its fields hold the text.

Where all inputs agree, that comes to the same as naming those fields. Otherwise each is read in its own way, as an
input with a weight, and gives one text for each record.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tok._native import Texts
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.corpus.findings import Findings
from tok.corpus.options import CorpusOptions, Reading
from tok.corpus.records import Parsed
from tok.corpus.selection.splits import KEYWORDS, Corpus, open_corpus
from tok.corpus.sources.cleaned import CorpusManifest
from tok.corpus.sources.discovery import Paths
from tok.stages.clean.reopening import FIELD_KEYWORDS, fields_of, reopen
from tok.stages.clean.subjects import BETWEEN_PARTS, ComparedText
from tok.stages.vocab.options import MOST_UNEVEN, LearnOptions
from tok.stages.vocab.sampling.inputs import SampledInput
from tok.storage.folders.manifest import read_manifest
from tok.storage.places import as_place


@dataclass(frozen=True)
class OwnReading:
    """The way in which one input gives a text for each record."""

    reading: Reading
    subject: ComparedText

    def joined(self, parsed: Parsed) -> Parsed:
        """Return the records with their fields, or their messages, as the lines of one text."""
        subjects = self.subject.of(parsed)
        texts = subjects.texts
        if np.any(subjects.joints):
            texts = Texts.from_strings(text.replace(BETWEEN_PARTS, "\n") for text in texts.strings())
        return parsed._replace(indices=subjects.indices, texts=[texts])

    def applied_to(self, sampled: SampledInput) -> SampledInput:
        divider = replace(sampled.divider, corpus=replace(sampled.divider.corpus, reading=self.reading))
        counting = replace(sampled.counting, reading=self.reading, as_texts=self.joined)
        return replace(sampled, divider=divider, counting=counting)


class CleanedInputs(NamedTuple):
    options: LearnOptions  # with what the manifests have settled
    corpus: Corpus
    readings: list[OwnReading]  # by input; none if the corpus's own reading serves all


def open_cleaned(options: LearnOptions, reporter: Reporter) -> CleanedInputs:
    given = options.corpus if isinstance(options.corpus, list | tuple) else [options.corpus]
    folders = list(map(as_place, given))
    manifests = [read_manifest(folder, CorpusManifest)[0] for folder in folders]
    keywords: dict[str, Any] = options.keywords(LearnOptions) | {"corpus": Paths(given)}
    readings = []
    if not any(getattr(options, keyword) for keyword in FIELD_KEYWORDS):
        fields, *others = map(fields_of, manifests)
        has_conversations = any(manifest.recipe.get("conversations") for manifest in manifests)
        if not has_conversations and all(other == fields for other in others):
            keywords |= fields
        else:
            keywords["weights"] = options.weights or _sizes(manifests)
            for folder, manifest in zip(folders, manifests, strict=True):
                subject, own = reopen(folder, manifest, as_names(options.where))
                readings.append(OwnReading(own.reading, subject))
    options = LearnOptions(**keywords)
    corpus = open_corpus(options.corpus, options.only(CorpusOptions), None, Reporter(), split_by_name=False)
    corpus = replace(corpus, findings=Findings(reporter))
    return CleanedInputs(options, _with_listed_splits(corpus, manifests), readings)


def _sizes(manifests: list[CorpusManifest]) -> list[int]:
    """Return weights that give each input about the share that it has of all the text."""
    sizes = [one.kept_bytes or sum(file.size for file in one.all_files()) for one in manifests]
    return [max(size, 2 * sum(sizes) // MOST_UNEVEN + 1) for size in sizes]


def _with_listed_splits(corpus: Corpus, manifests: list[CorpusManifest]) -> Corpus:
    """Return the corpus with each file in the split that its manifest gives, whatever its folder is called."""
    splits = {name: [] if name == "train" else list(corpus.splits.get(name, ())) for name in KEYWORDS}
    for sources, manifest in zip(corpus.by_input, manifests, strict=True):
        for source, entry in zip(sources, manifest.files, strict=True):
            splits[entry.split].append(source)
    return replace(corpus, splits={name: sources for name, sources in splits.items() if sources})
