"""Training from a real S3 server on loopback, behind a proxy that adds 30 ms and caps each connection at 40 MB/s.

The server and the proxy share the cores with the loader. Times leave out each program's imports.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

from tests.helpers import object_store

import tok
from benchmarks.harness import WORK, Command, Results, english_shards, peer, run, speed_up

HOME = WORK / "store"
DELAY_SECONDS, CONNECTION_RATE, FILE_BYTES, COPIES = 0.03, 40e6, 8_000_000, 24
URL, ROUNDS = "s3://bucket/tok", 5
EPOCH = """
import sys, time, s3fs, tenacity, tok
tok.Loader
options = eval(sys.argv[2])
started, first, rows = time.perf_counter(), 0.0, 0
for batch in tok.Loader(sys.argv[1], 32, **options):
    first, rows = first or time.perf_counter() - started, rows + len(batch["targets"])
print(first, time.perf_counter() - started, rows)
"""
DOWNLOAD = """
import sys, time, s3fs
started, client = time.perf_counter(), s3fs.S3FileSystem(config_kwargs={"max_pool_connections": 64})
names = [name for name in client.ls(sys.argv[1]) if name.endswith(".npy") and "documents" not in name]
client.get(names, "files/", batch_size=32)
print(0, time.perf_counter() - started, sys.argv[2])
"""


class Epoch(NamedTuple):
    first_batch: float
    seconds: float
    rows: float

    @property
    def rate(self) -> float:
        return self.rows / self.seconds


def epoch(command: Command) -> Epoch:
    return Epoch(*map(float, run(command).output.split()[-3:]))


def ours(data: object = URL, **options: Any) -> Command:
    return [sys.executable, "-W", "ignore", "-c", EPOCH, str(data), repr({"cache": "cache"} | options)]


@contextlib.contextmanager
def serving() -> Iterator[tuple[Any, str]]:
    """A client of the server, and the proxy's address."""
    shutil.rmtree(HOME / "server", ignore_errors=True)
    (HOME / "server").mkdir(parents=True)
    with object_store.s3_server(HOME / "server") as (port, client):
        command = [sys.executable, object_store.__file__, *map(str, (port, DELAY_SECONDS, CONNECTION_RATE))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            environment = object_store.environment_for(int(proxy.stdout.readline()))
            address = environment["S3_ENDPOINT_URL"] = environment["AWS_ENDPOINT_URL"]
            try:
                with mock.patch.dict(os.environ, environment):
                    yield client, address
            finally:
                proxy.kill()


def measure(results: Results) -> None:
    rows = tok.pack(english_shards(COPIES), 1024, out=HOME / "tok", file_size=FILE_BYTES, force=True).rows
    size = sum(file.stat().st_size for file in (HOME / "tok").glob("*.npy"))
    with serving() as (client, address):
        for name in ("tok", "mosaic", "litdata"):
            if not (HOME / name).exists():
                run(peer("streaming", "store", "write", name, HOME / "tok", HOME / name, FILE_BYTES))
            files = list(filter(os.path.isfile, (HOME / name).iterdir()))
            client.put(list(map(str, files)), [f"bucket/{name}/{file.name}" for file in files], batch_size=4)
        measure_cold(results, rows, size)

        def fetched(*commands: Command) -> float:
            def sent() -> int:
                return int(urllib.request.urlopen(f"{address}/bytes-sent").read())

            before = sent()
            assert sum(epoch(command).rows for command in commands) > rows - 32 * len(commands)
            return (sent() - before) / size

        small = fetched(ours(cache_size=size // 4))
        results.target(
            "bytes fetched in an epoch, with a cache of a quarter of the folder", small, 1.15, 1.02, "×", True
        )
        machines = fetched(
            *(ours(cache_size=size // 4, lanes=4, rank=rank, world_size=4) for rank in range(4))
        )
        results.target("the same, summed over 4 machines with `lanes=4`", machines, 1.15, 1.02, "×", True)

        epoch(warm := ours(cache=str(HOME / "cache")))
        local = ours(HOME / "tok")
        ratio = speed_up(lambda: after_first(epoch(warm)), lambda: after_first(epoch(local)), 15)
        results.target(
            "a warm cache, against a local folder, from the first batch on",
            ratio,
            0.95,
            1,
            "×",
        )
    for name in ("server", "cache"):
        shutil.rmtree(HOME / name)


def after_first(done: Epoch) -> float:
    return done.seconds - done.first_batch


def measure_cold(results: Results, rows: int, size: int) -> None:
    """Each peer runs with no worker and with one for each core. The fastest of those runs again in each round.

    A peer is stopped after 30 s, so the rates are compared.
    """
    commands = {"tok": ours(), "a bare download": [sys.executable, "-c", DOWNLOAD, URL, str(rows)]}
    for name, title in (("mosaic", "Mosaic Streaming"), ("litdata", "LitData")):
        for workers in (0, len(os.sched_getaffinity(0))):
            commands[f"{title}, {workers} workers"] = peer(
                "streaming", "store", "read", name, f"s3://bucket/{name}", "cache", workers
            )
    runs = {name: [epoch(commands[name])] for name in ("tok", "a bare download")}
    failed = []
    for name in list(commands)[2:]:
        try:
            runs[name] = [epoch(commands[name])]
        except tok.TokError as error:
            print(error)
            failed.append([name, "fails", "", "", ""])
    peers = list(runs)[2:]
    assert runs["tok"][0].rows > rows - 32
    fastest = max(peers, key=lambda name: runs[name][0].rate)
    promptest = min(peers, key=lambda name: runs[name][0].first_batch)
    for _ in range(ROUNDS - 1):
        for name in dict.fromkeys(("tok", "a bare download", fastest, promptest)):
            runs[name].append(epoch(commands[name]))
    medians = {name: Epoch(*map(statistics.median, zip(*done, strict=True))) for name, done in runs.items()}
    results.tables[f"An epoch of {size / 1e6:.0f} MB from S3, in files of 8 MB, with an empty cache"] = [
        ["program", "first batch (s)", "seconds", "of the epoch", "MB/s"],
        *(
            [
                name,
                f"{done.first_batch:.2f}" if done.first_batch else "",
                f"{done.seconds:.1f}",
                f"{done.rows / rows:.0%}",
                f"{done.rate * size / rows / 1e6:.0f}",
            ]
            for name, done in medians.items()
        ),
        *failed,
    ]
    print(*medians.items(), sep="\n")
    own = medians["tok"]
    results.target("an epoch from S3, against the faster peer", own.rate / medians[fastest].rate, 2, 5, "×")
    results.target(
        "the same, against a bare download", medians["a bare download"].seconds / own.seconds, 0.7, 0.9, "×"
    )
    results.target(
        "the first batch from S3, against the prompter peer",
        medians[promptest].first_batch / own.first_batch,
        1,
        3,
        "×",
    )
