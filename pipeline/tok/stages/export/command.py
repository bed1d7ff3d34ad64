"""`tok export`. To add a kind of file, write a module with a function like theirs, and add a line here."""

import functools
import os
from collections.abc import Callable
from typing import Any

from tok.base.errors import require_choice
from tok.base.progress import Callback, Reporter
from tok.stages.export.parquet import export_parquet
from tok.stages.export.ranks import export_ranks
from tok.stages.export.request import ExportRequest
from tok.stages.export.token_files import TRAINERS, export_tokens
from tok.storage.places import Location

EXPORTERS: dict[str, Callable[[ExportRequest], dict[str, Any]]] = {
    **{name: functools.partial(export_tokens, trainer) for name, trainer in TRAINERS.items()},
    "parquet": export_parquet,
    "tiktoken": export_ranks,
}


def export(
    source: Location | None = None,
    *,
    to: str,
    out: Location,
    field: str | None = None,
    eos: str | None = None,
    force: bool = False,
    progress: Callback | None = None,
) -> dict[str, Any]:
    """Write shards, packed rows or a vocabulary as another tool's files. The result is what `--json` prints."""
    require_choice("--to", to, tuple(EXPORTERS))
    return EXPORTERS[to](ExportRequest(source, os.fspath(out), field, eos, force, Reporter(progress)))
