"""`tok shard`: a corpus and a vocabulary go in, and a folder of shards for each split comes out.

This opens the corpus and the vocabularies, has the jobs listed and driven, and sums the manifests up as a result.
"""

import functools
import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tok.base.errors import UsageError
from tok.base.keywords import takes
from tok.base.options import as_names
from tok.corpus.options import CorpusOptions
from tok.corpus.reading.dividing import Divider
from tok.corpus.selection.splits import guard_of, open_corpus
from tok.stages.driver.drive import Run, drive, siblings_of
from tok.stages.driver.origin import corpus_arguments, corpus_of_vocab, origin_of_shards, split_of_vocab
from tok.stages.named_tokens import warn_of_ordinary_pieces, warn_of_spelled_specials
from tok.stages.shard.checks import check_before_commit, warn_of_contents
from tok.stages.shard.encoding.choosing import choose_encoder
from tok.stages.shard.job import SHARDING, fill_manifests
from tok.stages.shard.options import ShardOptions
from tok.stages.shard.preparing import ShardJobs, ShardRequest, prepare_splits
from tok.stages.shard.targets import ShardsTarget
from tok.storage.folders.folder import Folder
from tok.vocab.finding import load_for_fields
from tok.vocab.roles import given_roles


@dataclass(frozen=True)
class ShardResult:
    """What `tok.shard` wrote to one folder. `splits` has the same for the other splits' folders."""

    out: str
    documents: int
    tokens: int
    unknown_rate: float
    skipped: int
    engine: str
    shards: int
    shards_reused: int
    input_bytes: int  # as stored; 0 for a pipe
    fields: list[str]
    jobs_missing: int = 0  # with `part`, those still to do; nothing is committed until there are none
    seconds: float = 0.0
    splits: dict[str, "ShardResult"] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    trained_share: float | None = None  # of the tokens; None unless there is a loss mask
    unmatched: int = 0  # records that `where` left out


@takes(ShardOptions)
def shard(options: ShardOptions) -> ShardResult:
    """Tokenize a corpus into shards. With no corpus, take the one that the vocabulary was sampled from.

    result = tok.shard("corpus/", "tok-out/vocab", holdout=0.01)
    print(result.documents, result.tokens)
    """
    started, run = time.perf_counter(), Run.of(options)
    reporter = run.reporter
    set_up_encoder, reading = choose_encoder(options)
    named = _named_corpus(options, reading)
    opened = open_corpus(named.inputs, named.reading, named.split, reporter, keep=as_names(options.keep))
    folder = Folder(options.out, guard_of(opened))
    vocabs = load_for_fields(options.vocab, opened.reading.names, options, reporter)
    for loaded in dict.fromkeys(vocabs):
        warn_of_ordinary_pieces(loaded, given_roles(options), reporter)
    origin = origin_of_shards(opened, vocabs, corpus_arguments(named.inputs, named.reading, opened))
    encoder, opened = set_up_encoder(options, vocabs, opened, folder, run)
    request = ShardRequest(options, folder, encoder, named.split, options.holdout, origin)
    with run.scheduler.session():
        job_lists = prepare_splits(Divider(opened, int(options.shard_size), run.scheduler, reporter), request)
        check = functools.partial(check_before_commit, job_lists, opened, request)
        missing = drive(SHARDING, job_lists, run, fill_manifests, check)

    main, siblings = job_lists[-1].target, siblings_of(job_lists)
    warn_of_spelled_specials(sum(target.counts["spelling_special"] for target in (*siblings, main)), reporter)
    if not missing:
        for target in (*siblings, main):
            warn_of_contents(target, reporter)
    return replace(
        _result(main, job_lists, missing),
        seconds=time.perf_counter() - started,
        splits={target.split: _result(target, job_lists, missing) for target in siblings},
        warnings=reporter.warnings,
    )


class _NamedCorpus(NamedTuple):
    inputs: Any
    reading: CorpusOptions
    split: str | None


def _named_corpus(options: ShardOptions, reading: dict[str, Any]) -> _NamedCorpus:
    """Return the corpus that was given, or else the one that the vocabulary was sampled from."""
    if options.corpus is not None or any("=" in name for name in as_names(options.field)):
        return _NamedCorpus(options.corpus, CorpusOptions(**reading), options.split)
    if (sampled := corpus_of_vocab(options.vocab)) is None:
        raise UsageError(
            "no input was given, and the vocabulary names no corpus that is still there", "Name one."
        )
    inputs, sampled_reading = sampled
    split = options.split or split_of_vocab(options.vocab)
    return _NamedCorpus(inputs, CorpusOptions(**sampled_reading | reading), split)


def _result(target: ShardsTarget, job_lists: list[ShardJobs], missing: int) -> ShardResult:
    manifest, vocabs = target.manifest, job_lists[-1].settings.encoder.vocabs
    jobs = [job for job_list in job_lists if job_list.target is target for job in job_list.jobs]
    return ShardResult(
        out=target.folder.shown,
        documents=manifest.documents,
        tokens=manifest.tokens,
        unknown_rate=sum(sum(entry.unknown) for entry in manifest.shards) / max(1, manifest.tokens),
        skipped=sum(entry.skipped for entry in manifest.shards),
        engine="native" if all(vocab.engine == "native" for vocab in vocabs) else "tokenizers",
        shards=len(manifest.shards),
        shards_reused=target.reused,
        input_bytes=sum(job.read.size for job in jobs),
        fields=manifest.fields,
        jobs_missing=missing,
        trained_share=manifest.trained_share,
        unmatched=manifest.matches.records - manifest.matches.matched,
    )
