"""One job of `tok pack`: gather a file's runs of documents, shuffle them, pack them and write the rows.

The tokens of all the shards are cut into equal runs, which a keyed permutation deals out to the files. So
every file samples the whole corpus, and no job needs to know of another. With bounds on length, the runs are cut from
the chosen documents' tokens alone.
"""

import bisect
import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tok import _native
from tok.base.arrays import Array, Int64s, offsets_of, ranges_joined
from tok.base.hashing import key_of, permute
from tok.run.jobs import Runtime
from tok.stages.driver.drive import Finished
from tok.stages.driver.jobs import JobRecord, Round
from tok.stages.pack.accounting import enter_account
from tok.stages.pack.bounds import SHARDS_AT_ONCE, chosen_documents
from tok.stages.pack.overflow import fit_to_rows
from tok.stages.pack.preparing import PackJob, PackJobs, PackSettings, token_arrays_of
from tok.storage.remote.together import together
from tok.tokens.packed.manifest import PackedFile
from tok.tokens.packed.placement import Placement
from tok.tokens.packed.writer import Picked, write_packed
from tok.tokens.reader import Stored
from tok.tokens.shards.reader import ShardReader

RUNS_IN_A_FILE = 256
LONGEST_GAP = 1 << 16  # tokens between chosen documents that are read with them, to save a request
TOKENS_AT_ONCE = 1 << 22  # of such a download, before the gaps are thrown away


class _Excerpt(NamedTuple):
    """The documents that a file takes from one shard."""

    arrays: dict[str, Array]  # by role
    starts: Int64s  # of each document, in those
    lengths: Int64s
    numbers: Int64s


def pack_job(settings: PackSettings, job: PackJob, runtime: Runtime) -> Iterator[JobRecord[PackedFile]]:
    packing, vocab = settings.packing, settings.vocab
    frame = packing.frame_of(vocab)
    picked = fit_to_rows(_pick(settings, job.index), packing, frame)
    key = key_of("pack rows", packing.seed, job.index)
    placement = Placement(picked.lengths, packing, frame, key, picked.framed)
    file = write_packed(settings.folder, job.index, picked, placement, packing, vocab, runtime)
    yield JobRecord(file, [list(file.files)])


PACKING = Round("packing", PackedFile, pack_job)


def fill_manifest(job_list: PackJobs, finished: Finished[PackJob, PackedFile]) -> None:
    manifest = job_list.target.manifest
    outputs = [output for _, (output,) in finished]
    manifest.files = [output.result for output in outputs]
    manifest.rows = sum(file.rows for file in manifest.files)
    manifest.tokens = sum(file.tokens for file in manifest.files)
    job_list.target.reused = sum(output.reused for output in outputs)
    enter_account(job_list, is_complete=len(finished) == len(job_list.jobs))


def _pick(settings: PackSettings, index: int) -> Picked:
    """Return the file's documents that are not empty, shuffled."""
    by_shard = list(_token_ranges(settings, index).items())
    excerpt_of = _chosen_excerpt if settings.packing.has_bounds else _excerpt
    if settings.has_remote_source:
        excerpts = together(lambda one: excerpt_of(settings, *one), by_shard, SHARDS_AT_ONCE)
    else:
        excerpts = [excerpt_of(settings, *one) for one in by_shard]
    edges = offsets_of(np.array([len(excerpt.starts) for excerpt in excerpts], np.int64))
    # With a document's four numbers side by side, the shuffle misses the cache once for each, not four times.
    table = np.empty((edges[-1], 4), np.int64)
    for number, excerpt in enumerate(excerpts):
        source_of, starts, lengths, numbers = table[edges[number] : edges[number + 1]].T
        source_of[:] = number
        starts[:], lengths[:], numbers[:] = excerpt.starts, excerpt.lengths, excerpt.numbers
    if not all(excerpt.lengths.all() for excerpt in excerpts):
        table = table[table[:, 2] > 0]
    order = permute(key_of("pack documents", settings.packing.seed, index), len(table))
    source_of, starts, lengths, numbers = table.take(order, axis=0).T
    lengths = np.ascontiguousarray(lengths)  # placing the documents goes over them many times
    arrays = [excerpt.arrays for excerpt in excerpts]
    readers = [settings.shards[number][0] for number, _ in by_shard]
    roles = token_arrays_of(settings.sources)
    chosen_tokens = int(lengths.sum()) if settings.packing.has_bounds else 0
    return Picked(arrays, readers, source_of, starts, lengths, numbers, roles, chosen_tokens=chosen_tokens)


