"""A worker process that is a fork of this one: the numbers of jobs go to it, and their outcomes come back.

A fork starts in a few milliseconds, and shares all that is loaded by then, such as a vocabulary and the list of jobs.
The kernel kills it when its parent dies, which only Linux can do.
"""

import contextlib
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple, NoReturn

from tok.base.errors import TokError
from tok.base.threads import NoLongerWanted, ThreadPool
from tok.run import relay
from tok.run.detaching import detach
from tok.run.jobs import Runtime
from tok.run.processes import end_idle, worker_died
from tok.run.workers import Workers

MOST_OPEN_JOBS = 2
NUMBER_BYTES = 8
STOP = -1  # in the place of a job's number

RunJob = Callable[[int, Runtime], Any]


class Notice(NamedTuple):
    """What a fork tells its parent. Each brings the progress that was made since the one before."""

    done_bytes: int = 0
    job: int | None = None  # it has ended, with this result or error
    result: Any = None
    error: BaseException | None = None
    relayed: relay.Relayed | None = None


Inbox = SimpleQueue[tuple["WorkerFork", Notice | None]]  # None says that the fork has ended


class WorkerFork:
    """One worker process, which runs its jobs' blocks on `threads` threads."""

    def __init__(self, run_job: RunJob, threads: int, progress_seconds: float) -> None:
        self._run_job, self._threads, self._progress_seconds = run_job, threads, progress_seconds
        self._process: int | None = None  # if this process has started it, and not yet seen it end
        self._numbers: int | None = None
        self._pipes = contextlib.ExitStack()
        self.jobs: set[int] = set()  # those that it has been given, and has not ended

    def start(self, others: Sequence["WorkerFork"]) -> None:
        """Start its process, which first starts those of the others. They then end with it."""
        parent = os.getpid()
        try:
            with _no_interrupts(), contextlib.ExitStack() as their_ends, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of a fork beside threads; it uses nothing of theirs
                for fork in (self, *others):
                    fork._open_pipes(their_ends)
                self._process = os.fork()
                if not self._process:
                    self._serve(parent, others)
        except OSError as error:
            raise TokError(
                f"cannot start a worker's process: {error.strerror}",
                "Give fewer --workers, or raise the system's limit with `ulimit`.",
            ) from error

    def _open_pipes(self, its_ends: contextlib.ExitStack) -> None:
        numbers, self._numbers = _pipe(its_ends, self._pipes)
        self._notices, notices = _pipe(self._pipes, its_ends)
        self._its_ends = numbers, notices

    def _start_from_fork(self) -> int:
        parent, process = os.getpid(), os.fork()
        if not process:
            self._serve(parent)
        for end in self._its_ends:
            os.close(end)
        return process

    def _serve(self, parent: int, others: Sequence["WorkerFork"] = ()) -> NoReturn:
        """Run the jobs whose numbers come, until told to stop. This is all that a fork does."""
        status = 1
        try:
            detach(parent, [end for fork in (self, *others) for end in fork._its_ends])
            children = [other._start_from_fork() for other in others]
            numbers, notices = self._its_ends
            outbox = _Outbox(notices, self._progress_seconds)
            relay.send_by(lambda relayed: outbox.send(Notice(relayed=relayed)))
            with Workers(self._threads) as workers, ThreadPool(MOST_OPEN_JOBS, "tok-job") as job_threads:
                runtime = Runtime(workers, outbox.advance)
                while (job := _next_number(numbers)) != STOP:
                    job_threads.submit(_run_and_tell, self._run_job, job, runtime, outbox)
                workers.stop()
            end_idle()
            for child in children:
                os.waitpid(child, 0)
            status = 0
        finally:
            os._exit(status)  # the parent's handlers and buffers are not this process's to run or to write

    def give(self, job: int) -> None:
        self.jobs.add(job)
        self._send(job)

    def _send(self, number: int) -> None:
        if self._numbers is not None:
            with contextlib.suppress(BrokenPipeError):  # `listen` tells of its death
                os.write(self._numbers, number.to_bytes(NUMBER_BYTES, signed=True))

    def listen(self, inbox: Inbox) -> None:
        """Hand on its notices until it has ended."""
        try:
            with open(self._notices, "rb", closefd=False) as notices:
                while True:
                    inbox.put((self, pickle.load(notices)))
        except (EOFError, pickle.UnpicklingError):
            inbox.put((self, None))
        except Exception as error:
            inbox.put((self, Notice(error=error)))

    def stop(self) -> None:
        """Have it give up its jobs at their next block, drop their drafts, and end."""
        self._send(STOP)

    def end(self, deadline: float) -> int:
        """Wait for it to end, kill it at the deadline, and return its exit status."""
        status = 0
        with contextlib.suppress(ChildProcessError, ProcessLookupError):  # the caller may ignore SIGCHLD
            while self._process:
                is_late = time.monotonic() >= deadline
                if is_late:
                    os.kill(self._process, signal.SIGKILL)
                ended, status = os.waitpid(self._process, 0 if is_late else os.WNOHANG)
                if ended:
                    break
                time.sleep(0.001)
        self._process = None
        return os.waitstatus_to_exitcode(status)

    def death(self) -> TokError:
        return worker_died(self.end(time.monotonic()))

    def close(self) -> None:
        self._pipes.close()


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    """Return the ends of a new pipe, each of which is closed by one of the stacks."""
    read_end, write_end = os.pipe()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end


@contextlib.contextmanager
def _no_interrupts() -> Iterator[None]:
    """Hold back Ctrl-C, which is the parent's to handle. A fork never leaves this block."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Outbox:
    """A fork's way to its parent, for any of its threads."""

    def __init__(self, descriptor: int, progress_seconds: float) -> None:
        self._progress_seconds = progress_seconds
        self._file = open(descriptor, "wb")  # noqa: SIM115 - it lasts as long as the process
        self._lock = threading.RLock()
        self._done_bytes, self._sent_at = 0, time.monotonic()

    def advance(self, count: int) -> None:
        with self._lock:
            self._done_bytes += count
            if time.monotonic() - self._sent_at >= self._progress_seconds:
                self.send(Notice())

    def send(self, notice: Notice) -> None:
        with self._lock:
            data = pickle.dumps(notice._replace(done_bytes=self._done_bytes), pickle.HIGHEST_PROTOCOL)
            self._done_bytes, self._sent_at = 0, time.monotonic()
            self._file.write(data)
            self._file.flush()


def _next_number(descriptor: int) -> int:
    data = os.read(descriptor, NUMBER_BYTES)
    return int.from_bytes(data, signed=True) if data else STOP


def _run_and_tell(run_job: RunJob, job: int, runtime: Runtime, outbox: _Outbox) -> None:
    try:
        outbox.send(Notice(job=job, result=run_job(job, runtime)))
    except NoLongerWanted:
        pass
    except BaseException as error:
        outbox.send(Notice(job=job, error=_portable(error)))


def _portable(error: BaseException) -> BaseException:
    """Return an error that the parent can raise. One that tok did not expect keeps its traceback, as a note."""
    import traceback

    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, TokError):
        error.add_note(f"In a worker's process:\n{trace}")
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(trace)
    return error
