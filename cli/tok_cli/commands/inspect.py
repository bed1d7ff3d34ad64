"""`tok inspect`, and how it lays out an overview, a folder, a document or a row."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tok.base.account import words_of
from tok.base.printing import bar, printable
from tok.base.sizes import counted, format_size, some_of
from tok.reports.options import InspectOptions
from tok_cli import loading, removals
from tok_cli.console import Console, command_line, show, show_json, show_table
from tok_cli.flags import Keywords, command
from tok_cli.marking import marked

SHARES = ("unknown_rate", "efficiency", "trained_share")
SHOWN_APART = (
    "path",
    "kind",
    "stale",
    "fields",
    "sources",
    "histogram",
    "padding",
    "recipe",
    "account",
    "funnel",
    "languages",
    "removed_bytes",
    "cut_bytes",
)


@command(InspectOptions)
def inspect(
    keywords: Keywords,
    console: Console,
    location: Annotated[str, typer.Argument(metavar="[DIR]", help="A folder, a plan or a URL.")] = "tok-out",
) -> None:
    """Show what a folder holds, where a row came from, what cleaning removed, or what a plan will read.

    \b
      tok inspect
      tok inspect tok-out/packed --row 1234
      tok inspect clean/ --cause min_words
      tok inspect plan.toml
    """
    from tok.base.errors import require
    from tok.base.progress import Reporter
    from tok.loader.data.phase import is_plan_file
    from tok.reports.inspection import folders as inspection
    from tok.reports.inspection import tracing
    from tok.reports.loading.forecast import inspect_plan
    from tok.stages.clean.reporting.causes import inspect_cause
    from tok.storage.places import as_place

    folder = as_place(location)
    options = InspectOptions(**keywords)
    doc, row = options.doc, options.row
    reporter = Reporter(console)
    draw: Callable[[dict[str, Any]], None]
    if is_plan_file(folder):
        is_whole = doc is None and row is None and options.cause is None
        require(is_whole, "a plan has no --doc, --row or --cause", "Give those one of its folders.")
        report, draw = inspect_plan(folder, reporter), loading.draw_plan
    elif options.cause is not None:
        report, draw = inspect_cause(folder, options.cause), removals.draw_causes
    elif doc is not None:
        report, draw = tracing.inspect_document(folder, doc, reporter), _document
    elif row is not None:
        report, draw = tracing.inspect_row(folder, row, reporter), _row
    else:
        folders = inspection.folders_in(folder)
        reports = [inspection.inspect(one, reporter) for one in folders]
        report, draw = (reports[0], _folder) if folders == [folder] else ({"folders": reports}, _overview)
    console.clear()
    if console.json:
        show_json(report)
    else:
        draw(report)


def _document(report: dict[str, Any]) -> None:
    for name, field in report.get("fields", {"": report}).items():
        show(
            f"document {report['document']} {name}".rstrip()
            + f": {field['file']}:{field['line']}, {field['tokens']:,} tokens"
        )
        print(marked(field))
    _kept(report)
    if words := report.get("words"):
        lines = (
            [printable(one["word"]), str(one["tokens"]), printable(str(one.get("tag", "")))] for one in words
        )
        show_table(["word", "tokens", "tag" if "tag" in words[0] else ""], lines, left=(0, 2))


def _row(report: dict[str, Any]) -> None:
    segments, padding = counted(len(report["segments"]), "segment"), counted(report["padding"], "token")
    show(f"row {report['row']}: {segments}, {padding} of padding")
    for segment in report["segments"]:
        source = f"{segment['file']}:{segment['line']}" if segment["file"] else "its shards were not found"
        show(f"\ndocument {segment['document']}: {source}, {segment['tokens']:,} tokens")
        print(marked(segment))
        _kept(segment)


def _kept(document: dict[str, Any]) -> None:
    for name, value in document.get("kept", {}).items():
        print(printable(f"  {name}: {json.dumps(value, ensure_ascii=False)}"))


def _overview(report: dict[str, Any]) -> None:
    """Show a line or two for each folder, so that all of tok-out fits one screen."""
    folders = report["folders"]
    other_splits = {f"{folder['path']}-{split}" for folder in folders for split in folder.get("siblings", ())}
    for folder in folders:
        if folder["path"] in other_splits:
            show(f"  {folder['path']}: {_headline(folder)}")
            continue
        show(f"{folder['path']}: {_headline(folder)}")
        if folder.get("command"):
            show(f"  recipe: {folder['command']}")
    last = [folder["path"] for folder in folders if folder["path"] not in other_splits][-1]
    show(f"\nFor all about one folder: {command_line('tok', 'inspect', last)}")


def _headline(folder: dict[str, Any]) -> str:
    match folder["kind"]:
        case "corpus":
            return f"{counted(folder['documents'], 'document')} kept, {sum(folder['removed'].values()):,} removed"
        case "vocab":
            return f"{folder['model']}, {counted(folder['size'], 'piece')}"
        case "vocabs":
            return f"a vocabulary for each of {some_of(list(folder['fields']))}"
        case "shards":
            counts = f"{counted(folder['documents'], 'document')}, {counted(folder['tokens'], 'token')}"
            return f"{counts}, {format_size(folder['bytes'])}"
        case "packed":
            rows = f"{counted(folder['rows'], 'row')} of {folder['recipe']['seq_len']:,}"
            return f"{rows}, {folder['efficiency']:.2%} full, {format_size(folder['bytes'])}"
    return f"unfinished, with {counted(len(folder['missing']), 'job')} missing"


def _folder(folder: dict[str, Any]) -> None:
    show(f"{folder['path']}: {folder['kind']}")
    if folder["kind"] == "unfinished":
        _unfinished(folder)
        return
    _facts(folder)
    _funnel(folder.get("funnel", []))
    removals.draw_languages(folder.get("languages", []))
    loading.draw_origins(folder.get("sources", []))
    for name, field in folder.get("fields", {}).items():
        show(f"\n  field {name}")
        _facts(field)
        if field.get("histogram"):
            _lengths(field)


def _funnel(steps: list[dict[str, Any]]) -> None:
    """Show how many documents each stage read and kept, and under it, what became of the others."""
    lines = []
    for step in steps:
        account, earlier = step["account"], [steps[place]["account"] for place in step["made_from"]]
        offered = sum(one["kept"] for one in earlier)
        inputs = f" of {step['inputs']}" if "inputs" in step else ""
        if offered > account["read"]:
            lines.append(["", f"-{offered - account['read']:,}", "in another split, or not chosen"])
        lines.append([step["stage"], f"{account['read']:,}", f"read{inputs}"])
        lines += [["", f"-{count:,}", words_of(cause)] for cause, count in account["left_out"].items()]
        changed = "".join(f", {count:,} {words_of(cause)}" for cause, count in account["changed"].items())
        unread = f"; fields not read: {some_of(account['unread'], 10)}" if "unread" in account else ""
        lines.append(["", f"{account['kept']:,}", f"kept{changed}{unread}"])
    if lines:
        show()
        show_table(["stage", "documents", ""], lines, left=(0, 2))


def _unfinished(folder: dict[str, Any]) -> None:
    missing = folder["missing"]
    if folder["jobs"]:
        show(f"  {len(missing):,} of {folder['jobs']:,} jobs are missing")
    for job in missing[:20]:
        show(f"  job {job['job']}: {job['what']}")
    show("  Run the command that began it again.\n  With --part, job J belongs to part J mod N.")


def _facts(facts: dict[str, Any]) -> None:
    shown = {key: value for key, value in facts.items() if key not in SHOWN_APART and value not in ([], {})}
    width = max([14, *map(len, shown)])
    for key, value in shown.items():
        label = "recipe" if key == "command" else key.replace("_", " ")
        show(f"  {label:{width}} {_fact(key, value)}")


def _fact(key: str, value: Any) -> str:
    if key in SHARES:
        return f"{value:.2%}"
    if key == "longest_pieces":
        return " ".join(json.dumps(piece, ensure_ascii=False) for piece in value)
    return format_size(value) if key == "bytes" else _plain(value)


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_inner(item)}" for key, item in value.items() if item not in ([], {}))
    if isinstance(value, list):
        return some_of([_inner(item) for item in value])
    return f"{value:,}" if type(value) is int else str(value)


def _inner(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"({_plain(value)})"
    return value if isinstance(value, str) else json.dumps(value)


def _lengths(field: dict[str, Any]) -> None:
    most = max(row["documents"] for row in field["histogram"])
    show()
    show_table(
        ["tokens", "documents", ""],
        (
            [f"{r['from']:,} to {r['to']:,}", f"{r['documents']:,}", bar(r["documents"] / most)]
            for r in field["histogram"]
        ),
        left=(2,),
    )
    show()
    show_table(
        ["row length", "padding if not packed", "documents cut"],
        ([f"{r['seq_len']:,}", f"{r['unpacked']:.1%}", f"{r['cut']:.1%}"] for r in field["padding"]),
        left=(),
    )
