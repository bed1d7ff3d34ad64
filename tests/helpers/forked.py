"""Running `tok` in a fork of an interpreter that has done the imports, which are most of a short command's time.

The fork has its own folder, environment, pipes and exit status, and it ends as `python -m tok_cli` does.
"""

import atexit
import concurrent.futures
import contextlib
import functools
import itertools
import os
import pickle
import signal
import socket
import subprocess
import sys
from pathlib import Path

FIRST_ENVIRONMENT = dict(os.environ)
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "OPENBLAS_", "OMP_")
# Two servers take turns, so that one command and the next hash their strings differently, as true starts do.
_turns = itertools.cycle(range(2))


def can_fork():
    """Not if a test has changed a variable that only a new interpreter would heed."""
    changed = os.environ.items() ^ FIRST_ENVIRONMENT.items()
    return sys.platform == "linux" and not any(name.startswith(READ_AT_START) for name, _ in changed)


def run_forked(arguments, input, timeout):
    """As `subprocess.run` with its output captured. Without `input`, stdin is /dev/null."""
    server = _server(next(_turns))
    stdin, feed = (os.open(os.devnull, os.O_RDONLY), None) if input is None else os.pipe()
    (out, stdout), (err, stderr) = os.pipe(), os.pipe()
    request = pickle.dumps((arguments, os.getcwd(), dict(os.environ)))
    socket.send_fds(server, [request], [stdin, stdout, stderr])
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    server.settimeout(timeout)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        child = None
        try:
            child = int(server.recv(32))
            outputs = pool.map(_drain, (out, err))
            if input is not None:
                pool.submit(_feed, feed, input)
            status = int(server.recv(32))
        except BaseException:
            _server.cache_clear()  # or the next command would get this one's status
            if child:
                os.kill(child, signal.SIGKILL)
            raise
        return subprocess.CompletedProcess(arguments, status, *outputs)


def _drain(descriptor):
    with open(descriptor, "rb") as pipe:
        return pipe.read()


def _feed(descriptor, data):
    with contextlib.suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


@functools.cache
def _server(turn):
    ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with its:
        process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("fork_server.py")],
            stdin=its,
            stdout=subprocess.PIPE,  # so that sys.stdout and sys.stderr are set up for pipes
            stderr=subprocess.PIPE,
            env=FIRST_ENVIRONMENT,
            cwd="/",
        )
    atexit.register(lambda: (process.kill(), process.wait()))
    assert ours.recv(32) == b"ready", process.communicate()[1].decode()
    return ours
