"""Running a command on a terminal."""

import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from helpers.support import TOK


def on_a_terminal(columns, *arguments, color=False, status=0):
    """Return the lines that a command prints on a terminal of that width.

    A terminal hands its text over in parts, even after the command has ended, so one read is not enough.
    """
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = os.environ | {"NO_COLOR": "1", "COLUMNS": str(columns)}
    if color:
        del environment["NO_COLOR"]
    command = [*TOK, *map(str, arguments)]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        printed = b""
        with contextlib.suppress(OSError):  # how a terminal says that its last writer has gone
            while data := os.read(ours, 4096):
                printed += data
    os.close(ours)
    assert process.returncode == status, printed
    return printed.decode().splitlines()
