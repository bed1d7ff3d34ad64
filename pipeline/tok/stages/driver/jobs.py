"""What a stage hands to the driver: its jobs, the folders that they write to, and the function that runs one.

A job makes one or more outputs in order, such as the shards of a compressed file. It yields a job record for
each, and the driver stores it. So a stage never reads or writes those notes, and never asks whether a job is done.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

import msgspec

from tok.base.account import InputAccount
from tok.run.jobs import Runtime
from tok.stages.driver.origin import Origin
from tok.storage.folders.files import File
from tok.storage.folders.folder import Folder
from tok.storage.folders.manifest import Manifest

if TYPE_CHECKING:  # so that `tok pack` does not wait for the readers
    from tok.corpus.reading.jobs import ReadJob
    from tok.corpus.sources.source import Source

M = TypeVar("M", bound=Manifest)
S = TypeVar("S")  # the settings that a list of jobs shares
J = TypeVar("J", bound="Job")
R = TypeVar("R")  # what a stage keeps of one output


class JobRecord(msgspec.Struct, Generic[R], frozen=True):
    """The note that a job leaves for one finished output: what it wrote, and what it read."""

    result: R
    files: list[list[File]]  # for each folder of the job's list
    fingerprints: list[str] = []  # of the input
    hint: str = ""  # the job's, when the output was last known to follow from the input
    index: int = 0  # among the job's outputs
    last: bool = True
    has_skips: bool = False  # bad records were left out
    is_upgraded: bool = False  # it stands for an entry of a manifest that had no account


class JobOutput(NamedTuple, Generic[R]):
    """What the driver gives back for one output of a finished job."""

    result: R
    reused: bool  # an earlier run had made it


@dataclass(frozen=True)
class Job:
    """A unit of a stage's work. It pickles, and each stage extends it with what its job function needs."""

    key: str  # a digest of all that decides its outputs, but for the content of its input
    hint: str  # changes whenever the input may have; empty if only the content can tell
    size: int | None  # bytes of input; None for a pipe, which is read again on every run, and one at a time
    description: str
    _: KW_ONLY
    committed: Sequence[JobRecord[Any]] = ()  # the outputs that the old manifest lists under its key
    done: frozenset[int] = frozenset()  # the outputs that it must pass over; the driver fills this in


@dataclass(frozen=True)
class CorpusJob(Job):
    """A job whose input is some extents of a corpus."""

    read: "ReadJob"

    @classmethod
    def of(cls, read: "ReadJob", key: str, *fields: Any, committed: Sequence[JobRecord[Any]] = ()) -> Self:
        """Return the job that reads those extents. `fields` are the values of those that a subclass adds."""
        return cls(key, read.hint, read.known_size, read.describe(), read, *fields, committed=committed)


@dataclass
class Target(Generic[M]):
    """A claimed folder, and all that its commit writes."""

    folder: Folder
    split: str
    manifest: M
    old: M | None  # the manifest that the folder had when it was claimed
    origin: Origin
    copy_vocabs: Callable[[Folder], None] | None = None  # writes the vocabularies that the manifest lists
    sources: Sequence["Source"] = ()  # those of a corpus that go into it
    reused: int = 0  # shards or files that this run did not have to make
    counts: Counter[str] = field(default_factory=Counter)  # what the jobs saw, for the stage to report
    remarks: set[tuple[str, str]] = field(default_factory=set)  # likewise, what they saw and did not count
    inputs: list[InputAccount] = field(default_factory=list)  # the account by input, for the warnings


@dataclass(frozen=True)
class JobList(Generic[M, S, J]):
    """Jobs that share their settings, and the folders that they write to."""

    settings: S
    jobs: list[J]
    targets: list[Target[M]]  # any after the first take a share of the output, such as held-out documents
    skip_errors: bool = False  # without it, an output that left bad records out is not reused
    at_once: int | None = None  # the most jobs that a process may have open, where memory limits that

    @property
    def target(self) -> Target[M]:
        """The first target, whose folder keeps the job records."""
        return self.targets[0]


@dataclass(frozen=True)
class Round(Generic[S, J, R]):
    """How a stage runs one kind of job. Its functions may run in another process, so none may be a closure.

    Where the hint cannot show that the input is unchanged, `read_fingerprints` reads it to find out, and returns
    the fingerprints of each output. A round whose jobs cost no more than that sets `is_cheap` instead: such a
    job is simply done again, which gives the same files.
    """

    step: str  # its name in progress reports
    result_type: type[R]
    run_job: Callable[[S, J, Runtime], Iterator[JobRecord[R]]]
    read_fingerprints: Callable[[S, J, Runtime], list[list[str]]] | None = None
    is_cheap: bool = False
    holds: Callable[[Folder, File], bool] = Folder.holds  # whether a file that a job wrote is still whole
