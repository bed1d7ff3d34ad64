"""How the command line lays out what `tok clean` removed: its funnel, its languages, and the samples of a cause."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tok.base.account import words_of
from tok.base.printing import printable
from tok.base.sizes import format_size, in_short
from tok_cli.console import show

if TYPE_CHECKING:
    from tok.stages.clean.reporting.result import CleanResult

SHOWN_LANGUAGES = 8
NO_TEXT = (
    "skipped",
    "not_page",
    "not_served",
    "no_text",
)  # causes whose records have none to measure or to show


def funnel_lines(result: "CleanResult") -> Iterator[str]:
    """Yield a line for each cause, in the order in which they apply, and then one for each language."""
    import msgspec

    for cause, count in result.account["left_out"].items():
        size = "" if cause in NO_TEXT else f" ({format_size(result.removed_bytes[cause])})"
        yield f"  {count:>9,} {words_of(cause)}{size}  [{cause}]"
    if changed := result.account["changed"] | {
        cause: result.account["changed"].get(cause, 0) for cause in result.cut_bytes
    }:
        yield "Among those kept:"
    for cause, count in changed.items():
        cut = result.cut_bytes.get(cause, 0)
        yield f"  {count:>9,} {words_of(cause)}{f' ({format_size(cut)} cut in all)' if cut > 0 else ''}  [{cause}]"
    yield from _language_lines(msgspec.to_builtins(result.languages))


def _language_lines(languages: Sequence[dict[str, Any]]) -> Iterator[str]:
    if languages:
        yield "Languages:"
    in_order = sorted(languages, key=lambda one: not one["kept"])
    for one in in_order[:SHOWN_LANGUAGES]:
        removed = one["removed"]
        documents, size = (
            one["kept"] + sum(removed.values()),
            one["kept_bytes"] + sum(one["removed_bytes"].values()),
        )
        kept = f"kept {one['kept']:,} ({format_size(one['kept_bytes'])})" if one["kept"] else "none kept"
        most = f"; most went for {max(removed, key=removed.__getitem__)}" if removed else ""
        yield f"  {documents:>9,} {printable(one['language'])} ({format_size(size)}): {kept}{most}"
    if others := in_order[SHOWN_LANGUAGES:]:
        documents = sum(one["kept"] + sum(one["removed"].values()) for one in others)
        yield f"  {documents:>9,} in {len(others):,} more, which --json lists"


def worth_a_look(result: "CleanResult") -> str | None:
    """Return the cause that took the most text, if any took some."""
    sizes = result.removed_bytes | result.cut_bytes
    cause = max(sizes, key=sizes.__getitem__)
    return cause if sizes[cause] > 0 else None


def draw_languages(languages: Sequence[dict[str, Any]]) -> None:
    if languages:
        show()
    for line in _language_lines(languages):
        show(line)


def draw_causes(report: dict[str, Any]) -> None:
    for number, cause in enumerate(report["causes"]):
        size = f" ({format_size(cause['bytes'])})" if cause["bytes"] > 0 else ""
        threshold = "" if cause["threshold"] is None else f"; the threshold is {in_short(cause['threshold'])}"
        heading = f"{cause['cause']}: {cause['documents']:,} {cause['meaning']}{size}{threshold}"
        print(f"\n{heading}" if number else heading)
        for sample in cause["samples"]:
            value = "" if sample["value"] is None else f"  [{in_short(sample['value'])}]"
            print("\n" + printable(f"{sample['file']}:{sample['line']}{value}"))
            for line in filter(str.strip, sample["text"].split("\n")):
                print(f"  | {printable(line)}")
        if cause["lines"]:
            print("\nThe commonest lines that were removed:")
        for line in cause["lines"]:
            print(f"  {line['count']:>9,} × {printable(line['text'])}")
