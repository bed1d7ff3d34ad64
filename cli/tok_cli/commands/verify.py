"""`tok verify`."""

from typing import Annotated

import typer

from tok.run.options import WorkerOptions
from tok_cli.console import Console, show, show_json
from tok_cli.flags import Keywords, command


@command(WorkerOptions)
def verify(
    keywords: Keywords,
    console: Console,
    folder: Annotated[str, typer.Argument(metavar="[DIR]", help="A folder or a URL.")] = "tok-out",
) -> None:
    """Check every checksum, offset and id, and the manifest.

    \b
      tok verify tok-out/shards
    """
    from tok.base.errors import TokError
    from tok.base.progress import Reporter
    from tok.base.sizes import counted, format_size, some_of
    from tok.reports import verification
    from tok.reports.inspection.folders import folders_in
    from tok.storage.places import as_place

    workers = WorkerOptions(**keywords).workers
    reports = [verification.verify(one, workers, Reporter(console)) for one in folders_in(as_place(folder))]
    damaged = [entry for report in reports for entry in report["damaged"]]
    console.clear()
    if console.json:
        show_json({"ok": not damaged, "damaged": damaged, "folders": reports})
    else:
        for report in reports:
            verdict = "damaged" if report["damaged"] else "ok"
            show(
                f"{report['path']}: {verdict}, {counted(report['files'], 'file')}, {format_size(report['bytes'])}"
            )
            for entry in report["damaged"]:
                show(f"  {entry['file']}: {entry['problem']}")
    if damaged:
        force = " with --force" if any(entry["file"].endswith("manifest.json") for entry in damaged) else ""
        raise TokError(
            f"{counted(len(damaged), 'damaged file')}: {some_of([entry['file'] for entry in damaged], 3)}",
            f"Run the command that made the folder again{force}; it rebuilds only what is damaged.",
        )
