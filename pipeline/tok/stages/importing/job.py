"""One job of `tok import`: an extent's documents go into a shard, or into several if it is a stream.

Copying ids costs no more than proving them unchanged. So a job whose hint has changed is simply done again, which
gives the same files.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tok import _native
from tok.base.account import Account
from tok.base.arrays import Array
from tok.base.hashing import checksum, digest
from tok.run.jobs import Runtime
from tok.stages.driver.drive import Finished
from tok.stages.driver.jobs import Job, JobList, JobRecord, Round
from tok.stages.driver.provenance import with_read
from tok.stages.importing.id_blocks import IdBlock, Rules
from tok.stages.importing.kinds.extents import IdExtent
from tok.stages.shards_folder.targets import list_shards
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import Shard, ShardsManifest
from tok.tokens.shards.writer import Encoded, ShardWriter
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab


@dataclass(frozen=True)
class Importing:
    """The settings that the jobs of one folder share."""

    folder: Folder
    vocab: StoredVocab
    rules: Rules
    token_arrays: list[TokenRole]
    shard_bytes: int


@dataclass(frozen=True)
class ImportJob(Job):
    extent: IdExtent


ImportJobs = JobList[ShardsManifest, Importing, ImportJob]


def job_record_of(shards: list[Shard]) -> JobRecord[list[Shard]]:
    """Return the job record of a job's shards, which together are its one output."""
    return JobRecord(shards, [[file for shard in shards for file in shard.files]])


def _import_job(settings: Importing, job: ImportJob, runtime: Runtime) -> Iterator[JobRecord[list[Shard]]]:
    yield job_record_of(list(_write_shards(settings, job)))
    runtime.advance(job.extent.size)


IMPORTING = Round("importing", list[Shard], _import_job, is_cheap=True)


def _write_shards(settings: Importing, job: ImportJob) -> Iterator[Shard]:
    blocks = job.extent.blocks(settings.rules)
    block, index = next(blocks, None), 0
    while block is not None:
        with ShardWriter(settings.folder, [settings.vocab.dtype], (), settings.token_arrays) as writer:
            lines, written, account = 0, 0, Account()
            digests: list[str] = []
            while block is not None and not (job.extent.is_stream and written >= settings.shard_bytes):
                ids = block.ids.astype(settings.vocab.dtype, copy=False)
                writer.add(_encoded(block, ids, settings.vocab), lines)
                lines, written = lines + block.line_count, written + ids.nbytes
                documents = len(block.offsets) - 1
                read = documents + sum(block.left_out.values())
                account += Account.of(read, documents, block.left_out, block.changed, block.unread)
                digests += checksums_of(block, ids)
                block = next(blocks, None)
            writer.end_stretch(job.extent.source.name, 0, lines, account.read, digest(digests))
            yield writer.publish(job.key, index, block is None, account)
        index += 1


def checksums_of(block: IdBlock, ids: Array) -> list[str]:
    """Return a block's part of its stretch's fingerprint. `ids` are its own, in the type that the shards store."""
    arrays = (ids, block.offsets) if block.mask is None else (ids, block.offsets, block.mask)
    return list(map(checksum, arrays))


def _encoded(block: IdBlock, ids: Array, vocab: StoredVocab) -> Encoded:
    unknown = _native.count(ids, vocab.ids["unk"]) if "unk" in vocab.ids else 0
    by_token: dict[str, list[Array]] = {} if block.mask is None else {MASK: [block.mask.view(np.uint8)]}
    return Encoded([ids], [block.offsets], [unknown], block.lines, [], by_token)


def fill_manifest(job_list: ImportJobs, finished: Finished[ImportJob, list[Shard]]) -> None:
    target = job_list.target
    by_job = (([None if job.extent.start else 0], output.result) for job, (output,) in finished)
    list_shards(target.manifest, by_job)
    read = [
        (job.extent.source, fingerprint)
        for job, (output,) in finished
        for shard in output.result
        for fingerprint in shard.fingerprints
    ]
    target.origin = with_read(target.origin, target.sources, read)
    reused = [shard.files for _, (output,) in finished if output.reused for shard in output.result]
    if target.old:  # a run that was refused has left job records of shards that are new to the folder
        committed = {shard.files for shard in target.old.shards}
        reused = [files for files in reused if files in committed]
    target.reused = len(reused)
