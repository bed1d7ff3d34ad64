"""Knowing which documents a vocabulary was learned from, so that a comparison can leave them out.

`tok vocab` notes a hash of each document of its sample. So they are known again by their text, in any file or pipe.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from tok.corpus.compositions import composition_of
from tok.corpus.options import Reading
from tok.corpus.sources.source import Source
from tok.stages.driver.origin import recipe_of_vocab
from tok.stages.vocab.sampled import Sampled, read_sampled
from tok.storage.folders.manifest import is_tok_folder
from tok.storage.places import as_place
from tok.vocab.vocabulary import Vocab, definition_of

FEWEST_LOOKED_UP = 10  # documents, for finding none of them in a sample to mean anything
NOT_FROM_ITS_FOLDER = "only the folder that `tok vocab` wrote, or `out=`, notes a sample"


@dataclass(frozen=True)
class KnownSample:
    """What is known of the documents that one vocabulary was learned from. Of a published one, nothing is."""

    sampled: Sampled | None = None
    recipe: dict[str, Any] | None = None
    doubt: str = ""  # why its sample is not known, though tok learned it

    def seed(self) -> int | None:
        """Return the seed that chose its sample, if one did."""
        return self.recipe["seed"] if self.recipe and self.recipe["fraction"] < 1 else None

    def standing(
        self, found: int, looked_up: int, measured: int, sources: Sequence[Source], reading: Reading
    ) -> tuple[bool | None, str]:
        """Return whether the measured documents are in its sample, or None if that cannot be told, and the reason.

        Of those documents, `looked_up` could be looked for in the sample, and `found` were there.
        """
        if found:
            return (
                True,
                "its sample was all of them" if found == measured else "too few lie outside the samples",
            )
        has_same_files = self._has_read(sources)
        if self.doubt:
            return (True if has_same_files else None), self.doubt
        if self.recipe and has_same_files and not _divides_alike(self.recipe["reading"], reading):
            return True, "it read these files with other options"
        if self.sampled and looked_up < min(measured, FEWEST_LOOKED_UP):
            return (
                None,
                "only a part of its large sample is noted, and these documents are too few to test by that",
            )
        return False, ""

    def _has_read(self, sources: Sequence[Source]) -> bool:
        """Return whether one of the sources has the name and the size of a file that it was learned from."""
        inputs = self.recipe["inputs"] if self.recipe else ()
        files = {(posixpath.basename(name), size) for name, size in inputs if size is not None}
        return any((posixpath.basename(source.name), source.size) in files for source in sources)


def _divides_alike(recorded: Reading | dict[str, Any], reading: Reading) -> bool:
    """Return whether both make the same documents. A field that is composed for --by or --where changes none."""
    learned = msgspec.convert(recorded, Reading) if isinstance(recorded, dict) else recorded
    tested = {composition_of(name, reading.compose) for name in reading.kept_or_tested}
    only_tested = tested - {composition_of(name, reading.compose) for name in reading.names}
    composes_alike = set(learned.compose) - only_tested == set(reading.compose) - only_tested
    return composes_alike and (learned.docs, learned.format) == (reading.docs, reading.format)


def known_sample(vocab: Vocab) -> KnownSample:
    place = definition_of(vocab).origin
    folder = Path(place).parent if Path(place).is_file() else as_place(place)
    recipe = recipe_of_vocab(folder, vocab.checksum) if place else None
    if recipe is None:
        is_published = definition_of(vocab).hub_model or (place and not is_tok_folder(folder))
        return KnownSample(doubt="" if is_published else NOT_FROM_ITS_FOLDER)
    sampled = read_sampled(folder, vocab.checksum)
    return KnownSample(sampled, recipe, "" if sampled else "its folder does not note its sample")


def unused_seed(seed: int, samples: Sequence[KnownSample]) -> int:
    """Return the first seed from this one on that no sample used.

    Samples of one seed lie inside each other, so with a vocabulary's own seed nothing might be left.
    """
    taken = {sample.seed() for sample in samples}
    while seed in taken:
        seed += 1
    return seed
