"""What a job may use while it runs.

A job function is given this and nothing else, so it does not know whether this process, a job array or Ray runs it.
"""

import msgspec

from tok.base.progress import Advance
from tok.run.workers import Workers


class Runtime(msgspec.Struct, frozen=True):
    """The threads to which a running job hands its blocks, and the way in which it reports progress."""

    workers: Workers
    advance: Advance  # takes the bytes that were done since the last call
