"""One job of `tok import`: an extent's documents go into a shard, or into several if it is a stream.

Copying ids costs no more than proving them unchanged. So a job whose record does not have its inputs' present
hints is simply done again, which gives the same files.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from tok import _native
from tok.base.arrays import Array
from tok.base.hashing import checksum, digest
from tok.run.jobs import Runtime
from tok.stages.driver.drive import Plan
from tok.stages.importing.id_blocks import IdBlock, Rules
from tok.stages.importing.kinds.extents import IdExtent
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note
from tok.tokens.shards.manifest import Shard, ShardsManifest
from tok.tokens.shards.writer import Encoded, ShardWriter
from tok.tokens.token_arrays import MASK, TokenRole
from tok.vocab.stored import StoredVocab


@dataclass(frozen=True)
class Importing:
    """What the jobs of one folder share."""

    folder: Folder
    vocab: StoredVocab
    rules: Rules
    token_arrays: list[TokenRole]
    shard_bytes: int


@dataclass(frozen=True)
class ImportJob:
    extent: IdExtent
    key: str
    hint: str  # empty if only the content can tell whether the inputs have changed
    is_committed = False

    @property
    def record(self) -> str:
        return f"job-{self.key}-0.json"

    @property
    def size(self) -> int:
        return self.extent.size

    def describe(self) -> str:
        return f"{self.extent.source.name}, from {self.extent.start:,}"


class Record(msgspec.Struct):
    hint: str
    shards: list[Shard]


@dataclass(frozen=True)
class JobResult:
    shards: list[Shard]
    reused: bool


ImportPlan = Plan[ShardsManifest, Importing, ImportJob]


def import_job(settings: Importing, job: ImportJob, runtime: Runtime) -> JobResult:
    record = read_note(settings.folder.path, job.record, Record)
    files = [file for shard in record.shards for file in shard.files] if record else []
    was_whole = all(map(settings.folder.holds, files))
    if record and was_whole and job.hint and record.hint == job.hint:
        runtime.advance(job.size)
        return JobResult(record.shards, reused=True)
    shards = list(_write_shards(settings, job))
    settings.folder.write_note(job.record, Record(job.hint, shards))
    runtime.advance(job.size)
    return JobResult(shards, reused=bool(record and was_whole and record.shards == shards))


def _write_shards(settings: Importing, job: ImportJob) -> Iterator[Shard]:
    blocks = job.extent.blocks(settings.rules)
    block, index = next(blocks, None), 0
    while block is not None:
        with ShardWriter(settings.folder, [settings.vocab.dtype], 0, settings.token_arrays) as writer:
            lines = written = 0
            digests: list[str] = []
            while block is not None and not (job.extent.is_stream and written >= settings.shard_bytes):
                ids = block.ids.astype(settings.vocab.dtype, copy=False)
                writer.add(_encoded(block, ids, settings.vocab), lines)
                lines, written = lines + block.line_count, written + ids.nbytes
                arrays = (ids, block.offsets) if block.mask is None else (ids, block.offsets, block.mask)
                digests += map(checksum, arrays)
                block = next(blocks, None)
            writer.end_stretch(job.extent.source.name, 0, lines, writer.documents, digest(digests))
            yield writer.publish(job.key, index, last=block is None)
        index += 1


def _encoded(block: IdBlock, ids: Array, vocab: StoredVocab) -> Encoded:
    unknown = _native.count(ids, vocab.ids["unk"]) if "unk" in vocab.ids else 0
    by_token: dict[str, list[Array]] = {} if block.mask is None else {MASK: [block.mask.view(np.uint8)]}
    return Encoded([ids], [block.offsets], [unknown], block.lines, [], by_token)


def fill_manifest(plan: ImportPlan, jobs: Sequence[ImportJob], results: Sequence[JobResult]) -> None:
    manifest, line = plan.target.manifest, 0
    for job, result in zip(jobs, results, strict=True):
        line = line if job.extent.start else 0
        for shard in result.shards:
            (stretch,) = shard.stretches
            placed = msgspec.structs.replace(stretch, first_line=line)
            manifest.shards.append(msgspec.structs.replace(shard, stretches=(placed,)))
            line += stretch.lines
    manifest.documents = sum(shard.documents for shard in manifest.shards)
    manifest.tokens = sum(sum(shard.tokens) for shard in manifest.shards)
    reused = [shard.files for result in results if result.reused for shard in result.shards]
    if old := plan.target.old:  # a run that was refused has left records of what is new to the folder
        committed = {shard.files for shard in old.shards}
        reused = [files for files in reused if files in committed]
    plan.target.reused = len(reused)
