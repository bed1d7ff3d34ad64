"""Planning `tok import`: claim a split's folder, refuse what would replace other data, and list the jobs."""

from tok.base.hashing import digest
from tok.corpus.reading.jobs import READERS_REVISION
from tok.corpus.sources.source import Source
from tok.stages.driver.drive import Run
from tok.stages.driver.origin import Origin
from tok.stages.importing.job import Importing, ImportJob, ImportPlan
from tok.stages.importing.kinds.extents import ImportRequest
from tok.stages.importing.kinds.registry import KINDS
from tok.stages.shard.preparing import claim_shards
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.token_arrays import MASK
from tok.vocab.stored import StoredVocab

KEY_VERSION = 1
CHECKS_REVISION = 2  # raise it with each new check of the ids, so that finished jobs are held to it too


def plan_split(
    folder: Folder, split: str, sources: list[Source], request: ImportRequest, origin: Origin, run: Run
) -> ImportPlan:
    division, vocabs, rules = (
        KINDS[request.options.from_].divide(sources, request, run.reporter),
        [request.vocab],
        request.rules,
    )
    recipe = {
        "split": split,
        "import": {"from": request.options.from_, "start": rules.start, "end": rules.end, **division.recipe},
        "shard_bytes": request.shard_bytes,
    }
    manifest = ShardsManifest(
        split=split,
        documents=0,
        tokens=0,
        fields=["text"],
        kept=[],
        vocabs=[StoredVocab.of(request.vocab)],
        recipe=recipe,
        siblings={},
        inputs=[(file.name, file.size) for source in sources for file in source.files],
        shards=[],
        token_arrays=[MASK] if division.has_mask else [],
    )
    target = claim_shards(folder, manifest, vocabs, origin, run.force)
    (vocab,) = manifest.vocabs

    base = digest(KEY_VERSION, recipe, vocab.file, vocab.ids.get("unk"))
    # Only in llm.c's files does an extent depend on any file but its own.
    shared = _marks(sources) if request.options.from_ == "llmc" else None
    jobs = []
    for extent in division.extents:
        identity, hint = shared or _marks([extent.source])
        jobs.append(ImportJob(extent, digest(base, identity, extent.source.name, extent.start), hint))
    return ImportPlan(
        Importing(folder, vocab, rules, manifest.token_arrays, request.shard_bytes), jobs, target
    )


def _marks(sources: list[Source]) -> tuple[str, str]:
    """A digest of the files' names and sizes, and one of their hints, if those can be trusted."""
    files = [file for source in sources for file in source.files]
    is_settled = all(file.settled and file.hint for file in files)
    hint = digest(CHECKS_REVISION, READERS_REVISION, [file.hint for file in files]) if is_settled else ""
    return digest([(file.name, file.size) for file in files]), hint
