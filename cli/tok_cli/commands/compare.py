"""`tok compare`: its options, its table, and one text in each vocabulary's pieces."""

import itertools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import tok
from tok.reports.options import CompareOptions
from tok_cli.console import Console, has_colour, printable, show, show_json, show_table
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.reports.compare.report import Fit, Splitting

BEST = "*"
BACKGROUNDS = (153, 222, 157, 218, 183)  # pale colours of the 256


class ReportColumn(NamedTuple):
    title: str
    key: str
    format: str
    best: Callable[..., Any] | None


COLUMNS = [
    ReportColumn("size", "size", ",", None),
    ReportColumn("bytes/\ntoken", "bytes_per_token", ".3f", max),
    ReportColumn("tokens/\nword", "tokens_per_word", ".3f", min),
    ReportColumn("unknown", "unknown_rate", ".2%", min),
    ReportColumn("single\nbyte", "single_byte_rate", ".1%", min),
    ReportColumn("pieces\nused", "pieces_used", ".1%", max),
    ReportColumn("lossless", "lossless", ".1%", max),
    ReportColumn("tokens\nin all", "estimated_tokens", ",", min),
]


@command(CompareOptions)
def compare(
    keywords: Keywords,
    console: Console,
    vocabs: Annotated[
        list[str],
        typer.Argument(
            metavar="VOCAB...", help="Folders, tokenizer.json files or hub models.", show_default=False
        ),
    ],
) -> None:
    """Compare vocabularies on your own text.

    \b
      tok compare tok-out/vocab openai-community/gpt2 --on prose/ --on code/ --fraction 0.01
      tok compare tok-out/vocab openai-community/gpt2 --text 'def naïve(x): return 1024'
    """
    from tok_cli.inputs import as_inputs

    if "on" in keywords:
        keywords["on"] = {corpus: as_inputs([corpus]) for corpus in keywords["on"]}
    result = tok.compare(vocabs, **keywords)
    console.clear()
    if console.json:
        show_json(result)
    elif "text" not in keywords:
        _show_fits(result.results)
    else:
        _show_splittings(result.results)


def _show_fits(fits: "list[Fit]") -> None:
    from tok.base.sizes import counted, format_size

    is_estimate = any(fit.estimated_tokens_error != 0 for fit in fits)
    several_fields = len({fit.field for fit in fits}) > 1
    for (corpus, field), same in itertools.groupby(fits, lambda fit: (fit.corpus, fit.field)):
        rivals = list(same)
        title = f"{corpus}, field {field}" if several_fields else corpus
        show(f"{title}: {counted(rivals[0].documents, 'document')}, {format_size(rivals[0].bytes)}")
        titles = ["vocabulary", *(column.title for column in COLUMNS), "error"]
        rows = [
            [_name(fit), *(_cell(column, fit, rivals) for column in COLUMNS), _error(fit)] for fit in rivals
        ]
        shown = slice(None if is_estimate else -1)
        show_table(titles[shown], (row[shown] for row in rows))
        show()
    marks = f"{BEST} is the best of its column. " if len({fit.vocab for fit in fits}) > 1 else ""
    estimate = (
        "an estimate for the whole corpus, with its error at 95%"
        if is_estimate
        else "those of the whole corpus"
    )
    show(f"{marks}Tokens in all are {estimate}.")


def _error(fit: "Fit") -> str:
    error = fit.estimated_tokens_error
    return "unknown" if error is None else f"±{error / max(1, fit.estimated_tokens):.1%}"


def _name(fit: "Fit") -> str:
    return f"{fit.vocab} (in-sample)" if fit.in_sample else fit.vocab


def _cell(column: ReportColumn, fit: "Fit", rivals: "list[Fit]") -> str:
    value = getattr(fit, column.key)
    if column.best is None:
        return format(value, column.format)
    is_best = len(rivals) > 1 and value == column.best(getattr(rival, column.key) for rival in rivals)
    return format(value, column.format) + (BEST if is_best else " ")


def _show_splittings(splittings: "list[Splitting]") -> None:
    from tok.base.sizes import counted

    coloured = has_colour(sys.stdout)
    for splitting in splittings:
        loss = "" if splitting.lossless else ", which decode to other text"
        show(f"{splitting.vocab}: {counted(splitting.tokens, 'token')}{loss}")
        pieces = [printable(piece).replace("\n", r"\n").replace("\t", r"\t") for piece in splitting.pieces]
        if coloured:
            backgrounds = itertools.cycle(BACKGROUNDS)
            print("  " + "".join(typer.style(piece, fg=16, bg=next(backgrounds)) for piece in pieces))
        else:
            print("  " + "│".join(pieces))
