"""`tok clean`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import tok
from tok.stages.clean.options import CleanOptions
from tok_cli import hints, removals
from tok_cli.console import Console, command_line
from tok_cli.flags import Inputs, Keywords, command

if TYPE_CHECKING:
    from tok.corpus.sources.cleaned import Example
    from tok.stages.clean.reporting.result import CleanResult


@command(CleanOptions)
def clean(keywords: Keywords, console: Console, inputs: Inputs = None) -> None:
    """Filter, edit and deduplicate a corpus, and drop what overlaps a benchmark.

    \b
      tok clean crawl/ -o clean/
      tok clean more/ --after clean/ -o clean-more/
      tok clean crawl/ --lang en,de --quality fineweb --repeated-lines 100 --redact email,ip
      tok clean crawl/ --dedup near --exclude benchmarks/ --min-chars 200 --block-urls domains.txt
      tok clean crawl/ --quality gopher --rule min_words=20 --fraction 1% --removed removed.jsonl
      tok clean crawl/ --classify score=model.bin:hq --where 'score > 0.02' --apply mine.py:tidy
    """
    from tok_cli.inputs import given_or_piped

    result = tok.clean(given_or_piped(inputs, keywords), **keywords)
    out = keywords.get("out", CleanOptions.out)
    console.finish(result, _unfinished(result) if result.jobs_missing else _summary(result, out))


def _unfinished(result: "CleanResult") -> Iterator[str]:
    if result.grouped:
        yield f"The duplicates are known, and this part has written its share. Jobs still to do: {result.jobs_missing:,}."
        yield "Run the other parts again to write theirs; the one that finishes last commits."
    else:
        yield f"This part's share of this round is done. Jobs still to do: {result.jobs_missing:,}."
        yield "The part that finishes last goes on to the next round; then run every part again."


def _summary(result: "CleanResult", out: str) -> Iterator[str]:
    from tok.base.sizes import counted, format_duration, format_size

    splits = ", ".join(f"{name} {count:,}" for name, count in result.splits.items())
    yield (
        f"{result.out}: kept {result.kept:,} of {counted(result.account['read'], 'document')} "
        f"({format_size(result.kept_bytes)} of text{f'; {splits}' if len(result.splits) > 1 else ''}), "
        f"in {counted(result.files, 'file')}"
    )
    yield from removals.funnel_lines(result)
    for folder, count in result.after.items():
        yield f"Of the duplicates, {count:,} are of documents in {folder}"
    if result.runs_without_letters:
        yield f"No evidence, as they have no letter: {counted(result.runs_without_letters, 'run')} of the excluded items"
    if result.runs_too_common:
        yield (
            f"No evidence, as over 1% of the documents have them: {counted(result.runs_too_common, 'run')}; "
            f"{counted(result.documents_spared, 'document')} had no other, and did not go for that"
        )
    yield from _examples("The largest groups of duplicates:", result.groups)
    yield from _examples("The excluded items that matched most:", result.excluded_items)
    if result.unchanged:
        yield (
            "The folder is as it was, but stale; see the warning."
            if result.stale
            else "The folder is up to date."
        )
    else:
        yield f"Cleaned in {format_duration(result.seconds)}"
    if cause := removals.worth_a_look(result):
        yield f"To read what went: {command_line('tok', 'inspect', out, '--cause', cause)}"
    yield hints.after_clean(out)


def _examples(title: str, examples: list["Example"]) -> Iterator[str]:
    if examples:
        yield title
    for example in examples:
        yield f"  {example.documents:>9,} × {example.file}:{example.line}  {example.text}"
