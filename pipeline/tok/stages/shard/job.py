"""One job of `tok shard`: its input goes in, and shards come out, except those that are done already.

The workers read, parse and tokenize a block each, in `_tokenize`. The job's own thread takes the blocks in
order and hands them to a writer for each folder.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from tok.base.account import Account, total
from tok.base.hashing import digest
from tok.corpus.reading.intake import (
    CountedBlock,
    Intake,
    add_block,
    as_inputs,
    count_block,
    joined,
    matches_of,
    require_fields,
)
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.lines import known_first_line
from tok.corpus.reading.reader import (
    Block,
    PlacedChunk,
    chosen_indices,
    placed_faults,
    read_job,
    release_input,
)
from tok.corpus.records import Fault, Records
from tok.run.jobs import Runtime
from tok.stages.driver.drive import Finished
from tok.stages.driver.jobs import CorpusJob, JobRecord, Round
from tok.stages.driver.provenance import with_read
from tok.stages.shard.checks import refuse_if_changed
from tok.stages.shard.encoding.interface import EncodedRecords, Remark
from tok.stages.shard.preparing import Sharded, Sharding, ShardJobs
from tok.stages.shards_folder.targets import list_shards
from tok.tokens.shards.manifest import Shard
from tok.tokens.shards.writer import ShardWriter


class _Tokenized(NamedTuple):
    digest: str
    encoded: EncodedRecords
    faults: Sequence[Fault]  # with their lines
    counts: CountedBlock


@dataclass
class _Seen:
    """What the blocks of one shard have shown, besides the main folder's account."""

    spelling_special: int = 0  # documents
    remarks: set[Remark] = field(default_factory=set)
    held_out_changed: Counter[str] = field(default_factory=Counter)

    def add(self, encoded: EncodedRecords) -> None:
        self.spelling_special += encoded.spelling_special
        self.remarks.update(encoded.remarks)
        if len(encoded.outputs) > 1:
            self.held_out_changed.update(encoded.changed[1])


_Block = Block[_Tokenized | None]  # None in a shard that is done already


def _shard_job(settings: Sharding, job: CorpusJob, runtime: Runtime) -> Iterator[JobRecord[Sharded]]:
    tokenize = functools.partial(_tokenize, settings, job)
    blocks = _ShardBlocks(read_job(job.read, settings.reading, runtime, tokenize))
    for index in itertools.count():  # an empty input gives one empty shard
        if index in job.done:
            blocks.skip(index)
        else:
            yield _write_shard(settings, job, index, blocks).job_record()
        if blocks.ended:
            return


def _read_fingerprints(settings: Sharding, job: CorpusJob, runtime: Runtime) -> list[list[str]]:
    """Return the fingerprint of each stretch of each shard. The input is read but not tokenized."""
    blocks = read_job(job.read, settings.reading, runtime, lambda records, placed: records.digest())
    shards = []
    for _, shard in itertools.groupby(blocks, lambda block: block.shard):
        stretches = itertools.groupby(shard, lambda block: block.extent)
        shards.append([digest([block.value for block in stretch]) for _, stretch in stretches])
    return shards or [[]]


SHARDING = Round("sharding", Sharded, _shard_job, _read_fingerprints)


class _ShardBlocks:
    """A job's blocks, a shard at a time. It looks one block ahead, to know whether a shard is the last."""

    def __init__(self, blocks: Iterator[_Block]) -> None:
        self._blocks = blocks
        self._next = next(blocks, None)
        self.seen = _Seen()  # in the shard that was last given out

    @property
    def ended(self) -> bool:
        return self._next is None

    def of_shard(self, index: int) -> Iterator[_Block]:
        self.seen = _Seen()
        while self._next is not None and self._next.shard == index:
            if self._next.value:
                self.seen.add(self._next.value.encoded)
            yield self._next
            self._next = next(self._blocks, None)

    def skip(self, index: int) -> None:
        for _ in self.of_shard(index):
            pass


