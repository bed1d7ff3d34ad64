"""`tok shard`: a corpus and a vocabulary go in, and a folder of shards for each split comes out."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Unpack

from tok.base.errors import UsageError, require
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.reading.dividing import Divider
from tok.corpus.selection.splits import guard_of, open_corpus
from tok.run.scheduler import Scheduler
from tok.stages.driver.drive import Run, Stage, Target, drive, siblings_of
from tok.stages.driver.origin import corpus_arguments, corpus_of_vocab, origin_of_shards, split_of_vocab
from tok.stages.named_tokens import warn_of_ordinary_pieces, warn_of_spelled_specials
from tok.stages.shard.checks import check_before_commit, warn_of_contents
from tok.stages.shard.identity import warn_of_kept_roles
from tok.stages.shard.job import fill_manifests, shard_job
from tok.stages.shard.preparing import Pass, ShardRequest, plan_passes
from tok.stages.shard.reuse import look_up
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.token_arrays import trained_share
from tok.vocab.finding import VocabLike, VocabOptions, load_for_fields
from tok.vocab.roles import given_roles

SHARDING = Stage("sharding", shard_job, look_up, fill_manifests)


class ShardOptions(CorpusOptions, VocabOptions, total=False):
    pass


@dataclass(frozen=True)
class ShardResult:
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
    trained_share: float | None = None  # of the tokens; None unless they are conversations
    unmatched: int = 0  # records that `where` left out


def shard(
    corpus: Any = None,
    vocab: VocabLike | Mapping[str, VocabLike] = "tok-out/vocab",
    *,
    out: str | os.PathLike[str] = "tok-out/shards",
    split: str | None = None,
    fraction: float = 1.0,
    seed: int = 0,
    holdout: float = 0.0,
    shard_size: int | str = "256MB",
    keep: str | Sequence[str] = (),
    chat: bool = False,
    chat_template: str | os.PathLike[str] | None = None,
    chat_option: Mapping[str, Any] | str | Sequence[str] | None = None,
    train_on: str | None = None,
    workers: int | None = None,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
    **options: Unpack[ShardOptions],
) -> ShardResult:
    """Tokenize a corpus into shards. With no corpus, the one that the vocabulary was sampled from.

    With `chat`, each record is a conversation, which the chat template renders; see docs/chat.md.
    """
    started, reporter = time.perf_counter(), Reporter(progress)
    require(
        0 <= holdout < 1, f"--holdout cannot be {holdout}", "Give a share from 0 to below 1, such as 0.01."
    )
    require(
        chat or not (chat_template or chat_option or train_on),
        "--chat-template, --chat-option and --train-on are for conversations",
        "Pass --chat too.",
    )
    messages_field = options.pop("field", None) if chat else None  # a conversation takes its whole record
    run = Run(Scheduler.of(workers, part, ray), reporter, force)
    shard_bytes = parse_size("--shard-size", shard_size)

    require(corpus is not None or not chat, "no input was given", "Name the file of conversations.")
    if chat:
        from tok.run.processes import start_early

        start_early("tok.chat.rendering.blocks")
    named = _named_corpus(corpus, options, split, vocab)
    opened = open_corpus(named.inputs, named.reading, named.split, reporter, keep=as_names(keep))
    folder = Folder(out, guard_of(opened))
    vocabs = load_for_fields(vocab, opened.reading.names, options, reporter)
    for loaded in dict.fromkeys(vocabs):
        warn_of_ordinary_pieces(loaded, given_roles(options), reporter)
    origin = origin_of_shards(opened, vocabs, corpus_arguments(named.inputs, named.reading, opened))
    request = ShardRequest(folder, vocabs, named.split, fraction, seed, holdout, force, origin)
    if chat:
        from tok.stages.shard.chat_setup import ChatRequest, with_chat  # and Jinja with it

        asked = ChatRequest(messages_field, chat_template, chat_option, train_on)
        request, opened = with_chat(asked, request, opened, run)
    with run.scheduler.session():
        passes = plan_passes(Divider(opened, shard_bytes, run.scheduler, reporter), request)
        missing = drive(SHARDING, passes, run, lambda: check_before_commit(passes, opened, request))

    main, siblings = passes[-1].target, siblings_of(passes)
    warn_of_spelled_specials(sum(plan.target.counts["spelling_special"] for plan in passes), reporter)
    if not missing:
        for target in (*siblings, main):
            warn_of_contents(target, reporter)
        warn_of_kept_roles(folder.shown, main.manifest.vocabs, request.vocabs, reporter)
    return replace(
        _result(main, passes, missing),
        seconds=time.perf_counter() - started,
        splits={target.split: _result(target, passes, missing) for target in siblings},
        warnings=reporter.warnings,
    )


class _NamedCorpus(NamedTuple):
    inputs: Any
    reading: Any  # CorpusOptions
    split: str | None


def _named_corpus(corpus: Any, options: ShardOptions, split: str | None, vocab: Any) -> _NamedCorpus:
    """The one that was given, or else the one that the vocabulary was sampled from."""
    reading: Any = {key: value for key, value in options.items() if key not in VocabOptions.__annotations__}
    if corpus is not None or any("=" in name for name in as_names(options.get("field"))):
        return _NamedCorpus(corpus, reading, split)
    if (sampled := corpus_of_vocab(vocab)) is None:
        raise UsageError(
            "no input was given, and the vocabulary names no corpus that is still there", "Name one."
        )
    inputs, sampled_reading = sampled
    return _NamedCorpus(inputs, sampled_reading | reading, split or split_of_vocab(vocab))


def _result(target: Target[ShardsManifest], passes: list[Pass], missing: int) -> ShardResult:
    manifest, vocabs = target.manifest, passes[-1].settings.vocabs
    jobs = [job for plan in passes if plan.target is target for job in plan.jobs]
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
        trained_share=trained_share(manifest),
        unmatched=manifest.matches.records - manifest.matches.matched,
    )
