"""datatrove runs FineWeb's four filters on all cores: quality.py FOLDER writes kept/ and removed/.

It shares out files, so it is given a folder with one for each core.
"""

import os
import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import filters
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

CORES = len(os.sched_getaffinity(0))


def removed(name: str) -> JsonlWriter:
    return JsonlWriter(f"removed/{name}", compression=None)


if __name__ == "__main__":
    pipeline = [
        JsonlReader(sys.argv[1]),
        filters.GopherRepetitionFilter(exclusion_writer=removed("repetition")),
        filters.GopherQualityFilter(exclusion_writer=removed("gopher")),
        filters.C4QualityFilter(exclusion_writer=removed("c4"), filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(exclusion_writer=removed("fineweb")),
        JsonlWriter("kept", compression=None),
    ]
    LocalPipelineExecutor(pipeline, CORES, CORES, "logs", start_method="fork").run()
