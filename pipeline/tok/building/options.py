"""The options of `tok build` and `tok.build`."""

from dataclasses import KW_ONLY
from typing import Annotated

from tok.base.config import CONFIG_FILE
from tok.base.options import RUNNING, Option
from tok.run.options import ClusterOptions
from tok.stages.options import OUT_FLAGS
from tok.storage.places import Location

USUAL_OUT = "tok-out"


class BuildOptions(ClusterOptions):
    path: Annotated[Location, Option("The file that lists the sources.", flags=())] = CONFIG_FILE
    _: KW_ONLY
    out: Annotated[
        Location | None,
        Option(
            "The output folder, or its s3:// or gs:// URL.",
            "DIR",
            flags=OUT_FLAGS,
            unset=f"{USUAL_OUT}, beside the file",
        ),
    ] = None
    dry_run: Annotated[bool, Option("Say what would be done and why, and change nothing.")] = False
    force: Annotated[
        bool, Option("Redo what is stale, even finished rows or the vocabulary.", section=RUNNING)
    ] = False
