"""`tok import`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import tok
from tok.stages.importing.options import ImportOptions
from tok_cli import hints
from tok_cli.console import Console, account_line, part_done, up_to_date
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.stages.importing.command import ImportResult


@command(ImportOptions)
def import_(
    keywords: Keywords,
    console: Console,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders, globs or URLs.")],
) -> None:
    """Make shards from ids that another tool wrote.

    \b
      tok import data/corpus --from megatron --vocab openai-community/gpt2
      tok import data/openwebtext/ --from nanogpt --vocab openai-community/gpt2
      tok import tokenized.parquet --from ids --vocab v -o shards/
    """
    from tok.base.errors import require
    from tok_cli.inputs import require_one_vocab

    require_one_vocab(keywords, "import")
    require("-" not in inputs, "standard input cannot be imported", "Write it to a file first.")
    result = tok.import_ids(inputs, **keywords)
    console.finish(result, _summary(result, keywords.get("out", ImportOptions.out)))


def _summary(result: "ImportResult", out: str) -> Iterator[str]:
    from tok.base.sizes import counted, format_duration

    if result.jobs_missing:
        yield part_done(result.jobs_missing)
        return
    parts = [result, *result.splits.values()]
    for part in parts:
        trained = "" if part.trained_share is None else f", {part.trained_share:.1%} trained on"
        counts = f"{counted(part.documents, 'document')}, {counted(part.tokens, 'token')}{trained}"
        yield f"{part.out}: {counts}, in {counted(part.shards, 'shard')}"
        yield account_line(part.account)
    if all(part.shards_reused == part.shards for part in parts):
        yield up_to_date("the shards", result.stale)
    else:
        yield f"Imported in {format_duration(result.seconds)}"
    yield f"The first document begins as follows. If it is not the text, --vocab is wrong.\n  {result.sample!r}"
    yield hints.after_shards(out)
