"""`tok pack`: shards folders go in, and a folder of packed rows for each split comes out."""

import itertools
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from tok.base.errors import TokError, require, require_choice, require_integer
from tok.base.progress import Callback, Reporter
from tok.base.sizes import parse_size
from tok.run.scheduler import Scheduler
from tok.stages.driver.drive import Run, Stage, Target, drive, siblings_of
from tok.stages.pack.checking import check_sources
from tok.stages.pack.framing import FrameOptions, frame_pieces, with_frame
from tok.stages.pack.job import fill_manifest, look_up, pack_job
from tok.stages.pack.overflow import OVERFLOWS, refuse_overflow
from tok.stages.pack.preparing import plan_folder
from tok.stages.pack.sources import open_sources, shared_vocab, sibling_sources
from tok.storage.folders.folder import Folder
from tok.storage.guard import Guard, identities_of
from tok.storage.store import MANIFEST
from tok.tokens.packed.manifest import PackedManifest, Packing
from tok.tokens.token_arrays import trained_share
from tok.vocab.roles import given_roles

PathLike = str | os.PathLike[str]
LONGEST_ROW = 1 << 24
PACKING = Stage("packing", pack_job, look_up, fill_manifest)


@dataclass(frozen=True)
class PackResult:
    out: str
    rows: int
    efficiency: float  # the share of positions that are not padding
    tokens: int  # with the start and end tokens
    documents: int
    documents_cut: int
    documents_empty: int  # left out
    seq_len: int
    strategy: str
    frame: str
    files: int
    files_reused: int
    jobs_missing: int = 0  # with `part`, those still to do; nothing is committed until there are none
    seconds: float = 0.0
    splits: dict[str, "PackResult"] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    bos: str | None = None  # the frame's pieces
    eos: str | None = None
    trained_share: float | None = None  # of the tokens; None where there are no conversations
    documents_truncated: int = 0  # conversations that were longer than a row
    documents_dropped: int = 0


def pack(
    shards: PathLike | Sequence[PathLike] = "tok-out/shards",
    seq_len: int = 512,
    *,
    out: PathLike = "tok-out/packed",
    strategy: str = "best-fit",
    frame: str | None = None,
    file_size: int | str = "64MB",
    seed: int = 0,
    field: str | None = None,
    bos: str | None = None,
    eos: str | None = None,
    pad: str | None = None,
    no_bos: bool = False,
    no_eos: bool = False,
    overflow: str = "error",
    workers: int | None = None,
    part: str | tuple[int, int] | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
) -> PackResult:
    """Mix the documents of one or several shards folders, and pack them into rows of `seq_len` tokens."""
    started, reporter = time.perf_counter(), Reporter(progress)
    given = given_roles({"bos": bos, "eos": eos, "pad": pad})
    framing = FrameOptions(frame, given, no_bos, no_eos)
    _check_arguments(seq_len, strategy, framing)
    require_choice("--overflow", overflow, OVERFLOWS)
    run = Run(Scheduler.of(workers, part, ray), reporter, force)
    unframed = Packing(int(seq_len), strategy, "none", parse_size("--file-size", file_size), int(seed))

    sources = open_sources([shards] if isinstance(shards, str | os.PathLike) else shards, field, reporter)
    folder = Folder(out, Guard(identities_of(source.path / MANIFEST for source in sources)))
    vocab = shared_vocab(sources, given, reporter)
    packing = with_frame(unframed, framing, sources, vocab)
    siblings = sibling_sources(sources, field, reporter)
    if overflow == "error":
        refuse_overflow(itertools.chain(sources, *siblings.values()), packing.seq_len)
    elif any(source.has_conversations for source in sources):
        packing = msgspec.structs.replace(packing, overflow=overflow)
    else:
        reporter.warn("--overflow does nothing here: it is for conversations, and plain text is cut to fit")
    plans = [
        plan_folder(folder.sibling(split), split, group, packing, vocab, force)
        for split, group in siblings.items()
    ]
    main = plan_folder(folder, "train", sources, packing, vocab, force)
    plans.append(main)
    with run.scheduler.session():
        for plan in plans:
            check_sources(plan, run)
        missing = drive(PACKING, plans, run, lambda: _check_rows(main.target.manifest))

    return replace(
        _result(main.target, missing),
        seconds=time.perf_counter() - started,
        splits={target.split: _result(target, missing) for target in siblings_of(plans)},
        warnings=reporter.warnings,
    )


def _check_arguments(seq_len: int, strategy: str, framing: FrameOptions) -> None:
    require_integer("--seq-len", seq_len, 1)
    require(
        seq_len <= LONGEST_ROW, f"--seq-len cannot be {seq_len:,}", f"The longest row is {LONGEST_ROW:,}."
    )
    require_choice("--strategy", strategy, ("best-fit", "concat"))
    framing.check(strategy)


def _check_rows(manifest: PackedManifest) -> None:
    if not manifest.rows and any(file.dropped for file in manifest.files):
        raise TokError("every conversation was dropped, as too long for a row", "Give a larger --seq-len.")
    if not manifest.rows:
        raise TokError("a single token makes no row, as nothing follows it", "Give more text, or a frame.")


def _result(target: Target[PackedManifest], missing: int) -> PackResult:
    manifest, packing = target.manifest, target.manifest.recipe
    documents = sum(file.documents for file in manifest.files)
    dropped = sum(file.dropped for file in manifest.files)
    start, end = frame_pieces(packing, manifest.vocab)
    return PackResult(
        out=target.folder.shown,
        rows=manifest.rows,
        efficiency=manifest.tokens / max(1, manifest.rows * packing.seq_len),
        tokens=manifest.tokens,
        documents=documents,
        documents_cut=sum(file.cut for file in manifest.files),
        documents_empty=0
        if missing
        else sum(source.documents for source in manifest.sources) - documents - dropped,
        seq_len=packing.seq_len,
        strategy=packing.strategy,
        frame=packing.frame,
        files=len(manifest.files),
        files_reused=target.reused,
        jobs_missing=missing,
        bos=start,
        eos=end,
        trained_share=trained_share(manifest),
        documents_truncated=sum(file.truncated for file in manifest.files),
        documents_dropped=dropped,
    )
