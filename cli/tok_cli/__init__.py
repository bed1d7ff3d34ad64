"""The `tok` command. Each module is one command, or something that they share."""

import os
import sys


def main() -> None:
    # tok has its own threads. These two would start more, that only spin or ignore --workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    try:
        from tok_cli.app import app

        app(prog_name="tok")
    except KeyboardInterrupt:
        sys.exit(130)
