"""`tok inspect`."""

import json
import textwrap
from typing import Annotated, Any

import typer
from typer import Option

from tok_cli import options as o
from tok_cli import training
from tok_cli.chat import marked
from tok_cli.console import Console, bar, show, show_json, show_table

SHARES = ("unknown_rate", "efficiency", "trained_share")


@o.command(console=o.reporting)
def inspect(
    console: Console,
    location: Annotated[str, typer.Argument(metavar="[DIR]", help="A folder, a plan or a URL.")] = "tok-out",
    doc: Annotated[
        int | None, Option(metavar="N", min=0, help="Show this document of a shards folder.")
    ] = None,
    row: Annotated[int | None, Option(metavar="N", min=0, help="Show this row of a packed folder.")] = None,
) -> None:
    """Show what a folder holds, where a row came from, or what a plan will read.

    \b
      tok inspect
      tok inspect tok-out/packed --row 1234
      tok inspect plan.toml
    """
    from tok.base.errors import require
    from tok.loader.data.phase import is_plan_file
    from tok.reports import inspection
    from tok.storage.places import as_place

    folder = as_place(location)
    require(doc is None or row is None, "--doc and --row do not combine", "Give one of them.")
    if is_plan_file(folder):
        require(doc is None and row is None, "a plan has no --doc or --row", "Give those one of its folders.")
        report, draw = training.forecast(folder, console), training.draw_plan
    elif doc is not None:
        report, draw = inspection.inspect_document(folder, doc), _document
    elif row is not None:
        report, draw = inspection.inspect_row(folder, row), _row
    else:
        folders = inspection.folders_in(folder)
        reports = [inspection.inspect(one) for one in folders]
        for reason in dict.fromkeys(reason for one in reports for reason in one.get("stale", ())):
            console.warn(reason)
        report, draw = reports[0] if folders == [folder] else {"folders": reports}, _folders
    (show_json if console.json else draw)(report)


def _document(report: dict[str, Any]) -> None:
    for name, field in report.get("fields", {"": report}).items():
        show(
            f"document {report['document']} {name}".rstrip()
            + f": {field['file']}:{field['line']}, {field['tokens']:,} tokens"
        )
        print(marked(field))


def _row(report: dict[str, Any]) -> None:
    from tok.base.sizes import counted

    segments, padding = counted(len(report["segments"]), "segment"), counted(report["padding"], "token")
    show(f"row {report['row']}: {segments}, {padding} of padding")
    for segment in report["segments"]:
        source = f"{segment['file']}:{segment['line']}" if segment["file"] else "its shards were not found"
        show(f"\ndocument {segment['document']}: {source}, {segment['tokens']:,} tokens")
        print(marked(segment))


def _folders(report: dict[str, Any]) -> None:
    for index, folder in enumerate(report.get("folders", [report])):
        if index:
            show()
        show(f"{folder['path']}: {folder['kind']}")
        if folder["kind"] == "unfinished":
            _unfinished(folder)
            continue
        _facts(
            {
                key: value
                for key, value in folder.items()
                if key not in ("path", "kind", "stale", "fields", "sources")
            }
        )
        training.draw_origins(folder.get("sources", []))
        for name, field in folder.get("fields", {}).items():
            show(f"\n  field {name}")
            _facts({key: value for key, value in field.items() if key not in ("histogram", "padding")})
            if field.get("histogram"):
                _lengths(field)


def _unfinished(folder: dict[str, Any]) -> None:
    missing = folder["missing"]
    if folder["jobs"]:
        show(f"  {len(missing):,} of {folder['jobs']:,} jobs are missing")
    for job in missing[:20]:
        show(f"  job {job['job']}: {job['what']}")
    show("  Run the command that began it again.\n  With --part, job J belongs to part J mod N.")


def _facts(facts: dict[str, Any]) -> None:
    for key, value in facts.items():
        if key == "recipe" and value:
            label = f"  {key:14} "
            show(textwrap.fill(_plain(value), 79, initial_indent=label, subsequent_indent=" " * len(label)))
        elif value not in ([], {}):
            show(f"  {key.replace('_', ' '):14} {_fact(key, value)}")


def _fact(key: str, value: Any) -> str:
    from tok.base.sizes import format_size

    if key in SHARES:
        return f"{value:.2%}"
    if key == "longest_pieces":
        return " ".join(json.dumps(piece, ensure_ascii=False) for piece in value)
    return format_size(value) if key == "bytes" else _plain(value)


def _plain(value: Any) -> str:
    from tok.base.sizes import some_of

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
