"""`tok export`: one of tok's folders goes in, and the files of another tool come out.

To add a kind of file, write a module with a function like those below, and name it here and in options.py.
"""

from collections.abc import Callable
from typing import Any

from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.stages.export.options import ExportOptions
from tok.stages.export.parquet import export_parquet
from tok.stages.export.request import ExportRequest
from tok.stages.export.tiktoken_file import export_ranks
from tok.stages.export.token_files import TRAINERS, export_tokens

EXPORTERS: dict[str, Callable[[ExportRequest], dict[str, Any]]] = {
    **dict.fromkeys(TRAINERS, export_tokens),
    "parquet": export_parquet,
    "tiktoken": export_ranks,
}


@takes(ExportOptions)
def export(options: ExportOptions) -> dict[str, Any]:
    """Write shards, packed rows or a vocabulary as another tool's files, and return what `--json` prints.

    result = tok.export("tok-out/shards", to="megatron", out="data/corpus")
    print(result["files"])
    """
    reporter = Reporter(options.progress)
    return EXPORTERS[options.to](ExportRequest(options, reporter)) | {"warnings": reporter.warnings}
