"""The `tok` command. Each module is one command, or something that they share."""

import gc
import os
import sys


def main() -> None:
    # tok has its own threads. These two would start more, that only spin or ignore --workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    # Collecting during the imports, and taking the interpreter apart at the end, each cost about 0.1 s.
    gc.set_threshold(200_000)
    try:
        from tok_cli.head_start import preload_from_arguments

        preload_from_arguments(sys.argv[1:])
        from tok_cli.app import make_app

        make_app(sys.argv[1:2])(prog_name="tok")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:  # a fault in tok or in a library, whose message may quote a URL
        import traceback

        from tok.base.secrets import public

        sys.exit(public(traceback.format_exc().rstrip()))
    except SystemExit as end:
        if end.code or "ray" in sys.modules:
            raise
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


# CPython maps 16 KB for its frames each time that a call passes the end of the last 16 KB, and unmaps it on return. Imports
# do that thousands of times. For one large frame it maps twice the room, and all of the command's calls fit in the rest.
main.__code__ = main.__code__.replace(co_stacksize=1 << 15)
