"""Preparing `tok import`: divide a split's files, claim its folder, and list the jobs.

What was found out about the files, such as their type of ids, goes into the recipe and so into each job's key.
"""

import msgspec

from tok.base.hashing import digest
from tok.corpus.reading.jobs import READERS_REVISION
from tok.corpus.sources.source import Source, files_of
from tok.stages.driver.drive import Run
from tok.stages.driver.jobs import JobList
from tok.stages.driver.origin import Origin
from tok.stages.importing.job import Importing, ImportJob, ImportJobs, job_record_of
from tok.stages.importing.kinds.extents import ImportRequest
from tok.stages.importing.kinds.registry import KINDS
from tok.stages.shards_folder.targets import claim_shards, committed_shards
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.token_arrays import MASK
from tok.vocab.stored import StoredVocab

KEY_VERSION = 1
CHECKS_REVISION = 3  # raise it with each new check of the ids, so that finished jobs are held to it too


def prepare_split(
    folder: Folder, split: str, sources: list[Source], request: ImportRequest, origin: Origin, run: Run
) -> ImportJobs:
    """Claim the folder for one split's shards, and return its jobs."""
    division = KINDS[request.options.from_].divide(sources, request, run.reporter)
    rules = request.rules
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
        inputs=[(file.name, file.size) for file in files_of(sources)],
        shards=[],
        token_arrays=[MASK] if division.has_mask else [],
        # Ids that come with a loss mask are taken for conversations that a template has written.
        framed=division.has_mask,
        may_cut=not division.has_mask,
    )
    target = claim_shards(folder, manifest, [request.vocab], origin, request.options)
    target.sources = sources
    (vocab,) = manifest.vocabs

    base = digest(KEY_VERSION, recipe, vocab.file, vocab.ids.get("unk"))
    # Only in llm.c's files does an extent depend on any file but its own.
    shared = _marks(sources) if request.options.from_ == "llmc" else None
    jobs, by_job = [], committed_shards(target)
    for extent in division.extents:
        identity, hint = shared or _marks([extent.source])
        key = digest(base, identity, extent.source.name, extent.start)
        description = f"{extent.source.name}, from {extent.start:,}"
        committed = [job_record_of(by_job[key])] if key in by_job else []
        if target.old and target.old.is_upgraded:
            committed = [msgspec.structs.replace(record, is_upgraded=True) for record in committed]
        jobs.append(ImportJob(key, hint, extent.size, description, extent, committed=committed))
    settings = Importing(folder, vocab, rules, manifest.token_arrays, request.shard_bytes)
    return JobList(settings, jobs, [target])


def _marks(sources: list[Source]) -> tuple[str, str]:
    """Return a digest of the files' names and sizes, and one of their hints, or "" if those cannot be trusted."""
    files = files_of(sources)
    is_settled = all(file.settled and file.hint for file in files)
    hint = digest(CHECKS_REVISION, READERS_REVISION, [file.hint for file in files]) if is_settled else ""
    return digest([(file.name, file.size) for file in files]), hint
