"""`tok pack`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tok
from tok.stages.pack.options import PackOptions
from tok_cli import hints
from tok_cli.console import Console, account_line, part_done, up_to_date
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
      tok pack --seq-len 4096 --max-tokens 4095 -o short/
      tok pack --seq-len 32768 --min-tokens 4096 -o long/
    """
    result = tok.pack(shards or PackOptions.shards, **keywords)
    console.finish(result, _summary(result, keywords.get("out", PackOptions.out)))


def _summary(result: "PackResult", out: str) -> Iterator[str]:
    from tok.base.sizes import counted, format_duration
    from tok.stages.pack.framing import spell_frame
    from tok.tokens.packed.reader import Packed

    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    parts = [result, *result.splits.values()]
    for part in parts:
        trained = (
            "" if part.trained_share is None else f", {part.trained_share:.1%} of the tokens are trained on"
        )
        yield (
            f"{part.out}: {counted(part.rows, 'row')} of {part.seq_len:,}, {part.efficiency:.2%} full, "
            f"from {counted(part.documents, 'document')}{trained}"
        )
        yield account_line(part.account)
    if all(part.files_reused == part.files for part in parts):
        yield up_to_date("the rows", result.stale)
    else:
        yield f"Packed in {format_duration(result.seconds)}; {result.strategy}"
    if not Packed(out).framed:
        yield f"Frame: {spell_frame(result.bos, result.frame, result.eos)}"
    elif result.frame != "none":
        yield f"Frame of the plain text: {spell_frame(result.bos, result.frame, result.eos)}"
    yield hints.after_pack(out, result.rows)
