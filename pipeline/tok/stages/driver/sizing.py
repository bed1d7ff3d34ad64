"""Settling how much input goes into each job, and so into each shard or file, where the user has not said."""

from collections.abc import Mapping
from typing import Any

from tok.corpus.reading.jobs import usual_job_bytes
from tok.corpus.selection.splits import Corpus
from tok.corpus.sources.cleaned import CorpusManifest
from tok.stages.driver.origin import manifest_of
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import ShardsManifest

RECIPE_KEYS = {ShardsManifest: "shard_bytes", CorpusManifest: "file_bytes"}


def job_bytes(
    given: int | str | None,
    corpus: Corpus,
    folder: Folder,
    kind: type[ShardsManifest] | type[CorpusManifest],
    force: bool,
    holds_gil: bool = False,
) -> int:
    """Return the size that was given, or else one that suits the corpus.

    Without --force a folder keeps its own, so that a corpus may grow and only its new files are read.
    """
    if given is not None:
        return int(given)
    old = None if force else manifest_of(folder.path, kind)
    recipe: Mapping[str, Any] = old.recipe if old else {}
    return int(recipe.get(RECIPE_KEYS[kind]) or usual_job_bytes(corpus.sources, corpus.reading, holds_gil))
