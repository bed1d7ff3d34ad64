"""The script behind `helpers.forked`. Its stdin is a socket, and it forks once for each command that comes in there."""

import gc
import os
import pickle
import runpy
import socket
import sys


def import_the_commands():
    """What tok imports only for some inputs, such as pyarrow or Jinja, is left for the fork to import."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `tok_cli.main` does before it imports numpy
    gc.disable()
    import tok
    from tok_cli.app import make_app

    make_app([])
    for name in tok.__all__:
        getattr(tok, name)
    gc.freeze()  # or a collection would copy every shared page
    gc.enable()


def await_command():
    """Return only in a fork, with the command's arguments, folder, environment and descriptors."""
    with socket.socket(fileno=os.dup(0)) as tests:
        tests.send(b"ready")
        while True:
            request, descriptors, _, _ = socket.recv_fds(tests, 1 << 20, 3)
            if not request:
                sys.exit()
            if not (child := os.fork()):
                return *pickle.loads(request), descriptors
            for descriptor in descriptors:
                os.close(descriptor)
            tests.send(b"%d" % child)
            tests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def become(arguments, folder, environment, descriptors):
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    # The first sys.stdin remembers whether the socket could seek.
    text = {"encoding": sys.stdin.encoding, "errors": sys.stdin.errors, "newline": "\n"}
    sys.stdin = sys.__stdin__ = open(0, closefd=False, **text)  # noqa: SIM115
    sys.stdin.buffer.raw.name = "<stdin>"
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, folder)
    sys.argv[1:] = arguments


if __name__ == "__main__":
    del sys.path[0]  # the folder of this script
    import_the_commands()
    become(*await_command())
    runpy.run_module("tok_cli", run_name="__main__", alter_sys=True)
