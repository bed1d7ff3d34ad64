"""One job of `tok shard`: its input goes in, and shards come out, but for those that are finished already.

The workers read, parse and tokenize a block each, in `_tokenize`. The job's own thread takes the blocks in
order and hands them to a writer for each folder.
"""

import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.hashing import below, digest, key_of
from tok.corpus.conditions import Matches
from tok.corpus.reading.reader import Block, PlacedChunk, parse_chosen, read_job
from tok.corpus.records import Fault, Parsed, Records
from tok.run.jobs import Runtime
from tok.stages.shard.preparing import Pass, Sharding, ShardJob
from tok.stages.shard.reuse import (
    JobResult,
    Outputs,
    finished_shards,
    refuse_if_changed,
    whole_result,
    write_records,
)
from tok.tokens.shards.manifest import Shard
from tok.tokens.shards.writer import Encoded, ShardWriter
from tok.vocab.vocabulary import documents_spelling_special, encode_block


class _Tokenized(NamedTuple):
    digest: str
    outputs: list[Encoded]  # for each folder
    faults: Sequence[Fault]
    matches: Matches | None
    spelling_special: int = 0  # documents


_Block = Block[_Tokenized | None]  # None in a shard that is finished already


def shard_job(settings: Sharding, job: ShardJob, runtime: Runtime) -> JobResult:
    finished = finished_shards(settings, job, runtime)
    if result := whole_result(finished):
        runtime.advance(job.read.size)
        return result
    tokenize = functools.partial(_tokenize, settings, job, finished)
    blocks = _ShardBlocks(read_job(job.read, settings.reading, runtime, tokenize))
    shards: list[Outputs] = []
    while not shards or not blocks.ended:  # an empty input gives one empty shard
        index = len(shards)
        if index in finished:
            blocks.skip(index)
            shards.append(finished[index])
        else:
            shards.append(_write_shard(settings, job, index, blocks))
    return JobResult(shards, len(finished), blocks.spelling_special)


class _ShardBlocks:
    """A job's blocks, a shard at a time. It looks one block ahead, to know whether a shard is the last."""

    def __init__(self, blocks: Iterator[_Block]) -> None:
        self._blocks = blocks
        self._next = next(blocks, None)
        self.spelling_special = 0  # documents, in the blocks given out so far

    @property
    def ended(self) -> bool:
        return self._next is None

    def of_shard(self, index: int) -> Iterator[_Block]:
        while self._next is not None and self._next.shard == index:
            if self._next.value:
                self.spelling_special += self._next.value.spelling_special
            yield self._next
            self._next = next(self._blocks, None)

    def skip(self, index: int) -> None:
        for _ in self.of_shard(index):
            pass


def _tokenize(
    settings: Sharding, job: ShardJob, finished: Container[int], records: Records, item: PlacedChunk
) -> _Tokenized | None:
    if item.shard in finished:
        return None
    if settings.chat:
        from tok.stages.shard.conversations import tokenize_conversations  # and Jinja with it

        outputs, parsed = tokenize_conversations(settings, job, records, item)
        return _Tokenized(records.digest(), outputs, parsed.faults, parsed.matches)
    parsed = parse_chosen(records, item.first, job.read, settings.reading)
    outputs = [_encode(settings, records, part) for part in _divide(parsed, settings.holdout)]
    spelling = set().union(*map(documents_spelling_special, settings.vocabs, parsed.texts))
    return _Tokenized(records.digest(), outputs, parsed.faults, parsed.matches, len(spelling))


def _divide(parsed: Parsed, holdout: float) -> Iterator[Parsed]:
    """The documents for each folder. Those held out are chosen by their first field's text."""
    if not holdout:
        yield parsed
        return
    held = below(parsed.texts[0].hashes(key_of("holdout")), holdout)
    for chosen in (np.flatnonzero(~held), np.flatnonzero(held)):
        if len(chosen) == len(held):
            yield parsed  # not a copy, which matters for a very long document
            continue
        kept = [[column[i] for i in chosen.tolist()] for column in parsed.kept]
        yield Parsed(parsed.indices[chosen], [texts.take(chosen) for texts in parsed.texts], kept)


def _encode(settings: Sharding, records: Records, parsed: Parsed) -> Encoded:
    encoded = Encoded([], [], [], records.lines[parsed.indices], parsed.kept)
    for vocab, texts in zip(settings.vocabs, parsed.texts, strict=True):
        ids, offsets = encode_block(vocab, texts)
        encoded.ids.append(ids)
        encoded.offsets.append(offsets)
        encoded.unknown.append(0 if vocab.unk_id is None else _native.count(ids, vocab.unk_id))
    return encoded


def _write_shard(settings: Sharding, job: ShardJob, index: int, blocks: _ShardBlocks) -> Outputs:
    dtypes, kept = [vocab.dtype.str for vocab in settings.vocabs], len(settings.reading.keep)
    with ExitStack() as stack:
        writers = [
            stack.enter_context(ShardWriter(folder, dtypes, kept, settings.token_arrays))
            for folder in settings.folders
        ]
        stretches = itertools.groupby(blocks.of_shard(index), lambda block: block.extent)
        fingerprints = [_write_stretch(writers, job, extent, stretch) for extent, stretch in stretches]
        refuse_if_changed(settings, job, index, fingerprints)
        outputs = [writer.publish(job.key, index, last=blocks.ended) for writer in writers]
    write_records(settings, job, outputs)
    return outputs


def _write_stretch(writers: list[ShardWriter], job: ShardJob, extent: int, blocks: Iterable[_Block]) -> str:
    """Returns its fingerprint. Bad records are listed in the main folder."""
    source, main_writer = job.read.extents[extent].source, writers[0]
    lines, records, digests = 0, 0, []
    for block in blocks:
        assert block.value is not None
        for writer, encoded in zip(writers, block.value.outputs, strict=True):
            writer.add(encoded, lines)
        for fault in block.value.faults:
            main_writer.skip(lines + fault.line, source.files[fault.file].name, fault.cause)
        main_writer.matches += block.value.matches
        lines, records = lines + block.line_count, records + block.records
        digests.append(block.value.digest)
    fingerprint = digest(digests)
    for writer in writers:
        writer.end_stretch(source.name, extent, lines, records, fingerprint)
    return fingerprint


def fill_manifests(plan: Pass, jobs: Sequence[ShardJob], results: Sequence[JobResult]) -> None:
    for index, target in enumerate(plan.targets):
        manifest = target.manifest
        shards_by_job = [[outputs[index] for outputs in result.shards] for result in results]
        manifest.shards = list(_with_first_lines(jobs, shards_by_job))
        manifest.documents = sum(entry.documents for entry in manifest.shards)
        manifest.tokens = sum(sum(entry.tokens) for entry in manifest.shards)
        target.reused = sum(result.reused for result in results)
    plan.target.counts["spelling_special"] = sum(result.spelling_special for result in results)


def _with_first_lines(jobs: Sequence[ShardJob], shards_by_job: list[list[Shard]]) -> Iterator[Shard]:
    """A job that starts in mid-file learns its first line only from the jobs before it."""
    line = 0
    for job, shards in zip(jobs, shards_by_job, strict=True):
        current = None
        for entry in shards:
            stretches = []
            for stretch in entry.stretches:
                if stretch.extent != current:
                    current, extent = stretch.extent, job.read.extents[stretch.extent]
                    if extent.first_line is not None:
                        line = extent.first_line
                    elif not extent.start:
                        line = 0
                stretches.append(msgspec.structs.replace(stretch, first_line=line))
                line += stretch.lines
            yield msgspec.structs.replace(entry, stretches=tuple(stretches))
