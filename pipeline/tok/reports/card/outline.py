"""The card as a list of headings, sentences, tables and pictures, which both of its forms then write.

Every string here is plain text. Each form escapes all of them, so none can become markup.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tok.base.account import words_of
from tok.base.sizes import counted, format_size
from tok.reports.card.facts import CardFacts, LengthCounts, PhaseCard, Quotation, SourceCard, VocabCard

MOST_LINES = 12  # of a table of counts; the rest share one
MOST_COLOURS = 8
OTHERS = "all others"


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    text: str
    is_warning: bool = False


class KeyFigures(NamedTuple):
    """A few numbers, each under its name."""

    values: dict[str, str]


class CardTable(NamedTuple):
    """A table. A float in it is a share, and is drawn as a bar."""

    header: list[str]
    rows: list[list[str | float]]
    right: Sequence[int] = ()  # the columns of numbers
    fixed: Sequence[int] = ()  # those of commands and hashes
    bold: Sequence[int] = ()  # rows


class CodeListing(NamedTuple):
    text: str
    language: str


class MixturePicture(NamedTuple):
    """Each source's share at the start and the end of each phase, which has that part of the run."""

    names: list[str]
    widths: list[float]
    starts: list[list[float]]
    ends: list[list[float]]
    length: str


CardBlock = Heading | Paragraph | KeyFigures | CardTable | CodeListing | MixturePicture | Quotation


def outline_of(card: CardFacts) -> Iterator[CardBlock]:
    yield Heading(1, "Data card")
    yield from (Paragraph(doubt, is_warning=True) for doubt in card.doubts)
    yield KeyFigures(_totals(card))
    if len(card.sources) > 1 or card.phases:
        yield _overview(card)
    if card.phases:
        yield Heading(2, "The mixture over the run")
        yield _picture(card)
        yield CardTable(
            ["phase", "tokens", "length", "shares"],
            list(map(_phase_row, range(len(card.phases)), card.phases)),
            right=(0, 1, 2),
        )
    for source in card.sources:
        yield from _source(source)
    yield from _recipe(card)


def amount(count: float) -> str:
    """Return a count in three digits, such as 9.00B."""
    for unit, size in (("T", 1e12), ("B", 1e9), ("M", 1e6), ("K", 1e3)):
        if count >= size * 0.9995 and count >= 10_000:
            return (
                f"{count / size:#.3g}".rstrip(".") + unit
                if count < size * 999.5
                else f"{count / size:,.0f}{unit}"
            )
    return f"{count:,.0f}"


def _totals(card: CardFacts) -> dict[str, str]:
    totals = {}
    if card.sources:
        totals = {
            "sources": f"{len(card.sources):,}",
            "documents": amount(sum(one.documents for one in card.sources)),
        }
    if tokens := sum(one.tokens or 0 for one in card.sources):
        totals["tokens"] = amount(tokens)
    if card.phases:
        totals["tokens in the plan"] = amount(sum(phase.tokens for phase in card.phases))
    if card.vocabs:
        totals["vocabulary"] = f"{max(vocab.size for vocab in card.vocabs):,}"
    return totals


def _overview(card: CardFacts) -> CardTable:
    rows: list[list[str | float]] = []
    for one in card.sources:
        rows.append([one.name, amount(one.documents), "" if one.tokens is None else amount(one.tokens)])
        if one.share is not None:
            rows[-1] += [f"{one.passes:,.2f}", f"{one.share:.1%}", one.share]
    header = ["source", "documents", "tokens", *(["passes", "share", ""] if card.phases else [])]
    return CardTable(header, rows, right=(1, 2, 3, 4))


def _picture(card: CardFacts) -> MixturePicture:
    drawn = [one for one in card.sources if one.share]
    largest = sorted(drawn, key=lambda one: -(one.share or 0))[: MOST_COLOURS - (len(drawn) > MOST_COLOURS)]
    names = [one.name for one in drawn if one in largest]

    def shares(by_name: Mapping[str, float]) -> list[float]:
        own = [by_name[name] for name in names]
        return own + [max(0.0, 1 - sum(own))] * (len(names) < len(drawn))

    tokens = sum(phase.tokens for phase in card.phases)
    return MixturePicture(
        names + [OTHERS] * (len(names) < len(drawn)),
        [phase.tokens / max(1, tokens) for phase in card.phases],
        [shares(phase.start) for phase in card.phases],
        [shares(phase.end) for phase in card.phases],
        f"{amount(tokens)} tokens",
    )


def _phase_row(index: int, phase: PhaseCard) -> list[str | float]:
    shares = ", ".join(f"{name} {100 * share:.3g}%" for name, share in phase.end.items() if share)
    batches = f"; {counted(phase.batch_size, 'row')} in a batch" if phase.batch_size else ""
    length = f"{phase.seq_len:,}" if phase.seq_len else ""
    return [
        str(index),
        amount(phase.tokens),
        length,
        f"{'a ramp to ' if phase.ramp else ''}{shares}{batches}",
    ]


def _source(source: SourceCard) -> Iterator[CardBlock]:
    yield Heading(2, source.name)
    yield KeyFigures(_figures(source))
    yield Paragraph(" ".join(_sentences(source)))
    yield Heading(3, "From input to rows" if source.rows else "From the input on")
    yield _funnel(source)
    if any(source.lost_to_sources.values()):
        yield Heading(3, "Duplicates of other sources")
        yield _counts("kept in", {name: count for name, count in source.lost_to_sources.items() if count})
    if source.lost_to_benchmarks:
        yield Heading(3, "Overlaps with benchmarks")
        yield _counts("excluded file", source.lost_to_benchmarks)
    if source.languages:
        yield Heading(3, "Languages")
        yield _counts("language", source.languages)
    if source.lengths:
        yield from _lengths(source.lengths)
    if source.examples:
        yield Heading(3, "Examples")
        yield from source.examples


