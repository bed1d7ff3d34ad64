"""`tok compare`: its options, its table, and one text in each vocabulary's pieces."""

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import tok
from tok.base.printing import printable
from tok.reports.options import CompareOptions
from tok_cli.console import Console, has_colour, show, show_json, show_table
from tok_cli.flags import Keywords, command

if TYPE_CHECKING:
    from tok.reports.compare.report import Fit, Splitting

BEST = "*"
NO_FIGURE = "-"
NO_VALUE = "(no value)"
VALUE_WIDTH = 40
BACKGROUNDS = (153, 222, 157, 218, 183)  # pale colours of the 256


class ReportColumn(NamedTuple):
    title: str
    key: str
    format: str
    best: Callable[..., Any]


BYTES_PER_TOKEN = ReportColumn("bytes/\ntoken", "bytes_per_token", ".3f", max)
COLUMNS = [
    BYTES_PER_TOKEN,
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
      tok compare tok-out/vocab openai-community/gpt2 --on corpus/ --by lang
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
        _show_fits(result.results, keywords.get("by"))
    else:
        _show_splittings(result.results)


def _show_fits(fits: "list[Fit]", by: str | None) -> None:
    is_estimate = any(fit.estimated_tokens_error != 0 for fit in fits)
    several_fields = len({fit.field for fit in fits}) > 1
    for (corpus, field), same in itertools.groupby(fits, lambda fit: (fit.corpus, fit.field)):
        title = f"{corpus}, field {field}" if several_fields else corpus
        if by is None:
            _show_rivals(title, list(same), is_estimate)
        else:
            _show_values(title, list(same), printable(by), is_estimate)
    best = "of its column" if by is None else "of the vocabularies, for that value"
    marks = f"{BEST} is the best {best}. " if len({fit.vocab for fit in fits}) > 1 else ""
    estimate = (
        "an estimate for the whole corpus, with its error at 95%"
        if is_estimate
        else "those of the whole corpus"
    )
    show(f"{marks}Tokens in all are {estimate}.")


def _show_rivals(title: str, rivals: "list[Fit]", is_estimate: bool) -> None:
    show(f"{title}: {_measured(rivals[:1])}")
    rows = ([_marked(fit.vocab, [fit]), f"{fit.size:,}", *_cells(fit, rivals, is_estimate)] for fit in rivals)
    show_table(["vocabulary", "size", *_titles(is_estimate)], rows)
    show()


def _show_values(title: str, fits: "list[Fit]", by: str, is_estimate: bool) -> None:
    """Show a table for each vocabulary, and last one that has them side by side. Each has a row for each value."""
    from tok.base.sizes import format_size

    by_value = [list(same) for _, same in itertools.groupby(fits, lambda fit: repr(fit.value))]
    by_vocab = list(zip(*by_value, strict=True))
    named = list(zip(_value_names([fit.value for fit in by_vocab[0]]), by_value, strict=True))
    for index, first in enumerate(by_value[0]):
        show(f"{title}, with {first.vocab} of {first.size:,} pieces")
        rows = (
            [_marked(name, [rivals[index]]), *_cells(rivals[index], rivals, is_estimate)]
            for name, rivals in named
        )
        show_table([by, *_titles(is_estimate)], rows)
        show()

    show(f"{title}: {_measured(by_vocab[0])}, and the bytes for each token")
    vocabs = ["/\n".join(printable(_marked(own[0].vocab, own)).rsplit("/", 1)) for own in by_vocab]
    rows = (
        [
            name,
            f"{rivals[0].documents:,}",
            format_size(rivals[0].bytes),
            *(_cell(BYTES_PER_TOKEN, fit, rivals) for fit in rivals),
        ]
        for name, rivals in named
    )
    show_table([by, "documents", "text", *vocabs], rows)
    show()


def _value_names(values: list[Any]) -> list[str]:
    """Return each value as a table shows it. Text is in quotes where it could be misread without them."""
    others = {NO_VALUE, *(str(value).lower() for value in values if not isinstance(value, str | None))}
    names = []
    for value in values:
        if not isinstance(value, str):
            name = NO_VALUE if value is None else str(value).lower()
        else:
            is_plain = value.isprintable() and value == value.strip() and value not in others
            name = value if is_plain else repr(value)
        half = VALUE_WIDTH // 2
        names.append(name if len(name) <= VALUE_WIDTH else f"{name[: half - 1]}…{name[-half:]}")
    return names


def _measured(fits: "Sequence[Fit]") -> str:
    from tok.base.sizes import counted, format_size

    documents, size = sum(fit.documents for fit in fits), sum(fit.bytes for fit in fits)
    return f"{counted(documents, 'document')}, {format_size(size)}"


def _marked(name: str, fits: "Sequence[Fit]") -> str:
    return f"{name} (in-sample)" if any(fit.in_sample for fit in fits) else name


def _titles(is_estimate: bool) -> list[str]:
    titles = [column.title for column in COLUMNS]
    return [*titles, "error"] if is_estimate else titles


def _cells(fit: "Fit", rivals: "list[Fit]", is_estimate: bool) -> list[str]:
    cells = [_cell(column, fit, rivals) for column in COLUMNS]
    return [*cells, _error(fit)] if is_estimate else cells


def _error(fit: "Fit") -> str:
    error = fit.estimated_tokens_error
    return "unknown" if error is None else f"±{error / (fit.estimated_tokens or 1):.1%}"


def _cell(column: ReportColumn, fit: "Fit", rivals: "list[Fit]") -> str:
    value = getattr(fit, column.key)
    if value is None:
        return f"{NO_FIGURE} "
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
