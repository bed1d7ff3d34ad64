"""Reading a cleaned corpus as it was compared: its manifest goes in, and the keywords that name its texts come out.

Its records are stored whole, so of all the reading options only those that choose or make a field still apply.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from tok.base.progress import Reporter
from tok.corpus.options import CorpusOptions, Reading
from tok.corpus.selection.splits import Corpus, open_corpus
from tok.corpus.sources.cleaned import CorpusManifest
from tok.stages.clean.first_look import find_subject
from tok.stages.clean.subjects import ComparedText, FieldsText
from tok.storage.places import Place

FIELD_KEYWORDS = ("field", "compose", "words")


def fields_of(manifest: CorpusManifest) -> dict[str, Any]:
    """Return the keywords with which a later stage reads the texts that were cleaned."""
    reading = msgspec.convert(manifest.recipe["reading"], Reading)
    names = reading.fields or ((manifest.found_field,) if manifest.found_field else ())
    if reading.compose and not manifest.recipe.get("conversations"):
        names = reading.names  # which --where may have helped to choose
    keywords = {"field": list(names), "compose": list(map(str, reading.compose)), "words": reading.words}
    return {keyword: value for keyword, value in keywords.items() if value}


def reopen(folder: Place, manifest: CorpusManifest, where: Sequence[str] = ()) -> tuple[ComparedText, Corpus]:
    """Return how the folder's records are compared, and all its files as one split, in the manifest's order."""
    quiet = Reporter()
    corpus = open_corpus(
        folder, CorpusOptions(**fields_of(manifest), where=where), None, quiet, split_by_name=False
    )
    return find_subject(corpus, quiet) if manifest.recipe.get("conversations") else (FieldsText(), corpus)
