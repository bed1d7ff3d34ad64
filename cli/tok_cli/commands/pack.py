"""`tok pack`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, command_line, part_done
from tok_cli.help import TOKENS

if TYPE_CHECKING:
    from tok.stages.pack.command import PackResult


@o.command(console=o.reporting)
def pack(
    console: Console,
    shards: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SHARDS]...", help="[default: tok-out/shards]", show_default=False),
    ] = None,
    out: o.Out = "tok-out/packed",
    seq_len: Annotated[int, Option(metavar="N", help="Tokens in a row.")] = 512,
    strategy: Annotated[
        str, Option(metavar="best-fit|concat", help="best-fit cuts only what is longer than a row.")
    ] = "best-fit",
    frame: Annotated[
        str | None,
        Option(
            metavar="segment|document|none",
            help="What gets the start and end tokens.  [default: segment for an encoder's vocabulary, else document]",
        ),
    ] = None,
    overflow: Annotated[
        str, Option(metavar="error|drop|truncate", help="For a conversation that is longer than a row.")
    ] = "error",
    file_size: Annotated[str, Option(metavar="SIZE", help="Bytes of tokens in each file.")] = "64MB",
    seed: o.Seed = 0,
    field: o.Field = None,
    bos: o.Bos = None,
    eos: o.Eos = None,
    pad: o.Pad = None,
    no_bos: Annotated[bool, Option("--no-bos", help="Add no start token.", rich_help_panel=TOKENS)] = False,
    no_eos: Annotated[bool, Option("--no-eos", help="Add no end token.", rich_help_panel=TOKENS)] = False,
    workers: o.Workers = None,
    part: o.Part = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Mix shards and pack them into rows of one length.

    \b
      tok pack --seq-len 1024
      tok pack web/ code/ --strategy concat -o mixed/
      tok pack chats/ --seq-len 4096 --overflow drop
    """
    result = tok.pack(
        shards or "tok-out/shards",
        seq_len,
        out=out,
        strategy=strategy,
        frame=frame,
        file_size=file_size,
        seed=seed,
        field=field,
        bos=bos,
        eos=eos,
        pad=pad,
        no_bos=no_bos,
        no_eos=no_eos,
        overflow=overflow,
        workers=workers,
        part=part,
        ray=ray,
        force=force,
        progress=console,
    )
    console.finish(result, _summary(result))


def _summary(result: "PackResult") -> Iterator[str]:
    from tok.base.sizes import counted
    from tok.stages.pack.framing import spell_frame

    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    parts = [result, *result.splits.values()]
    for part in parts:
        empty = f", {part.documents_empty:,} empty left out" if part.documents_empty else ""
        yield (
            f"{part.out}: {counted(part.rows, 'row')} of {part.seq_len:,}, {part.efficiency:.2%} full, "
            f"from {counted(part.documents, 'document')} ({part.documents_cut:,} cut{empty})"
        )
        if part.trained_share is not None:
            yield f"  {part.trained_share:.1%} of the tokens are trained on{_too_long(part)}"
    if all(part.files_reused == part.files for part in parts):
        yield "Nothing to do: the rows are up to date."
    else:
        yield f"Packed in {result.seconds:.1f} s; {result.strategy}"
    if result.trained_share is None:
        yield f"Frame: {spell_frame(result.bos, result.frame, result.eos)}"
    elif result.frame != "none":
        yield f"Frame of the plain text: {spell_frame(result.bos, result.frame, result.eos)}"
    measure = command_line("tok", "bench", None if result.out == "tok-out/packed" else result.out)
    yield f"Next: {measure}, or in Python: tok.Loader({result.out!r}, batch_size={min(32, result.rows)})"


def _too_long(result: "PackResult") -> str:
    if not result.documents_truncated and not result.documents_dropped:
        return ""
    return f"; too long for a row: {result.documents_truncated:,} truncated, {result.documents_dropped:,} dropped"
