"""`tok import`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import tok
from tok_cli import options as o
from tok_cli.console import Console, command_line, part_done
from tok_cli.help import SELECTING

if TYPE_CHECKING:
    from tok.stages.importing.command import ImportResult


@o.command(vocabulary=o.vocabulary, console=o.reporting)
def import_(
    vocabulary: dict[str, Any],
    console: Console,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders, globs or URLs.")],
    from_: Annotated[
        str, Option("--from", metavar="megatron|llmc|nanogpt|npy|ids", help="The kind of file.")
    ],
    out: o.Out = "tok-out/shards",
    dtype: Annotated[
        str | None,
        Option(
            metavar="TYPE", help="Of ids with no header.  [default: uint16, or uint32 above 65,536 pieces]"
        ),
    ] = None,
    field: Annotated[
        str | None, Option(metavar="NAME", help="The column of ids.  [default: input_ids]")
    ] = None,
    loss_mask: Annotated[
        str | None,
        Option(
            metavar="NAME|none",
            help="The column of labels, or of 0s and 1s.  [default: labels, or a known mask]",
        ),
    ] = None,
    shard_size: o.ShardSize = "256MB",
    split: Annotated[
        str | None,
        Option(
            metavar="NAME|all",
            help="One split, or all as one.  [default: every split]",
            rich_help_panel=SELECTING,
        ),
    ] = None,
    validation: Annotated[
        list[str] | None, Option(metavar="INPUT", help="The validation split.", rich_help_panel=SELECTING)
    ] = None,
    test: Annotated[
        list[str] | None, Option(metavar="INPUT", help="The test split.", rich_help_panel=SELECTING)
    ] = None,
    workers: o.Workers = None,
    part: o.Part = None,
    ray: o.Ray = None,
    force: o.Force = False,
) -> None:
    """Make shards from ids that another tool wrote.

    \b
      tok import data/corpus --from megatron --vocab openai-community/gpt2
      tok import data/openwebtext/ --from nanogpt --vocab openai-community/gpt2
      tok import tokenized.parquet --from ids --vocab v -o shards/
    """
    from tok.base.errors import require

    vocab = vocabulary.pop("vocab")
    require(
        isinstance(vocab, str), "--vocab FIELD=V does not apply: ids have one vocabulary", "Give --vocab V."
    )
    require("-" not in inputs, "standard input cannot be imported", "Write it to a file first.")
    result = tok.import_ids(
        inputs,
        vocab,
        from_=from_.lower(),
        out=out,
        dtype=dtype,
        field=field,
        loss_mask=loss_mask,
        split=split,
        validation=validation,
        test=test,
        shard_size=shard_size,
        workers=workers,
        part=part,
        ray=ray,
        force=force,
        progress=console,
        **vocabulary,
    )
    console.finish(result, _summary(result))


def _summary(result: "ImportResult") -> Iterator[str]:
    from tok.base.sizes import counted

    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    parts = [result, *result.splits.values()]
    for part in parts:
        trained = "" if part.trained_share is None else f", {part.trained_share:.1%} trained on"
        counts = f"{counted(part.documents, 'document')}, {counted(part.tokens, 'token')}{trained}"
        yield f"{part.out}: {counts}, in {counted(part.shards, 'shard')}"
    if all(part.shards_reused == part.shards for part in parts):
        yield "Nothing to do: the shards are up to date."
    else:
        yield f"Imported in {result.seconds:.1f} s"
    yield f"The first document begins as follows. If it is not the text, --vocab is wrong.\n  {result.sample!r}"
    yield f"Next: {command_line('tok', 'pack', None if result.out == 'tok-out/shards' else result.out)}"
