"""`tok import`: files of ids and their vocabulary go in, and a folder of shards for each split comes out.

Shards are bare, so the start and end tokens that the other tool put around each document are stripped.
"""

from dataclasses import dataclass, replace

from tok.base.errors import TokError, require, require_choice
from tok.base.keywords import takes
from tok.corpus.selection.splits import Corpus, guard_of
from tok.corpus.sources.source import Source
from tok.stages.driver.drive import Run, drive, targets_of
from tok.stages.driver.provenance import begin_origin, with_corpus
from tok.stages.driver.results import TokensResult, sum_up
from tok.stages.driver.sizing import job_bytes
from tok.stages.importing.id_blocks import rules_of
from tok.stages.importing.inputs import find_inputs
from tok.stages.importing.job import IMPORTING, fill_manifest
from tok.stages.importing.kinds.extents import ImportRequest
from tok.stages.importing.kinds.id_columns import NO_MASK, UNTRAINED
from tok.stages.importing.options import ImportOptions
from tok.stages.importing.preparing import prepare_split
from tok.stages.importing.rereading import DECIDING
from tok.stages.named_tokens import warn_of_ordinary_pieces
from tok.stages.shards_folder.checks import refuse_changed_input, warn_of_contents
from tok.stages.shards_folder.targets import ShardsTarget
from tok.storage.folders.folder import Folder
from tok.tokens.shards.manifest import ShardsManifest
from tok.tokens.shards.reader import ShardReader
from tok.vocab.finding import load_vocab
from tok.vocab.options import VocabOptions
from tok.vocab.roles import given_roles
from tok.vocab.vocabulary import Vocab

SAMPLE_TOKENS = 40


@dataclass(frozen=True, kw_only=True)
class ImportResult(TokensResult):
    """What `tok.import_ids` wrote to one folder. `splits` has the same for the other splits' folders.

    `tokens` leaves out the start and end tokens that were stripped.
    """

    shards: int
    shards_reused: int
    sample: str = ""  # the start of the first document, as text


@takes(ImportOptions)
def import_ids(options: ImportOptions) -> ImportResult:
    """Make shards from ids that another tool wrote.

    result = tok.import_ids("data/corpus", "openai-community/gpt2", from_="megatron")
    print(result.sample)
    """
    run = Run(options)
    reporter = run.reporter
    corpus = find_inputs(options, reporter)
    folder = Folder(options.out, guard_of(corpus))
    loaded = load_vocab(options.vocab, **options.keywords(VocabOptions))
    warn_of_ordinary_pieces(loaded, given_roles(options), reporter)
    shard_bytes = job_bytes(options.shard_size, corpus, folder, ShardsManifest, run.force)
    request = ImportRequest(options, loaded, rules_of(loaded), shard_bytes)
    reading = {keyword: getattr(options, keyword) for keyword in DECIDING} | {"shard_size": shard_bytes}
    origin = with_corpus(begin_origin("import", options, [loaded]), corpus, reading)
    *others, (main_split, main_sources) = _splits(corpus, options.split)
    job_lists = [
        prepare_split(folder.sibling(name), name, files, request, origin, run) for name, files in others
    ]
    job_lists.append(prepare_split(folder, main_split, main_sources, request, origin, run))
    targets = targets_of(job_lists)
    missing = drive(IMPORTING, job_lists, run, fill_manifest, lambda: _check(targets, corpus, run.force))

    if not missing:
        for target in targets:
            warn_of_contents(target, reporter)
    sample = "" if missing else _sample(folder, loaded)
    return replace(sum_up(job_lists, missing, run, _result), sample=sample)


def _splits(corpus: Corpus, split: str | None) -> list[tuple[str, list[Source]]]:
    """Return each split's name and sources, with the main folder's last."""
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


def _check(targets: list[ShardsTarget], corpus: Corpus, force: bool) -> None:
    refuse_changed_input(targets, corpus, force)
    manifest = targets[-1].manifest
    if not manifest.tokens and manifest.account.count(UNTRAINED):
        raise TokError(
            "no record's loss mask trains on any token",
            f"Check the records, or name another mask with --loss-mask; with {NO_MASK}, every token is trained on.",
        )
    if not manifest.tokens:
        raise TokError("the input holds no ids, or only start and end tokens", "Check the input, and --from.")


def _sample(folder: Folder, vocab: Vocab) -> str:
    ids = next(ids for ids in ShardReader(folder.path).documents() if len(ids))
    text = vocab.decode(ids[:SAMPLE_TOKENS])
    return f"{text} ..." if len(ids) > SAMPLE_TOKENS else text


def _result(target: ShardsTarget) -> ImportResult:
    manifest = target.manifest
    return ImportResult(
        out=target.folder.shown,
        account=manifest.account.as_dict(),
        documents=manifest.account.kept,
        tokens=manifest.tokens,
        shards=len(manifest.shards),
        shards_reused=target.reused,
        trained_share=manifest.trained_share,
    )
