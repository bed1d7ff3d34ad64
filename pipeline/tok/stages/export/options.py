"""The options of `tok export` and `tok.export`."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from tok.base.options import Option, ProgressOptions
from tok.stages.options import OUT_FLAGS, Force
from tok.storage.places import Location
from tok.vocab.options import Eos, OneField

SOURCE = Option(
    "Shards; for parquet, also packed rows; for tiktoken, a vocabulary.",
    unset="tok-out/shards, or tok-out/vocab",
    flags=(),
)


class ExportOptions(ProgressOptions):
    """What to export, for which tool, and where to."""

    source: Annotated[Location | None, SOURCE] = None
    _: KW_ONLY
    to: Annotated[
        Literal["megatron", "llmc", "nanogpt", "parquet", "tiktoken"], Option("Whose files to write.")
    ]
    out: Annotated[
        Location,
        Option("The files' path, without a suffix; for parquet, their folder.", "PREFIX", flags=OUT_FLAGS),
    ]
    field: OneField = None
    eos: Eos = None
    force: Force = False
