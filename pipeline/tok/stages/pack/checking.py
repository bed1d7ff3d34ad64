"""Checking the shards against their checksums before `tok pack` copies from them.

A packing job takes a little of many shards, and a checksum covers a whole file, so this is a step of its own.
The parts of a job array share it: each goes through the shards in an order of its own, and passes over those
that another has noted.
"""

import functools

from tok.base.hashing import key_of, permute
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.stages.driver.drive import Run
from tok.stages.driver.ledger import Ledger
from tok.stages.pack.job import PACKING
from tok.stages.pack.preparing import PackJobs, PackSettings
from tok.storage.folders.notes import read_note
from tok.storage.stores import store_at
from tok.tokens.integrity import check_arrays


def check_sources(job_list: PackJobs, run: Run) -> None:
    """Raise if a shard is damaged. Nothing is read if this process has no file left to write."""
    settings, part = job_list.settings, run.scheduler.part
    ledger, idle = Ledger.of(PACKING, job_list, run.force), Runtime(Workers(1), lambda count: None)
    if all(ledger.look_up(job, idle) for job in run.scheduler.share(job_list.jobs)):
        return
    order = list(range(len(settings.shards)))
    if part:
        order = permute(key_of("check shards", part.index), len(order)).tolist()
    advance = run.reporter.step("checking shards", settings.shard_bytes)
    check = functools.partial(_check_shard, shared=part is not None)
    # A download is kept in memory for the packing jobs, and a fork would take it along when it ends.
    sizes = [None if settings.has_remote_source else settings.shard_bytes // len(order)] * len(order)
    for _ in run.scheduler.run(check, settings, order, advance, sizes=sizes):
        pass


def _check_shard(settings: PackSettings, number: int, runtime: Runtime, shared: bool) -> None:
    """Check one shard. With `shared`, a note says which copies of its files another part has found sound."""
    source, shard = settings.shards[number]
    arrays = source.field_arrays(shard, source.field)
    if shared:
        note = f"checked-{source.fingerprint}-{source.field}-{shard}.json"
        entries = store_at(source.path).entries(stored.file.name for stored in arrays)
        versions = [entry.version for entry in entries if entry]
        if read_note(settings.folder.path, note, list[int]) != versions:
            check_arrays(source, arrays)
            settings.folder.write_note(note, versions)
    else:
        check_arrays(source, arrays)
    runtime.advance(arrays[0].file.size - arrays[0].file.header_bytes)
