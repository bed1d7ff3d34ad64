"""`tok vocab`."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

import msgspec

from tok.base.errors import require
from tok.base.folders import PRIVATE, Folder
from tok.base.jobs import Scheduler
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.base.workers import usable_cores
from tok.corpus.options import CorpusOptions, as_names
from tok.corpus.selection import Planner
from tok.corpus.skips import Skips
from tok.corpus.splits import Corpus, open_corpus
from tok.stages.counting import JOB_BYTES, Counting
from tok.stages.origin import Origin, corpus_arguments, note_origin, origin_of
from tok.stages.vocab_run import VocabRun
from tok.vocab.folder import PerFieldManifest, VocabManifest, save_vocab, subfolder_name
from tok.vocab.learning import Learning
from tok.vocab.roles import given_roles
from tok.vocab.tokenizer_json import Normalizer
from tok.vocab.vocabulary import Vocab

WORKER_BYTES = 400_000_000  # of --memory for each counting thread, whose caches take a quarter of that


def learn_vocab(
    corpus: Any = None,
    size: int = 30_000,
    *,
    out: str | os.PathLike[str] | None = None,
    split: str = "train",
    fraction: float = 1.0,
    seed: int = 0,
    reserved_tokens: Sequence[str] = (),
    pad: str | None = None,
    unk: str | None = None,
    bos: str | None = None,
    eos: str | None = None,
    mask: str | None = None,
    extra_ids: int = 0,
    cased: bool = False,
    strip_accents: bool | None = None,
    min_count: int = 1,
    max_word_length: int = 100,
    max_alphabet: int | None = None,
    memory: int | str = "2GB",
    per_field: bool = False,
    curve: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
    **options: Unpack[CorpusOptions],
) -> Any:
    """Learn a WordPiece vocabulary, and write it only if given `out`.

    Returns a Vocab, whose `report` has the keys of `tok vocab --json`; with `per_field`, a dict of them.
    """
    started, reporter = time.perf_counter(), Reporter(progress)
    learning = Learning(
        size=size,
        normalizer=Normalizer(not cased, not cased if strip_accents is None else strip_accents),
        reserved=as_names(reserved_tokens),
        names=given_roles({"pad": pad, "unk": unk, "bos": bos, "eos": eos, "mask": mask}),
        extra_ids=extra_ids,
        min_count=min_count,
        max_word_length=max_word_length,
        max_alphabet=max_alphabet,
        memory_bytes=parse_size("--memory", memory),
    )
    folder = None if out is None else Folder(out)
    opened = open_corpus(corpus, options, split, reporter)
    names = opened.reading.names
    require(
        not (curve and per_field),
        "--curve does not combine with --per-field",
        "Run it for one --field at a time.",
    )
    require(
        not curve or not any(source.once for source in opened.sources),
        "--curve reads the corpus several times, and a pipe can be read only once",
        "Write it to a file first.",
    )
    old = folder.claim(PerFieldManifest if per_field else VocabManifest, force) if folder else None
    if ray is None:
        workers = min(
            usable_cores() if workers is None else workers, max(1, learning.memory_bytes // WORKER_BYTES)
        )
    groups = [[i] for i in range(len(names))] if per_field else [list(range(len(names)))]
    scheduler = Scheduler(workers, ray=ray)
    with scheduler.session():
        run = VocabRun(
            Planner(opened, JOB_BYTES, scheduler, reporter, folder),
            Counting(opened.reading, learning, groups, seed),
            split,
        )
        skips = Skips(folder.path / PRIVATE / "skipped.jsonl" if folder else None)
        vocabs = run.learn_all(fraction, skips, warn_of_accents=strip_accents is None)
        points = run.curve(fraction, vocabs[0].report.documents) if curve else []
    opened.check_unchanged()
    reporter.before_commit()

    by_field = dict(zip(names, vocabs, strict=False))
    if folder:
        recipe = _recipe(opened, learning, split, fraction, seed)
        origin = Origin(corpus_arguments(corpus, options, opened), split="all" if opened.unclear else None)
        for name, vocab in by_field.items():
            target = Folder(os.path.join(folder.shown, subfolder_name(name))) if per_field else folder
            save_vocab(vocab, target.shown, recipe, force)
            note_origin(target, origin)
            vocab._origin, vocab.report = str(target.path), replace(vocab.report, out=target.shown)
            _warn_of_old_shards(folder, vocab, reporter)
        if per_field:
            folder.commit(
                PerFieldManifest(folders={name: subfolder_name(name) for name in names}), old, force
            )
            note_origin(folder, origin)
    best = min((point.tokens_per_word for point in points), default=0)
    fields = {name: vocab.report for name, vocab in by_field.items()} if per_field else {}
    for vocab in vocabs:
        vocab.report = replace(
            vocab.report,
            seconds=time.perf_counter() - started,
            curve=points,
            enough_fraction=next((p.fraction for p in points if p.tokens_per_word <= best * 1.01), None),
            fields=fields,
            warnings=reporter.warnings,
        )
    return by_field if per_field else vocabs[0]


def _recipe(corpus: Corpus, learning: Learning, split: str, fraction: float, seed: int) -> dict[str, Any]:
    return {
        "inputs": [(file.name, file.size) for source in corpus.sources for file in source.files],
        "reading": msgspec.to_builtins(corpus.reading.recipe()),
        "split": split,
        "fraction": fraction,
        "seed": seed,
        **asdict(learning),
    }


def _warn_of_old_shards(folder: Folder, vocab: Vocab, reporter: Reporter) -> None:
    for beside in sorted(folder.path.parent.iterdir()):
        if origin_of(beside).vocabs.get(vocab._origin, vocab.checksum) != vocab.checksum:
            reporter.warn(
                f"{beside} was made with the vocabulary that this replaces; run `tok shard --force`"
            )
            return
