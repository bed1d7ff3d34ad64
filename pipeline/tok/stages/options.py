"""The options that the commands which write have in common."""

from dataclasses import KW_ONLY
from typing import Annotated

from tok.base.options import RUNNING, Option
from tok.base.sizes import parse_size
from tok.run.options import ClusterOptions
from tok.storage.places import Location

OUT_FLAGS = ("--out", "-o")
USUAL_SHARDS = "tok-out/shards"
USUAL_PACKED = "tok-out/packed"
BY_CORPUS = "16MB to 256MB, by the size of the corpus"

Out = Annotated[Location, Option("The output folder, or its s3:// or gs:// URL.", "DIR", flags=OUT_FLAGS)]
Force = Annotated[bool, Option("Replace what tok wrote to the output.", section=RUNNING)]


class StageOptions(ClusterOptions):
    _: KW_ONLY
    part: Annotated[
        str | tuple[int, int] | None,
        Option("Do one share of the jobs, counted from 0/N, as in a job array.", "I/N", RUNNING),
    ] = None
    force: Force = False


class ShardWritingOptions(StageOptions):
    _: KW_ONLY
    out: Out = USUAL_SHARDS
    shard_size: Annotated[
        int | str | None, Option("Bytes of input for each shard.", "SIZE", check=parse_size, unset=BY_CORPUS)
    ] = None
