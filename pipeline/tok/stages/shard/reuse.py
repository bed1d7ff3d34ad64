"""Which shards of a job are finished already.

A finished shard has a record or is in the manifest. It is reused if its files are whole and its input is the
same, which the input's hint shows at once and its fingerprints show after a reading.
"""

import itertools

import msgspec

from tok.base.hashing import digest
from tok.corpus.reading.reader import read_job
from tok.run.jobs import Runtime
from tok.stages.shard.preparing import Sharding, ShardJob, record_name
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note
from tok.tokens.shards.manifest import Shard

Outputs = list[Shard]  # one shard in each folder


class JobResult(msgspec.Struct, frozen=True):
    shards: list[Outputs]
    reused: int
    spelling_special: int = 0  # documents, of those that were tokenized now


class Record(msgspec.Struct):
    hint: str
    shard: Shard


def look_up(settings: Sharding, job: ShardJob, runtime: Runtime) -> JobResult | None:
    return whole_result(finished_shards(settings, job, runtime))


def whole_result(finished: dict[int, Outputs]) -> JobResult | None:
    """None unless they run from the job's first shard to its last."""
    final = finished.get(len(finished) - 1)
    if final is None or not all(shard.last for shard in final):
        return None
    return JobResult([finished[index] for index in range(len(finished))], len(finished))


def write_records(settings: Sharding, job: ShardJob, outputs: Outputs) -> None:
    for folder, shard in zip(settings.folders, outputs, strict=True):
        folder.write_note(record_name(job.key, shard.index), Record(job.read.hint, shard))


def refuse_if_changed(settings: Sharding, job: ShardJob, index: int, fingerprints: list[str]) -> None:
    """Without --force, what the main folder has committed is never replaced."""
    folder, committed = settings.folders[0], job.committed[0]
    if settings.force or not committed:
        return
    stretches = committed[index].stretches if index < len(committed) else None
    if stretches is None or [stretch.fingerprint for stretch in stretches] != fingerprints:
        changed = (stretch.extent for stretch in stretches or () if stretch.fingerprint not in fingerprints)
        source = job.read.extents[next(changed, 0)].source
        raise folder.refusal(f"{source.shown} has changed since it was sharded, or an older tok misread it")


def finished_shards(settings: Sharding, job: ShardJob, runtime: Runtime) -> dict[int, Outputs]:
    """By their index in the job."""
    if job.read.once:
        return {}
    hint, finished = job.read.hint, {}
    actual: list[list[str]] | None = None
    for index in itertools.count():
        known = [
            _candidates(folder, job.key, index, old)
            for folder, old in zip(settings.folders, job.committed, strict=True)
        ]
        if not any(known):
            break
        matches = [_by_hint(records, hint) for records in known]
        if rehashed := None in matches:
            actual = _fingerprints(settings, job, runtime) if actual is None else actual
            if index >= len(actual):
                break
            refuse_if_changed(settings, job, index, actual[index])
            matches = [_by_content(records, actual[index], index == len(actual) - 1) for records in known]
        outputs = [shard for shard in matches if shard]
        if _can_reuse(settings, outputs):
            finished[index] = outputs
            if rehashed and hint:
                write_records(settings, job, outputs)
        if any(shard.last for shard in outputs):
            break
    return finished


def _candidates(folder: Folder, key: str, index: int, committed: list[Shard]) -> list[Record]:
    records = []
    if noted := read_note(folder.path, record_name(key, index), Record):
        records.append(noted)
    if index < len(committed):
        records.append(Record("", committed[index]))
    return records


def _by_hint(records: list[Record], hint: str) -> Shard | None:
    return next((record.shard for record in records if hint and record.hint == hint), None)


def _by_content(records: list[Record], fingerprints: list[str], last: bool) -> Shard | None:
    shards = (record.shard for record in records)
    return next(
        (shard for shard in shards if shard.fingerprints == fingerprints and shard.last == last), None
    )


def _can_reuse(settings: Sharding, outputs: Outputs) -> bool:
    if len(outputs) < len(settings.folders):
        return False
    if any(shard.skipped for shard in outputs) and not settings.reading.skip_errors:
        return False
    pairs = zip(settings.folders, outputs, strict=True)
    return all(folder.holds(file) for folder, shard in pairs for file in shard.files)


def _fingerprints(settings: Sharding, job: ShardJob, runtime: Runtime) -> list[list[str]]:
    """Of each stretch of each shard, by reading the input without tokenizing it."""
    quiet = Runtime(runtime.workers, lambda count: None)
    blocks = read_job(job.read, settings.reading, quiet, lambda records, item: records.digest())
    shards = []
    for _, shard in itertools.groupby(blocks, lambda block: block.shard):
        stretches = itertools.groupby(shard, lambda block: block.extent)
        shards.append([digest([block.value for block in stretch]) for _, stretch in stretches])
    return shards or [[]]
