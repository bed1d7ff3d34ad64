"""Running jobs as Ray tasks: the jobs go in, and their results come out in order.

Each job takes one core, and only a few for each core of the cluster are submitted at a time. Jobs write their output
themselves, so every node is first shown to see the output folder.
"""

import atexit
import logging
import os
import shutil
import site
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tok.base.errors import TokError, import_extra
from tok.base.progress import Advance
from tok.run.jobs import Runtime
from tok.run.workers import Workers
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import note_names

J = TypeVar("J")
R = TypeVar("R")

RETRIES = 8  # for a worker or node that dies; Ray never retries a task that raised
TASKS_PER_CORE = 4  # submitted at a time


@contextmanager
def connected(address: str, cores: int | None) -> Iterator[Any]:
    """Hold a connection for a whole stage, and yield the `ray` module. One that the caller made is left open."""
    if address == "local":
        os.environ.setdefault("RAY_AUTH_TOKEN", os.urandom(32).hex())  # or it would go into a home folder
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: bind only loopback
    ray = import_extra("ray", "ray", "--ray")
    if ray.is_initialized():
        yield ray
        return
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            home = {"env_vars": {"HOME": str(Path.home())}}
            with no_cloud_look_up():
                ray.init(address, num_cpus=cores, include_dashboard=False, runtime_env=home, **quiet)
        else:
            ray.init(address, **quiet)
    except (OSError, ValueError, RuntimeError) as error:
        raise TokError(
            f"cannot reach Ray at {address}: {error}",
            "Check the address with `ray status`, or pass --ray local.",
        ) from None  # Ray's own error quotes the whole address
    try:
        yield ray
    finally:
        ray.shutdown()


@contextmanager
def no_cloud_look_up() -> Iterator[None]:
    """Keep a head node that starts meanwhile from asking the clouds' metadata addresses where it is running.

    It does so even with usage statistics off, unless it finds a cluster's configuration in its home folder.
    """
    saved = {name: os.environ.get(name) for name in ("HOME", "PYTHONUSERBASE")}
    home = Path(tempfile.mkdtemp(prefix="tok-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)  # the node reads it some time after starting
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(HOME=str(home), PYTHONUSERBASE=site.getuserbase())
    try:
        yield
    finally:
        for name, value in saved.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def run_on_ray(ray: Any, work: Callable[[J, Runtime], R], jobs: Sequence[J], advance: Advance) -> Iterator[R]:
    """Yield `work(job, runtime)` for each job, in order. `work` and what it holds are sent only once."""
    task = ray.remote(num_cpus=1, max_retries=RETRIES)(_run_job)
    shared = ray.put(work)
    waiting = deque(jobs)
    running: deque[Any] = deque()
    try:
        while waiting or running:
            cores = max(1, ray.cluster_resources().get("CPU", 1))
            while waiting and len(running) < TASKS_PER_CORE * cores:
                running.append(task.remote(shared, waiting.popleft()))
            result, done = _get(ray, running.popleft())
            advance(done)
            yield result
    finally:
        for reference in running:
            ray.cancel(reference)


def _run_job(work: Callable[[J, Runtime], R], job: J) -> tuple[R, int]:
    """Run a job on a node, and return its result and the bytes that it reported as done."""
    steps: list[int] = []
    with Workers(1) as workers:
        return work(job, Runtime(workers, steps.append)), sum(steps)


def _get(ray: Any, reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise TokError(
            f"Ray could not finish a job: {error}", "Run the same command again; finished jobs are kept."
        ) from error


def check_shared(ray: Any, folder: Folder) -> None:
    """Raise unless every node that can take a job sees a file that this process has just written."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe = f"probe-{uuid.uuid4().hex}"
    folder.write_note(probe, None)
    try:
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        look = ray.remote(num_cpus=0)(_sees)
        answers = []
        for node in nodes:
            on_that_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            answer = look.options(scheduling_strategy=on_that_node).remote(folder, probe)
            answers.append((node["NodeManagerAddress"], answer))
        blind = [address for address, answer in answers if not _get(ray, answer)]
    finally:
        folder.delete_note(probe)
    if blind:
        raise TokError(
            f"{folder.path} is not shared with these Ray nodes: {', '.join(blind)}",
            "Give -o a folder that every node mounts at the same path.",
        )


def _sees(folder: Folder, note: str) -> bool:
    return note in note_names(folder.path)