def _tokenize(settings: Sharding, job: CorpusJob, records: Records, placed: PlacedChunk) -> _Tokenized | None:
    if placed.shard in job.done:
        return None
    chosen = chosen_indices(records, placed.first, job.read)
    parsed = records.parse(chosen)
    release_input(records, chosen)
    encoded = settings.encoder.encode(records, parsed, settings.holdout)
    if records.trimmed:
        by_output = zip(encoded.changed, encoded.outputs, strict=False)
        changed = [{**counts, **records.count_trimmed(output.lines)} for counts, output in by_output]
        encoded = encoded._replace(changed=changed)
    faults = placed_faults(records, encoded.faults, settings.reading)
    main, *others = encoded.outputs
    counts = count_block(
        records,
        parsed,
        read=len(chosen),
        kept=len(main.lines),
        faults=faults,
        unread=encoded.unread,
        left_out={"held_out": len(others[0].lines)} if others else None,
        changed=encoded.changed[0],
    )
    return _Tokenized(records.digest(), encoded, faults, counts)


def _write_shard(settings: Sharding, job: CorpusJob, index: int, blocks: _ShardBlocks) -> Sharded:
    dtypes, kept = [vocab.dtype.str for vocab in settings.encoder.vocabs], settings.reading.keep
    with ExitStack() as stack:
        writers = [
            stack.enter_context(ShardWriter(folder, dtypes, kept, settings.encoder.token_arrays))
            for folder in settings.folders
        ]
        stretches = itertools.groupby(blocks.of_shard(index), lambda block: block.extent)
        intakes: list[Intake] = []
        fingerprints = [
            _write_stretch(writers, job, extent, stretch, intakes) for extent, stretch in stretches
        ]
        refuse_if_changed(settings, job, index, fingerprints)
        account, (main, *others) = total(intake.account for intake in intakes), writers
        shards = [main.publish(job.key, index, blocks.ended, account, matches_of(intakes))]
        seen = blocks.seen
        for writer in others:
            held_out = Account.of(
                account.count("held_out"), writer.documents, None, seen.held_out_changed, account.unread
            )
            shards.append(writer.publish(job.key, index, blocks.ended, held_out))
    return Sharded(shards, intakes, seen.spelling_special, tuple(sorted(seen.remarks)))


def _write_stretch(
    writers: list[ShardWriter], job: CorpusJob, extent: int, blocks: Iterable[_Block], intakes: list[Intake]
) -> str:
    """Write the blocks of one stretch, and return its fingerprint. Bad records are listed in the main folder."""
    source, main_writer = job.read.extents[extent].source, writers[0]
    lines, records, digests = 0, 0, []
    for block in blocks:
        assert block.value is not None
        for writer, encoded in zip(writers, block.value.encoded.outputs, strict=True):
            writer.add(encoded, lines)
        for fault in block.value.faults:
            main_writer.skip(lines + fault.line, source.files[fault.file].name, fault.cause)
        add_block(intakes, job.read.extents[extent], block, block.value.counts)
        lines, records = lines + block.line_count, records + block.records
        digests.append(block.value.digest)
    fingerprint = digest(digests)
    for writer in writers:
        writer.end_stretch(source.name, extent, lines, records, fingerprint)
    return fingerprint


def _renamed(shard: Shard, read: ReadJob) -> Shard:
    """Return a shard with the names that its inputs have now. Cleaned files are reused under any name."""
    names = [read.extents[stretch.extent].source.name for stretch in shard.stretches]
    if names == [stretch.input for stretch in shard.stretches]:
        return shard
    pairs = zip(shard.stretches, names, strict=True)
    return replace(shard, stretches=tuple(replace(stretch, input=name) for stretch, name in pairs))


def fill_manifests(job_list: ShardJobs, finished: Finished[CorpusJob, Sharded]) -> None:
    outputs = [output for _, own in finished for output in own]
    for index, target in enumerate(job_list.targets):
        by_job = [
            (job.read, [_renamed(output.result.shards[index], job.read) for output in own])
            for job, own in finished
        ]
        list_shards(
            target.manifest, ((map(known_first_line, read.extents), shards) for read, shards in by_job)
        )
        fingerprints = [
            (read.extents[stretch.extent].source, stretch.fingerprint)
            for read, shards in by_job
            for shard in shards
            for stretch in shard.stretches
        ]
        target.origin = with_read(target.origin, target.sources, fingerprints)
        target.reused = sum(output.reused for output in outputs)
    intakes = joined(intake for output in outputs for intake in output.result.intakes)
    if len(finished) == len(job_list.jobs):
        require_fields(intakes)
    job_list.target.inputs = as_inputs(intakes)
    job_list.target.remarks = {remark for output in outputs for remark in output.result.remarks}
    made_now = (output.result for output in outputs if not output.reused)
    job_list.target.counts["spelling_special"] = sum(sharded.spelling_special for sharded in made_now)
