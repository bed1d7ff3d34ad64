"""`tok pack`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tok
from tok.stages.pack.options import PackOptions
from tok_cli import hints
from tok_cli.console import Console, part_done
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.stages.pack.command import PackResult


@command(PackOptions)
def pack(
    keywords: Keywords,
    console: Console,
    shards: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SHARDS]...", help=f"[default: {PackOptions.shards}]", show_default=False),
    ] = None,
) -> None:
    """Mix shards and pack them into rows of one length.

    \b
      tok pack --seq-len 1024
      tok pack web/ code/ --strategy concat -o mixed/
      tok pack chats/ --seq-len 4096 --overflow drop
    """
    result = tok.pack(shards or PackOptions.shards, **keywords)
    console.finish(result, _summary(result, keywords.get("out", PackOptions.out)))


def _summary(result: "PackResult", out: str) -> Iterator[str]:
    from tok.base.sizes import counted
    from tok.stages.pack.framing import spell_frame
    from tok.tokens.packed.reader import Packed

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
        if details := "; ".join(_details(part)):
            yield f"  {details}"
    if all(part.files_reused == part.files for part in parts):
        yield "Nothing to do: the rows are up to date."
    else:
        yield f"Packed in {result.seconds:.1f} s; {result.strategy}"
    if not Packed(out).framed:
        yield f"Frame: {spell_frame(result.bos, result.frame, result.eos)}"
    elif result.frame != "none":
        yield f"Frame of the plain text: {spell_frame(result.bos, result.frame, result.eos)}"
    yield hints.after_pack(out, result.rows)


def _details(result: "PackResult") -> Iterator[str]:
    if result.trained_share is not None:
        yield f"{result.trained_share:.1%} of the tokens are trained on"
    if result.documents_truncated or result.documents_dropped:
        yield f"too long for a row: {result.documents_truncated:,} truncated, {result.documents_dropped:,} dropped"
