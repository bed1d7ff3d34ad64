"""`tok shard`: a corpus and a vocabulary go in, and a folder of shards for each split comes out.

This opens the corpus and the vocabularies, has the jobs listed and driven, and sums the manifests up as a result.
"""

from dataclasses import dataclass

import msgspec

from tok.base.account import total
from tok.base.errors import UsageError
from tok.base.keywords import takes
from tok.base.options import as_names
from tok.corpus.reading.class_names import find_class_names
from tok.corpus.reading.dividing import Divider
from tok.corpus.selection.splits import guard_of, open_corpus
from tok.stages.driver.drive import Run, drive, targets_of
from tok.stages.driver.origin import corpus_arguments, corpus_of_vocab
from tok.stages.driver.provenance import begin_origin, cleaned_parents, with_corpus, with_side_inputs
from tok.stages.driver.results import TokensResult, sum_up
from tok.stages.driver.sizing import job_bytes
from tok.stages.named_tokens import warn_of_ordinary_pieces, warn_of_spelled_specials
from tok.stages.pretokenized import check_pretokenized
from tok.stages.shard.all_tags import tags_beyond
from tok.stages.shard.checks import check_shards, refuse_to_renumber
from tok.stages.shard.encoding.choosing import reading_for, set_up_encoder, side_inputs_of
from tok.stages.shard.job import SHARDING, fill_manifests
from tok.stages.shard.options import ShardOptions
from tok.stages.shard.preparing import ShardJobs, ShardRequest, prepare_splits
from tok.stages.shards_folder.checks import warn_of_contents
from tok.stages.shards_folder.targets import ShardsTarget
from tok.stages.staleness import warn_if_stale
from tok.storage.folders.folder import Folder
from tok.storage.places import as_place
from tok.tokens.shards.labels import LabelledFolder, share_columns
from tok.tokens.shards.lists import described_lists, doubts_of_labels, settle_columns
from tok.tokens.shards.manifest import ShardsManifest
from tok.vocab.finding import load_for_fields, note_other_splitting
from tok.vocab.roles import given_roles


@dataclass(frozen=True, kw_only=True)
class ShardResult(TokensResult):
    """What `tok.shard` wrote to one folder. `splits` has the same for the other splits' folders."""

    unknown_rate: float
    skipped: int
    engine: str
    shards: int
    shards_reused: int
    input_bytes: int  # as stored; 0 for a pipe
    fields: list[str]
    unmatched: int  # records that `where` left out


@takes(ShardOptions)
def shard(options: ShardOptions) -> ShardResult:
    """Tokenize a corpus into shards. With no corpus, take the one that the vocabulary was sampled from.

    result = tok.shard("corpus/", "tok-out/vocab", holdout=0.01)
    print(result.documents, result.tokens)
    """
    run = Run(options)
    reporter = run.reporter
    given, options = options, _with_corpus(options)
    reading = reading_for(options)
    opened = open_corpus(options.corpus, reading, options.split, reporter, keep=as_names(options.keep))
    folder = Folder(options.out, guard_of(opened))
    vocabs = load_for_fields(options.vocab, opened.reading.names, options, reporter)
    for loaded in dict.fromkeys(vocabs):
        warn_of_ordinary_pieces(loaded, given_roles(options), reporter)
        note_other_splitting(loaded, reporter)
    parents, made_from = cleaned_parents(opened)
    run.stale = warn_if_stale([as_place(parent.path) for parent in parents], reporter)
    opened = check_pretokenized(vocabs, opened, options.split)
    encoder, opened = set_up_encoder(options, vocabs, opened, folder, run)
    class_names, opened = find_class_names(opened)
    encoder.load()
    shard_bytes = job_bytes(options.shard_size, opened, folder, ShardsManifest, run.force, encoder.holds_gil)
    divider = Divider(opened, shard_bytes, run.scheduler, reporter)
    arguments = corpus_arguments(options.corpus, reading, opened)
    if arguments and options.has_words:
        arguments["field"] = list(opened.reading.names)  # which may have been found among the first records
    origin = msgspec.structs.replace(begin_origin("shard", given, vocabs), arguments=arguments)
    origin = with_corpus(
        origin, opened, {"reading": opened.reading, "shard_bytes": divider.shard_bytes}, parents
    )
    origin = with_side_inputs(origin, paths=side_inputs_of(options))
    with run.scheduler.session():
        request = ShardRequest(options, divider, encoder, origin, made_from, class_names)
        job_lists = prepare_splits(request, folder)
        targets = targets_of(job_lists)
        labelled = [LabelledFolder(target.folder.path, target.manifest) for target in targets]

        def finish() -> None:
            check_shards(targets, opened, options)
            settle_columns(labelled, options.tags)
            others = tags_beyond(labelled[-1], opened, options)
            share_columns([(target.folder, target.manifest) for target in targets], others)
            for target in () if options.force else targets:
                refuse_to_renumber(target)

        missing = drive(SHARDING, job_lists, run, fill_manifests, finish)

    warn_of_spelled_specials(sum(target.counts["spelling_special"] for target in targets), reporter)
    remarks = {remark for target in targets for remark in target.remarks}
    encoder.report(remarks, total(target.manifest.account for target in targets), reporter)
    if not missing:
        for sentence in described_lists(labelled[-1]):
            reporter.note(sentence)
        for doubt in doubts_of_labels(labelled[-1]):
            reporter.warn(doubt)
        for target in targets:
            warn_of_contents(target, reporter)
    return sum_up(job_lists, missing, run, lambda target: _result(target, job_lists))


def _with_corpus(options: ShardOptions) -> ShardOptions:
    """Return the options as they are if they name a corpus, or else with the one that the vocabulary came from."""
    if options.corpus is not None or any("=" in name for name in as_names(options.field)):
        return options
    if (sampled := corpus_of_vocab(options.vocab)) is None:
        raise UsageError(
            "no input was given, and the vocabulary names no corpus that is still there", "Name one."
        )
    keywords = sampled | options.keywords(ShardOptions)
    keywords.update(corpus=sampled["corpus"], split=options.split or sampled["split"])
    return ShardOptions(**keywords)


def _result(target: ShardsTarget, job_lists: list[ShardJobs]) -> ShardResult:
    manifest, vocabs = target.manifest, job_lists[-1].settings.encoder.vocabs
    jobs = [job for job_list in job_lists if job_list.target is target for job in job_list.jobs]
    return ShardResult(
        out=target.folder.shown,
        account=manifest.account.as_dict(),
        documents=manifest.account.kept,
        tokens=manifest.tokens,
        unknown_rate=sum(sum(entry.unknown) for entry in manifest.shards) / max(1, manifest.tokens),
        skipped=manifest.account.count("skipped"),
        engine="native" if all(vocab.engine == "native" for vocab in vocabs) else "tokenizers",
        shards=len(manifest.shards),
        shards_reused=target.reused,
        input_bytes=sum(job.read.size for job in jobs),
        fields=manifest.fields,
        trained_share=manifest.trained_share,
        unmatched=manifest.account.count("where"),
    )
