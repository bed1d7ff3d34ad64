"""`tok import`: files of ids and their vocabulary go in, and a folder of shards for each split comes out."""

import time
from dataclasses import dataclass, field, replace

from tok.base.errors import TokError, require, require_choice
from tok.base.keywords import takes
from tok.corpus.selection.splits import Corpus, guard_of
from tok.corpus.sources.source import Source
from tok.stages.driver.drive import Run, Stage, drive
from tok.stages.driver.origin import origin_of_shards
from tok.stages.importing.id_blocks import Rules
from tok.stages.importing.inputs import find_inputs
from tok.stages.importing.job import ImportPlan, fill_manifest, import_job
from tok.stages.importing.kinds.extents import ImportRequest
from tok.stages.importing.options import ImportOptions
from tok.stages.importing.preparing import plan_split
from tok.stages.named_tokens import warn_of_ordinary_pieces
from tok.stages.shard.checks import refuse_to_lose_documents, warn_of_contents
from tok.storage.folders.folder import Folder
from tok.tokens.shards.reader import ShardReader
from tok.tokens.token_arrays import trained_share
from tok.vocab.finding import load_vocab
from tok.vocab.options import VocabOptions
from tok.vocab.roles import given_roles
from tok.vocab.vocabulary import Vocab, definition_of

SAMPLE_TOKENS = 40
# The driver looks a job up only once it has a record, and a job whose record holds does no work.
IMPORTING = Stage("importing", import_job, import_job, fill_manifest)


@dataclass(frozen=True)
class ImportResult:
    out: str
    documents: int
    tokens: int  # without the start and end tokens that were stripped
    shards: int
    shards_reused: int
    trained_share: float | None  # of the tokens; None unless there is a loss mask
    sample: str = ""  # the start of the first document, as text
    jobs_missing: int = 0  # with `part`, those still to do; nothing is committed until there are none
    seconds: float = 0.0
    splits: dict[str, "ImportResult"] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@takes(ImportOptions)
def import_ids(options: ImportOptions) -> ImportResult:
    """Make shards from ids that another tool wrote.

    result = tok.import_ids("data/corpus", "openai-community/gpt2", from_="megatron")
    print(result.sample)
    """
    started, run = time.perf_counter(), Run.of(options)
    reporter = run.reporter
    corpus = find_inputs(options, reporter)
    folder = Folder(options.out, guard_of(corpus))
    loaded = load_vocab(options.vocab, **options.keywords(VocabOptions))
    warn_of_ordinary_pieces(loaded, given_roles(options), reporter)
    request = ImportRequest(options, loaded, _rules(loaded))
    origin = origin_of_shards(corpus, [loaded])
    *others, (main_split, main_sources) = _splits(corpus, options.split)
    plans = [plan_split(folder.sibling(name), name, files, request, origin, run) for name, files in others]
    main = plan_split(folder, main_split, main_sources, request, origin, run)
    missing = drive(IMPORTING, [*plans, main], run, lambda: _check([*plans, main], corpus, run.force))

    if not missing:
        for plan in (*plans, main):
            warn_of_contents(plan.target, reporter)
    return replace(
        _result(main, missing),
        sample="" if missing else _sample(folder, loaded),
        seconds=time.perf_counter() - started,
        splits={plan.target.split: _result(plan, missing) for plan in plans},
        warnings=reporter.warnings,
    )


def _rules(vocab: Vocab) -> Rules:
    """A start token is stripped only where packing would add it again."""
    definition = definition_of(vocab)
    has_start = definition.own_start or "bos" in definition.file.framing
    return Rules(
        len(vocab),
        vocab.bos_id if has_start else None,
        vocab.eos_id,
        zero_may_repeat=0 in (vocab.pad_id, vocab.eos_id, vocab.unk_id),
        zero_may_fill=0 in (vocab.pad_id, vocab.eos_id),
    )


def _splits(corpus: Corpus, split: str | None) -> list[tuple[str, list[Source]]]:
    """That of the main folder is last."""
    require_choice("--split", split, (None, "all", *corpus.splits))
    if split == "all":
        return [(split, corpus.sources)]
    if split is not None:
        return [(split, corpus.splits[split])]
    require(
        "train" in corpus.splits,
        f"by their names, the files are {' and '.join(corpus.splits)}, and none is train",
        "Name one of those with --split, or pass --split all.",
    )
    return sorted(corpus.splits.items(), key=lambda item: item[0] == "train")


def _check(plans: list[ImportPlan], corpus: Corpus, force: bool) -> None:
    corpus.check_unchanged()
    if not force:
        for plan in plans:
            refuse_to_lose_documents(plan.target)
    if not plans[-1].target.manifest.tokens:
        raise TokError("the input holds no ids, or only start and end tokens", "Check the input, and --from.")


def _sample(folder: Folder, vocab: Vocab) -> str:
    ids = next(ids for ids in ShardReader(folder.path).documents() if len(ids))
    text = vocab.decode(ids[:SAMPLE_TOKENS])
    return f"{text} ..." if len(ids) > SAMPLE_TOKENS else text


def _result(plan: ImportPlan, missing: int) -> ImportResult:
    target, manifest = plan.target, plan.target.manifest
    return ImportResult(
        out=target.folder.shown,
        documents=manifest.documents,
        tokens=manifest.tokens,
        shards=len(manifest.shards),
        shards_reused=target.reused,
        trained_share=trained_share(manifest),
        jobs_missing=missing,
    )
