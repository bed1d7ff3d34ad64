"""`tok pack`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, command_line, part_done

if TYPE_CHECKING:
    from tok.stages.packing import PackResult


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
            metavar="segment|document",
            help="What gets the start and end tokens.  [default: segment for best-fit with a start token]",
        ),
    ] = None,
    file_size: Annotated[str, Option(metavar="SIZE", help="Bytes of tokens in each file.")] = "64MB",
    seed: o.Seed = 0,
    field: o.Field = None,
    bos: o.Bos = None,
    eos: o.Eos = None,
    pad: o.Pad = None,
    workers: o.Workers = None,
    part: o.Part = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Mix shards and pack them into rows of one length.

    \b
      tok pack --seq-len 1024
      tok pack web/ code/ --strategy concat -o mixed/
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
        workers=workers,
        part=part,
        ray=ray,
        force=force,
        progress=console,
    )
    console.finish(result, _summary(result))


def _summary(result: "PackResult") -> Iterator[str]:
    from tok.base.sizes import counted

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
    if all(part.files_reused == part.files for part in parts):
        yield "Nothing to do: the rows are up to date."
    else:
        yield f"Packed in {result.seconds:.1f} s; {result.strategy}, each {result.frame} framed"
    measure = command_line("tok", "bench", result.out != "tok-out/packed" and result.out)
    yield f"Next: {measure}, or in Python: tok.Loader({result.out!r}, batch_size={min(32, result.rows)})"
