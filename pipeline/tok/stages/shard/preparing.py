"""Preparing `tok shard`: claim a folder for each split, and list the jobs.

A job's key is a digest of all that decides its shards, so finished work is found again by name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from tok.base.account import Account
from tok.base.errors import require
from tok.base.hashing import digest
from tok.corpus.conditions import Matches
from tok.corpus.formats.registry import readers_recipe
from tok.corpus.options import Reading
from tok.corpus.reading.dividing import Divider
from tok.corpus.reading.intake import Intake
from tok.corpus.sources.source import Source, files_of
from tok.stages.driver.jobs import CorpusJob, JobList, JobRecord
from tok.stages.driver.origin import Origin
from tok.stages.driver.recipes import as_stored
from tok.stages.shard.encoding.interface import RecordEncoder, Remark
from tok.stages.shard.options import ShardOptions
from tok.stages.shards_folder.targets import claim_shards, committed_shards
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Step
from tok.tokens.shards.manifest import Shard, ShardsManifest, Stretch
from tok.vocab.stored import StoredVocab

KEY_VERSION = 1  # changing it would orphan all finished work


@dataclass(frozen=True)
class ShardRequest:
    """The user's options, with what has been opened and settled from them."""

    options: ShardOptions
    divider: Divider
    encoder: RecordEncoder
    origin: Origin
    made_from: list[Step]
    class_names: dict[str, list[str]]  # by kept column


class Sharding(msgspec.Struct, frozen=True):
    """The settings that the jobs of one split share."""

    reading: Reading
    encoder: RecordEncoder
    folders: list[Folder]  # a second one takes the held-out documents
    holdout: float
    force: bool


class Sharded(msgspec.Struct, frozen=True):
    """One output of a job: the shard that it wrote to each folder."""

    shards: list[Shard]
    intakes: list[Intake]  # by stretch
    spelling_special: int = 0  # documents whose text spells a special token
    remarks: tuple[Remark, ...] = ()

    def job_record(self) -> JobRecord["Sharded"]:
        main = self.shards[0]
        files = [list(shard.files) for shard in self.shards]
        return JobRecord(
            self, files, main.fingerprints, index=main.index, last=main.last, has_skips=main.skipped > 0
        )


ShardJobs = JobList[ShardsManifest, Sharding, CorpusJob]  # one reading of a split, into one folder or two


def prepare_splits(request: ShardRequest, folder: Folder) -> list[ShardJobs]:
    """Return the jobs of each split, with the main folder's last."""
    options = request.options
    others = [] if options.split else [name for name in request.divider.corpus.splits if name != "train"]
    require(
        not options.holdout or "validation" not in others,
        "--holdout would make a validation split, and the corpus has one already",
        "Leave out --holdout, or pass --split train.",
    )
    main = _prepare_split(request, folder, options.split or "train", options.holdout)
    siblings = [_prepare_split(request, folder.sibling(name), name, holdout=0.0) for name in others]
    return [*siblings, main]


def _prepare_split(request: ShardRequest, folder: Folder, spec: str, holdout: float) -> ShardJobs:
    """Claim the folder of one split, and with a holdout its validation folder too, and return the jobs."""
    options, encoder, reading = request.options, request.encoder, request.divider.corpus.reading
    of_readers = readers_recipe(_sources_of(request.divider, spec), reading)
    blank = _blank_manifest(request, spec, holdout, of_readers)
    targets = [claim_shards(folder, blank, encoder.vocabs, request.origin, options)]
    if holdout:
        beside = folder.sibling("validation")
        held_out = _blank_manifest(request, spec, holdout, of_readers)
        held_out = msgspec.structs.replace(held_out, split="validation")
        targets.append(claim_shards(beside, held_out, encoder.vocabs, request.origin, options))
    reads = replace(request.divider, cache=folder).select(spec, options.fraction, options.seed).jobs()

    # The folders share their jobs, whose keys hold the vocabularies' entries, so they share those too.
    stored = next((target.manifest.vocabs for target in targets if target.old), blank.vocabs)
    for target in targets:
        target.manifest.vocabs, target.sources = stored, _sources_of(request.divider, spec)
    # Manifests hold the keys, so with another digest no committed shard would be reused.
    base = digest(
        KEY_VERSION, blank.recipe["reading"], [vocab.key() for vocab in stored], blank.recipe["holdout"]
    )
    for entry in [*of_readers, *encoder.recipe(), *(["holdout_by"] if holdout else [])]:
        base = digest(base, blank.recipe[entry])
    committed = list(map(committed_shards, targets))
    jobs = []
    for read in reads:
        key = digest(base, read.identity())
        records = _job_records(*(by_job.get(key, []) for by_job in committed))
        if any(target.old and target.old.is_upgraded for target in targets):
            records = [msgspec.structs.replace(record, is_upgraded=True) for record in records]
        jobs.append(CorpusJob.of(read, key, committed=records))
    folders = [target.folder for target in targets]
    settings = Sharding(reading, encoder, folders, holdout, options.force)
    return JobList(settings, jobs, targets, reading.skip_errors)


def _job_records(main: list[Shard], held_out: Sequence[Shard] = ()) -> list[JobRecord[Sharded]]:
    """Return job records for one job's committed shards. A held-out shard counts only if it had the same input."""
    records = []
    for index, shard in enumerate(main):
        partners = [
            other
            for other in held_out[index : index + 1]
            if (other.fingerprints, other.last) == (shard.fingerprints, shard.last)
        ]
        records.append(Sharded([shard, *partners], list(map(_passed, shard.stretches))).job_record())
    return records


def _passed(stretch: Stretch) -> Intake:
    """Return an intake for a committed stretch. It has been through the checks and warnings, and sets none off."""
    count, end_line = stretch.records, stretch.first_line + stretch.lines
    return Intake(stretch.input, count, Account(count, count), Matches(count, count), {}, end_line, True)


def _blank_manifest(
    request: ShardRequest, spec: str, holdout: float, of_readers: dict[str, str]
) -> ShardsManifest:
    """Return the manifest of one split, without its shards."""
    divider, encoder = request.divider, request.encoder
    corpus, first_source = divider.corpus, divider.corpus.sources[0]
    given_template = request.options.chat_template is not None
    recipe = {
        "split": spec.replace(" ", ""),
        "fraction": request.options.fraction,
        "seed": request.options.seed if request.options.fraction < 1 else 0,
        "holdout": holdout,
        **({"holdout_by": "words"} if holdout else {}),
        "shard_bytes": divider.shard_bytes,
        "paired": len(first_source.files) if first_source.partners else 0,
        "reading": corpus.reading.recipe(),
        **of_readers,
        **encoder.recipe(),
    }
    return ShardsManifest(
        split=spec.replace(" ", ""),
        documents=0,
        tokens=0,
        fields=list(encoder.fields),
        kept=list(corpus.reading.keep),
        vocabs=[
            msgspec.structs.replace(StoredVocab.of(vocab), given_template=given_template)
            for vocab in encoder.vocabs
        ],
        recipe=as_stored(recipe),
        siblings={},
        inputs=[(file.name, file.size) for file in files_of(_sources_of(divider, spec))],
        shards=[],
        token_arrays=list(encoder.token_arrays),
        framed=encoder.framed,
        may_cut=encoder.may_cut,
        made_from=request.made_from,
        class_names=dict(request.class_names),
    )


def _sources_of(divider: Divider, spec: str) -> list[Source]:
    return [source for name in divider.splits_of(spec) for source in divider.corpus.splits[name]]
