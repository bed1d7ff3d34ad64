"""One job of `tok shard`: find what is finished already, and tokenize the rest."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from tok import _native
from tok.base.folders import Folder, read_note
from tok.base.hashing import below, digest, key_of
from tok.base.jobs import Runtime
from tok.corpus.options import Reading
from tok.corpus.plan import ReadJob
from tok.corpus.reader import Block, Item, parse_chosen, read_job
from tok.corpus.records import Fault, Parsed, Records
from tok.store.manifests import Shard, Stretch
from tok.store.shard_writer import Encoded, ShardWriter, Skipped
from tok.vocab.vocabulary import Vocab

Outputs = list[Shard]  # one shard in each folder


@dataclass(frozen=True)
class Sharding:
    reading: Reading
    vocabs: list[Vocab]  # by field
    folders: list[Folder]  # a second one takes the held-out documents
    holdout: float
    force: bool


@dataclass(frozen=True)
class ShardJob:
    read: ReadJob
    key: str
    committed: list[list[Shard]]  # what each folder's manifest has under this key


@dataclass(frozen=True)
class JobResult:
    shards: list[Outputs]
    reused: int


class Record(msgspec.Struct):
    hint: str
    shard: Shard


class _Tokenized(NamedTuple):
    digest: str
    outputs: list[Encoded]
    faults: Sequence[Fault]


def record_name(key: str, index: int) -> str:
    return f"job-{key}-{index}.json"


def shard_job(settings: Sharding, job: ShardJob, runtime: Runtime) -> JobResult:
    done = finished_shards(settings, job, runtime)
    if is_whole(done):
        runtime.advance(job.read.size)
        return JobResult([done[index] for index in range(len(done))], len(done))

    def work(records: Records, item: Item) -> _Tokenized | None:
        if item.shard in done:
            return None
        parsed = parse_chosen(records, item.first, job.read, settings.reading)
        return _Tokenized(
            records.digest(),
            [_encode(settings, records, part) for part in _divide(settings, parsed)],
            parsed.faults,
        )

    blocks = read_job(job.read, settings.reading, runtime, work)
    shards: list[Outputs] = []
    block = next(blocks, None)
    while block is not None or not shards:
        index = len(shards)
        if index in done:
            block = next((later for later in blocks if later.shard != index), None)
            shards.append(done[index])
        else:
            outputs, block = _write_shard(
                settings, job, index, itertools.chain([block] if block else [], blocks)
            )
            shards.append(outputs)
    return JobResult(shards, len(done))


def _divide(settings: Sharding, parsed: Parsed) -> Iterator[Parsed]:
    if not settings.holdout:
        yield parsed
        return
    held = below(parsed.texts[0].hashes(key_of("holdout")), settings.holdout)
    for chosen in (np.flatnonzero(~held), np.flatnonzero(held)):
        kept = [[column[i] for i in chosen.tolist()] for column in parsed.kept]
        yield Parsed(parsed.indices[chosen], [texts.take(chosen) for texts in parsed.texts], kept)


def _encode(settings: Sharding, records: Records, parsed: Parsed) -> Encoded:
    encoded = Encoded([], [], [], records.lines[parsed.indices], parsed.kept)
    for vocab, texts in zip(settings.vocabs, parsed.texts, strict=True):
        ids, offsets = vocab._encode_block(texts)
        encoded.ids.append(ids)
        encoded.offsets.append(offsets)
        encoded.unknown.append(0 if vocab.unk_id is None else _native.count(ids, vocab.unk_id))
    return encoded


def _write_shard(
    settings: Sharding, job: ShardJob, index: int, blocks: Iterator[Block[_Tokenized | None]]
) -> tuple[Outputs, Block[_Tokenized | None] | None]:
    """Also returns the first block of the next shard, if there is one."""
    dtypes, following = [vocab.dtype.str for vocab in settings.vocabs], None
    with ExitStack() as stack:
        writers = [
            stack.enter_context(ShardWriter(f, dtypes, len(settings.reading.keep))) for f in settings.folders
        ]
        stretches: list[list[Stretch]] = [[] for _ in writers]
        for (shard, span), group in itertools.groupby(blocks, lambda block: (block.shard, block.span)):
            if shard != index:
                following = next(group)
                break
            source, before = job.read.spans[span].source, [writer.documents for writer in writers]
            lines, records, digests = 0, 0, []
            for block in group:
                assert block.value is not None
                for writer, encoded in zip(writers, block.value.outputs, strict=True):
                    writer.add(encoded, lines)
                for fault in block.value.faults:
                    name = source.files[fault.file].name
                    writers[0].skipped.append(
                        Skipped(len(stretches[0]), lines + fault.line, name, fault.cause)
                    )
                lines, records = lines + block.line_count, records + block.records
                digests.append(block.value.digest)
            for writer, these, had in zip(writers, stretches, before, strict=True):
                these.append(
                    Stretch(source.name, span, 0, lines, records, writer.documents - had, digest(digests))
                )
        _refuse_if_changed(settings, job, index, [stretch.fingerprint for stretch in stretches[0]])
        outputs = [
            w.publish(job.key, index, following is None, s) for w, s in zip(writers, stretches, strict=True)
        ]
    _record(settings, job, outputs)
    return outputs, following


def _record(settings: Sharding, job: ShardJob, outputs: Outputs) -> None:
    for folder, shard in zip(settings.folders, outputs, strict=True):
        folder.write_note(record_name(job.key, shard.index), Record(job.read.hint, shard))


def _refuse_if_changed(settings: Sharding, job: ShardJob, index: int, fingerprints: list[str]) -> None:
    committed = job.committed[0]
    if (
        committed
        and not settings.force
        and [s.fingerprints for s in committed[index : index + 1]] != [fingerprints]
    ):
        spans = job.read.spans
        old = {
            stretch.fingerprint: stretch
            for shard in committed[index : index + 1]
            for stretch in shard.stretches
        }
        span = next((stretch.span for found, stretch in old.items() if found not in fingerprints), 0)
        raise settings.folders[0].refusal(f"{spans[span].source.shown} has changed since it was sharded")


def is_whole(done: dict[int, Outputs]) -> bool:
    return bool(done) and max(done) == len(done) - 1 and done[max(done)][0].last


def finished_shards(settings: Sharding, job: ShardJob, runtime: Runtime) -> dict[int, Outputs]:
    """Those whose files are whole, and whose input is shown to be the same by its hint or by its content."""
    if job.read.once:
        return {}
    hint, done = job.read.hint, {}
    actual: list[list[str]] | None = None
    for index in itertools.count():
        known = [
            _candidates(folder, job.key, index, old)
            for folder, old in zip(settings.folders, job.committed, strict=True)
        ]
        if not any(known):
            break
        matches = [[r.shard for r in records if hint and r.hint == hint] for records in known]
        if rehashed := not all(matches):
            actual = _fingerprints(settings, job, runtime) if actual is None else actual
            if index >= len(actual):
                break
            _refuse_if_changed(settings, job, index, actual[index])
            wanted = actual[index], index == len(actual) - 1
            matches = [
                [r.shard for r in records if (r.shard.fingerprints, r.shard.last) == wanted]
                for records in known
            ]
        outputs = [
            shards[0]
            for folder, shards in zip(settings.folders, matches, strict=True)
            if shards and all(map(folder.holds, shards[0].files))
        ]
        if len(outputs) == len(settings.folders) and (settings.reading.skip_errors or not outputs[0].skipped):
            done[index] = outputs
            if rehashed and hint:
                _record(settings, job, outputs)
        if matches[0] and matches[0][0].last:
            break
    return done


def _candidates(folder: Folder, key: str, index: int, committed: list[Shard]) -> list[Record]:
    noted = read_note(folder.path, record_name(key, index), Record)
    return [*([noted] if noted else []), *(Record("", shard) for shard in committed[index : index + 1])]


def _fingerprints(settings: Sharding, job: ShardJob, runtime: Runtime) -> list[list[str]]:
    """Of each stretch of each shard, by reading the input without tokenizing it."""
    quiet = Runtime(runtime.workers, lambda count: None)
    blocks = read_job(job.read, settings.reading, quiet, lambda records, item: records.digest())
    return [
        [
            digest([block.value for block in stretch])
            for _, stretch in itertools.groupby(shard, lambda b: b.span)
        ]
        for _, shard in itertools.groupby(blocks, lambda block: block.shard)
    ] or [[]]
