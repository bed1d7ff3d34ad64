"""Keeping out of a comparison the documents that any of its vocabularies was learned from.

All are measured on the same documents, so one vocabulary's sample is left out for all. Files are known again by
their names and sizes.
"""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tok.base.arrays import Int64s
from tok.corpus.options import Reading
from tok.corpus.selection.slices import RecordChoice
from tok.corpus.sources.source import Source
from tok.stages.driver.origin import recipe_of_vocab
from tok.stages.vocab.sampled import file_key, key_of_source, numbering_of, read_sampled
from tok.storage.places import as_place
from tok.vocab.vocabulary import Vocab, definition_of


@dataclass(frozen=True)
class SampledPart:
    """The part of a vocabulary's sample that lies in one file."""

    choice: RecordChoice
    first_record: int  # the number that the file's first record has in that choice


@dataclass(frozen=True)
class Overlap:
    """What one vocabulary's sample has in common with a corpus."""

    avoidable: dict[str, list[SampledPart]]  # by the key of a file
    in_sample: bool | None = False  # whether sampled documents remain even so; None if that cannot be told
    reason: str = ""


NO_OVERLAP = Overlap({})


def overlap_of(vocab: Vocab, sources: Sequence[Source], reading: Reading) -> Overlap:
    """Return what the vocabulary's sample has in common with these sources, by the notes in its folder."""
    place = definition_of(vocab).origin
    folder = Path(place).parent if Path(place).is_file() else as_place(place)
    recipe = recipe_of_vocab(folder, vocab.checksum) if place else None
    if recipe is None:
        return NO_OVERLAP if vocab.report is None else Overlap({}, None, "it was not written with `out`")
    sizes = [size for _, size in recipe["inputs"]] + [source.size for source in sources]
    if None in sizes:
        return Overlap({}, None, "a pipe or a list of texts cannot be known again")

    keys = {key_of_source(source) for source in sources}
    sampled = read_sampled(folder, vocab.checksum)
    if sampled is None or sampled.numbering != numbering_of(reading):
        if keys.isdisjoint(file_key(name, size) for name, size in recipe["inputs"]):
            return NO_OVERLAP
        reason = (
            "it read these files with other options" if sampled else "its folder does not note its sample"
        )
        return Overlap({}, True, reason)

    avoidable, taken_whole = collections.defaultdict(list), set()
    for file in sampled.files:
        if file.key in keys:
            choice = sampled.choices[file.split]
            avoidable[file.key].append(SampledPart(choice, file.first_record))
            if choice.is_everything:
                taken_whole.add(file.key)
    if taken_whole == keys:
        return Overlap({}, True, "its sample was all of them")
    return Overlap(dict(avoidable))


def unseen(indices: Int64s, count: int, first: int, source: Source, overlaps: Sequence[Overlap]) -> Int64s:
    """Return those of `indices` that are in no sample. They index `count` records, from number `first` of the
    source.
    """
    seen = np.zeros(count, bool)
    for overlap in overlaps:
        for part in overlap.avoidable.get(key_of_source(source), ()):
            seen[part.choice.among(part.first_record + first, count)] = True
    return indices[~seen[indices]]


def unused_seed(seed: int, overlaps: Sequence[Overlap]) -> int:
    """Return the first seed from this one on that no sample used.

    Samples of one seed lie inside each other, so with a vocabulary's own seed nothing might be left.
    """
    taken = set()
    for overlap in overlaps:
        for parts in overlap.avoidable.values():
            taken |= {part.choice.seed for part in parts if part.choice.fraction < 1}
    while seed in taken:
        seed += 1
    return seed
