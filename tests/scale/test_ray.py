"""A real cluster of two nodes, on 127.0.0.1."""

import os
import threading
from pathlib import Path

import pytest

import tok
from helpers.builds import data_in, edit, project
from helpers.cleaning import MODEL
from helpers.published import published
from helpers.support import SAMPLE, contents, jsonl, run, stories, write
from tok.run.cluster import no_cloud_look_up

pytestmark = pytest.mark.scale
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(32).hex(),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or a cluster that ray.init did not start reports that they are off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # makes Ray bind loopback, on Linux too
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_initial_delay_ms": "0",
}


@pytest.fixture(autouse=True)
def _private(monkeypatch):
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    with no_cloud_look_up():
        cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.second = cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def test_every_stage_gives_the_bytes_of_one_process_though_a_node_dies(cluster, monkeypatch):
    monkeypatch.setattr("tok.stages.vocab.command.JOB_BYTES", 1_000_000)
    corpus, ended = write("a.jsonl", jsonl(stories()) * 3), []
    excluded = write("b.txt", "\n".join(stories(5)))
    pages = (SAMPLE / "crawl/pages.warc").read_bytes()
    crawl = [write("a.warc", pages), write("b.warc", pages.replace(b"the ", b"one "))]

    def end_a_node(event):
        if event.text == "sharding" and event.done > event.total / 4 and not ended:
            ended.append(threading.Thread(target=cluster.remove_node, args=(cluster.second, False)))
            ended[0].start()

    for name, ray in (("one", None), ("ray", cluster.address)):
        tok.learn_vocab(corpus, 500, fraction=0.5, out=f"{name}/vocab", ray=ray)
        tok.learn_vocab([corpus, excluded], 500, weights=[9, 1], fraction=0.5, out=f"{name}/mixed", ray=ray)
        tok.learn_vocab(corpus, extend=published("mistral"), add=50, out=f"{name}/extended", ray=ray)
        tok.learn_vocab(corpus, 400, prune=f"{name}/vocab", out=f"{name}/pruned", ray=ray)
        tok.shard(
            corpus,
            f"{name}/vocab",
            out=f"{name}/shards",
            shard_size="40kB",
            ray=ray,
            progress=ray and end_a_node,
        )
        tok.shard(
            SAMPLE / "names", f"{name}/vocab", tags="tags", out=f"{name}/tags", shard_size="9kB", ray=ray
        )
        tok.pack(f"{name}/shards", out=f"{name}/packed", file_size="100kB", ray=ray)
        tok.clean(corpus, out=f"{name}/clean", dedup="near", exclude=excluded, file_size="1MB", ray=ray)
        steps = {"lang": "en", "quality": "fineweb", "repeated_lines": 20, "redact": "email"}
        steps |= {"classify": f"topic={MODEL}", "apply": lambda record: record | {"n": 1}}
        steps |= {"block_urls": write("domains.txt", "site1.example\n"), "where": "n == 1"}
        tok.clean(crawl, out=f"{name}/crawl", file_size="200kB", ray=ray, **steps)
    ended[0].join()
    assert not cluster.worker_nodes
    for stage in ("vocab", "mixed", "extended", "pruned", "shards", "tags", "packed", "clean", "crawl"):
        assert contents(f"ray/{stage}") == contents(f"one/{stage}")


def test_errors(cluster, vocab):
    path = write("a.jsonl", jsonl(stories(900)) + "{oops\n")
    done = run(
        "shard", path, "--vocab", vocab, "--shard-size", "9kB", "--ray", cluster.address, "-q", status=1
    )
    assert done.stderr == run("shard", path, "--vocab", vocab, "-q", "-o", "local", status=1).stderr
    if Path("/proc/self/fd").exists():  # gives a path that only this process has
        descriptor = os.open(".", os.O_RDONLY)
        with pytest.raises(tok.TokError, match="not shared with these Ray nodes"):
            tok.shard(path, vocab, out=f"/proc/self/fd/{descriptor}/private", ray=cluster.address)
        os.close(descriptor)
        assert not [name for name in os.listdir("private") if name.endswith(".npy")]


def test_a_local_cluster(vocab):
    for out, flags in (("one", []), ("ray", ["--ray", "local"])):
        run("shard", SAMPLE / "stories", "--vocab", vocab, "--shard-size", "500kB", "-o", out, *flags)
    assert contents("ray") == contents("one")


def test_a_build_on_ray_gives_the_bytes_of_one_process(cluster):
    project("a", "b", more='[clean]\ndedup = "near"\n[source.a.shard]\nshard-size = "5kB"\n')
    edit('"a.jsonl"', '"a.jsonl"\ndedup = "none"')
    tok.build(out="alone")
    run("build", "--ray", cluster.address, true_start=True)
    assert data_in() == data_in("alone")