def _excerpt(settings: PackSettings, number: int, ranges: list[tuple[int, int]]) -> _Excerpt:
    """Return the documents of one shard that begin in those ranges of its tokens."""
    source, shard = settings.shards[number]
    offsets, arrays = source.offsets(shard, source.field), {}
    firsts, lasts = offsets[:-1].searchsorted(ranges).T
    for role in ("tokens", *source.packed_roles):
        stored = source.stored(shard, source.field, role)
        arrays[role], places = source.excerpt(stored, offsets[firsts], offsets[lasts])
    documents = ranges_joined(firsts, lasts - firsts)
    starts = offsets[documents]
    lengths = offsets[documents + 1] - starts
    if source.is_remote:
        starts += np.repeat(places - offsets[firsts], lasts - firsts)
    return _Excerpt(arrays, starts, lengths, documents + settings.document_starts[number])


def _chosen_excerpt(settings: PackSettings, number: int, ranges: list[tuple[int, int]]) -> _Excerpt:
    """Return the chosen documents of one shard that begin in those ranges of its chosen tokens."""
    source, shard = settings.shards[number]
    offsets, arrays = source.offsets(shard, source.field), {}
    documents = chosen_documents(offsets, settings.block_starts[number], ranges, settings.packing)
    starts = offsets[documents]
    lengths = offsets[documents + 1] - starts
    groups = _neighbours(starts, lengths)
    for role in ("tokens", *source.packed_roles):
        stored = source.stored(shard, source.field, role)
        if source.is_remote:
            arrays[role] = _download(source, stored, starts, lengths, groups)
        else:
            arrays[role], _ = source.excerpt(stored, groups.starts, groups.stops)
    if source.is_remote:
        starts = offsets_of(lengths)[:-1]
    return _Excerpt(arrays, starts, lengths, documents + settings.document_starts[number])


class _Neighbours(NamedTuple):
    """Groups of documents, each of which is read as one range of tokens."""

    edges: Int64s  # the first document of each, with the number of documents last
    starts: Int64s
    stops: Int64s


def _neighbours(starts: Int64s, lengths: Int64s) -> _Neighbours:
    begins_group, stops = np.ones(len(starts) + 1, bool), starts + lengths
    gaps = starts[1:] - stops[:-1]
    begins_group[1:-1] = (gaps > LONGEST_GAP) | (np.diff(starts // TOKENS_AT_ONCE) > 0)
    edges = np.flatnonzero(begins_group)
    return _Neighbours(edges, starts[edges[:-1]], stops[edges[1:] - 1])


def _download(
    source: ShardReader, stored: Stored, starts: Int64s, lengths: Int64s, groups: _Neighbours
) -> Array:
    """Return those documents of an array behind a URL, end to end. Little of what lies between them is ever held."""
    places = offsets_of(lengths)
    out = np.empty(places[-1], stored.dtype)
    edges, range_starts, range_stops = groups
    turn_of_range = offsets_of(range_stops - range_starts)[:-1] // TOKENS_AT_ONCE
    for turn in np.unique(turn_of_range).tolist():
        first, last = turn_of_range.searchsorted([turn, turn + 1])
        data, found_at = source.excerpt(stored, range_starts[first:last], range_stops[first:last])
        shifts = np.repeat(found_at - range_starts[first:last], np.diff(edges[first : last + 1]))
        these = slice(edges[first], edges[last])
        _native.copy_spans(
            out, [data], np.zeros_like(shifts), starts[these] + shifts, lengths[these], places[these]
        )
    return out


def _token_ranges(settings: PackSettings, index: int) -> dict[int, list[tuple[int, int]]]:
    """Return the file's runs of tokens by the shard that they touch, counted from that shard's start."""
    edges, runs = settings.token_starts.tolist(), settings.files * RUNS_IN_A_FILE
    turns = index * RUNS_IN_A_FILE + np.arange(RUNS_IN_A_FILE)
    ranges = collections.defaultdict(list)
    for run in sorted(permute(key_of("pack runs", settings.packing.seed), runs, turns).tolist()):
        start, stop = edges[-1] * run // runs, edges[-1] * (run + 1) // runs
        for number in range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, stop)):
            if edges[number] < edges[number + 1]:  # the bounds on length may leave nothing of most shards
                ranges[number].append((start - edges[number], stop - edges[number]))
    return ranges
