"""One job of `tok pack`: gather a file's runs of documents, shuffle them, pack them and write the rows."""

import functools
from dataclasses import dataclass

import numpy as np

from tok.base.arrays import Array, Int64s, offsets_of
from tok.base.folders import Folder, read_note
from tok.base.hashing import digest, key_of, permute
from tok.base.jobs import Runtime
from tok.base.manifest import FORMAT_VERSION
from tok.store.layout import lay_out
from tok.store.manifests import PackedFile, Packing
from tok.store.npy import advise
from tok.store.packed_writer import Picked, write_packed
from tok.store.shards import ShardReader
from tok.vocab.folder import StoredVocab

RUNS_IN_A_FILE = 256
MOST_DOCUMENTS = 500_000  # in a file, on average; a job's memory follows this


@dataclass(frozen=True)
class PackPlan:
    folder: Folder
    sources: list[ShardReader]
    packing: Packing
    vocab: StoredVocab

    @functools.cached_property
    def shards(self) -> list[tuple[ShardReader, int]]:
        return [(source, index) for source in self.sources for index in range(len(source.manifest.shards))]

    @functools.cached_property
    def token_starts(self) -> Int64s:
        return offsets_of([source.manifest.shards[i].tokens[source.field] for source, i in self.shards])

    @functools.cached_property
    def document_starts(self) -> Int64s:
        return offsets_of([source.manifest.shards[i].documents for source, i in self.shards])

    @property
    def token_bytes(self) -> int:
        return int(self.token_starts[-1]) * np.dtype(self.vocab.dtype).itemsize

    @property
    def files(self) -> int:
        documents = int(self.document_starts[-1])
        wanted = max(-(-self.token_bytes // self.packing.file_bytes), -(-documents // MOST_DOCUMENTS))
        return max(1, min(wanted, documents))

    @functools.cached_property
    def key(self) -> str:
        return digest(
            FORMAT_VERSION, self.packing, self.vocab, [(s.fingerprint, s.field) for s in self.sources]
        )

    def record_name(self, index: int) -> str:
        return f"job-{self.key}-{index}.json"


@dataclass(frozen=True)
class PackJob:
    index: int
    committed: PackedFile | None


def finished_file(plan: PackPlan, job: PackJob) -> PackedFile | None:
    done = job.committed or read_note(plan.folder.path, plan.record_name(job.index), PackedFile)
    return done if done and all(map(plan.folder.holds, done.files)) else None


def pack_job(plan: PackPlan, job: PackJob, runtime: Runtime) -> tuple[PackedFile, bool]:
    """The file, and whether it was there already."""
    if done := finished_file(plan, job):
        runtime.advance(done.files[0].size)
        return done, True
    picked = _pick(plan, job.index)
    key = key_of("pack rows", plan.packing.seed, job.index)
    layout = lay_out(picked.lengths, plan.packing, "bos" in plan.vocab.ids, key)
    done = write_packed(plan.folder, job.index, picked, layout, plan.packing, plan.vocab, runtime)
    plan.folder.write_note(plan.record_name(job.index), done)
    return done, False


def _pick(plan: PackPlan, index: int) -> Picked:
    edges, runs = plan.token_starts, plan.files * RUNS_IN_A_FILE
    dealt = permute(
        key_of("pack runs", plan.packing.seed), runs, index * RUNS_IN_A_FILE + np.arange(RUNS_IN_A_FILE)
    )
    sources: dict[int, Array] = {}
    parts = [np.empty((4, 0), np.int64)]
    for run in sorted(dealt.tolist()):
        start, stop = int(edges[-1]) * run // runs, int(edges[-1]) * (run + 1) // runs
        for number in range(int(edges.searchsorted(start, "right")) - 1, int(edges.searchsorted(stop))):
            source, shard = plan.shards[number]
            offsets = source.offsets(shard, source.field)
            first, last = offsets[:-1].searchsorted([start - edges[number], stop - edges[number]])
            if first < last:
                tokens = sources.setdefault(number, source.tokens(shard, source.field))
                advise(tokens[offsets[first] : offsets[last]])
                part = np.empty((4, last - first), np.int64)
                part[0], part[1] = len(sources) - 1, offsets[first:last]
                part[2] = offsets[first + 1 : last + 1] - part[1]
                part[3] = np.arange(first, last) + plan.document_starts[number]
                parts.append(part)
    table = np.concatenate(parts, axis=1)
    filled = np.flatnonzero(table[2])
    order = filled[permute(key_of("pack documents", plan.packing.seed, index), len(filled))]
    return Picked(list(sources.values()), *(column[order] for column in table))