def _figures(source: SourceCard) -> dict[str, str]:
    figures = {"documents": amount(source.documents)}
    if source.tokens is not None:
        figures["tokens"] = amount(source.tokens)
    if source.rows is not None:
        figures[f"rows of {source.seq_len:,}"] = amount(source.rows)
    if source.bytes_per_token:
        about = "about " if source.is_bytes_per_token_estimate else ""
        figures["bytes for each token"] = f"{about}{source.bytes_per_token:.2f}"
    if source.passes is not None:
        figures["passes in the plan"] = f"{source.passes:,.2f}"
    return figures


def _sentences(source: SourceCard) -> Iterator[str]:
    if source.files:
        more = (
            f" and {source.file_count - len(source.files):,} more"
            if source.file_count > len(source.files)
            else ""
        )
        size = f" ({format_size(source.input_bytes)})" if source.input_bytes else ""
        yield f"Read from {', '.join(source.files)}{more}{size}."
    if source.tokens is not None:
        rows = "" if source.rows is None else f" in {counted(source.rows, 'row')}"
        yield f"It has {counted(source.tokens, 'token')}{rows}."
    for split, documents in source.splits.items():
        yield f"Its {split} split has {counted(documents, 'document')}."
    if source.lost_to_sources and not any(source.lost_to_sources.values()):
        yield "It has no duplicate of an earlier source."
    if not source.languages:
        yield "Its languages are not known."


def _funnel(source: SourceCard) -> CardTable:
    rows: list[list[str | float]] = []
    bold, first = [], max(1, sum(step["account"]["read"] for step in source.funnel if not step["made_from"]))
    for step in source.funnel:
        account = step["account"]
        offered = sum(source.funnel[place]["account"]["kept"] for place in step["made_from"])
        left_out = {words_of(cause): count for cause, count in account["left_out"].items()}
        if not step["made_from"]:
            bold.append(len(rows))
            rows.append([f"{account['read']:,}", "read", account["read"] / first])
        elif offered > account["read"]:
            left_out = {"in another split, or not chosen": offered - account["read"]} | left_out
        rows += [[f"−{count:,}", words, count / first] for words, count in left_out.items()]
        bold.append(len(rows))
        rows.append([f"{account['kept']:,}", f"kept by tok {step['stage']}", account["kept"] / first])
        rows += [
            ["", f"of those, {count:,} {words_of(cause)}", ""] for cause, count in account["changed"].items()
        ]
    return CardTable(["documents", "", ""], rows, right=(0,), bold=bold)


def _counts(what: str, counts: Mapping[str, int]) -> CardTable:
    lines = list(counts.items())
    if len(lines) > MOST_LINES:
        rest = lines[MOST_LINES - 1 :]
        lines[MOST_LINES - 1 :] = [(f"{len(rest):,} others", sum(count for _, count in rest))]
    total = max(1, sum(counts.values()))
    return CardTable(
        ["documents", what, ""], [[f"{count:,}", name, count / total] for name, count in lines], right=(0,)
    )


def _lengths(lengths: LengthCounts) -> Iterator[CardBlock]:
    yield Heading(3, "Lengths")
    estimate = " The median and the counts are estimates, from a sample." if lengths.is_estimate else ""
    yield Paragraph(
        f"In tokens, the mean is {lengths.mean:,.1f} and the median {lengths.median:,}.{estimate}"
    )
    most, rows = max(one["documents"] for one in lengths.histogram), list[list[str | float]]()
    for one in lengths.histogram:
        label = f"{one['from']:,}–{one['to']:,}" if one["to"] > one["from"] else str(one["from"])
        rows.append([label, f"{one['documents']:,}", one["documents"] / most])
    yield CardTable(["tokens", "documents", ""], rows, right=(0, 1))


def _recipe(card: CardFacts) -> Iterator[CardBlock]:
    yield Heading(2, "Recipe")
    versions = "; ".join(f"{name} {' and '.join(own)}" for name, own in card.versions.items())
    yield Paragraph(
        f"Made with {versions}." if "tok" in card.versions else "The version of tok is not recorded."
    )
    yield from map(_vocabulary, card.vocabs)
    if card.recipe:
        yield Paragraph(
            "To make it again, give tok build this file, the same inputs and the same vocabulary."
        )
        yield CodeListing(card.recipe, "toml")
    folders = [(one.name, folder) for one in card.sources for folder in one.folders]
    folders += [("vocabulary", vocab.folder) for vocab in card.vocabs if vocab.folder]
    if folders:
        yield Paragraph(
            "The content is a hash of a folder's data, and the fingerprint of its whole manifest."
        )
        rows: list[list[str | float]] = [
            [name, one.command, one.content, one.fingerprint] for name, one in folders
        ]
        yield CardTable(["source", "flags", "content", "fingerprint"], rows, fixed=(1, 2, 3))


def _vocabulary(vocab: VocabCard) -> Paragraph:
    model = f" It is that of {', '.join(vocab.hub_models)}." if vocab.hub_models else ""
    pieces = counted(vocab.size, "piece")
    return Paragraph(
        f"The vocabulary has {pieces}, and its tokenizer.json has the checksum {vocab.checksum}.{model}"
    )
