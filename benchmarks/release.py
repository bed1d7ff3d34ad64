"""This checkout against the first release: the same folders from the same text, and at least the same speed."""

import compileall
import filecmp
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import tok
import tok_cli
from benchmarks.harness import HERE, WORK, Command, Results, corpus, race, run, speed_up
from benchmarks.vocabularies import vocabulary

COMMIT = "3094b42"
FOLDERS = WORK / "release-folders"
VERSIONS, ROUNDS = ("now", "release"), 21
LOAD = """
import sys, time, tok
loader = tok.Loader(sys.argv[1], 32)
loader.next_batch()
started = time.perf_counter()
for _ in range(20_000):
    loader.next_batch()
print(time.perf_counter() - started)
"""


def installed(commit: str) -> Path:
    """Return a venv that has tok as of that commit, and borrows all other packages from this one."""
    venv, source = WORK / f"tok-{commit}", WORK / f"tok-{commit}-source"
    packages = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    if not (packages / "tok").exists():
        archive = subprocess.run(["git", "archive", commit], cwd=HERE.parent, capture_output=True, check=True)
        source.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", packages, source]
        subprocess.run(pip, check=True)
    return venv


def command(version: str, *arguments: object) -> Command:
    """`tok ARGUMENTS`, or Python's `-c CODE`, as it is "now", in the "release", or at a commit."""
    start = "from tok_cli import main; main()"
    words = list(map(str, arguments if arguments[0] == "-c" else ("-c", start, *arguments, "-q")))
    if version == "now":
        return [sys.executable, *words]
    return [installed(COMMIT if version == "release" else version) / "bin" / "python", *words]


def stages(version: str, text: Path) -> dict[str, Command]:
    """Each reads the folder that this version made in the stage before."""
    own = FOLDERS / version
    return {
        "vocab": command(version, "vocab", text),
        "shards": command(version, "shard", text, "--vocab", own / "vocab", "--holdout", 0.01),
        "packed": command(version, "pack", own / "shards", "--seq-len", 1024),
        "concat": command(version, "pack", own / "shards", "--seq-len", 1024, "--strategy", "concat"),
    }


def against_release(commands: dict[str, Command], rounds: int) -> float:
    return speed_up(
        lambda: run(commands["now"], False).seconds, lambda: run(commands["release"], False).seconds, rounds
    )


def loading_seconds(version: str) -> float:
    return float(run(command(version, "-c", LOAD, FOLDERS / version / "packed")).output)


def check_same_bytes(text: Path) -> None:
    shutil.rmtree(FOLDERS, ignore_errors=True)
    for version in ("release", "now"):
        for name, stage in stages(version, text).items():
            run([*stage, "-o", FOLDERS / version / name])
    release, now = FOLDERS / "release", FOLDERS / "now"
    names = [
        sorted(path.relative_to(root) for path in root.glob("*/*") if path.is_file())
        for root in (release, now)
    ]
    assert names[0] == names[1] and len(names[0]) > 30, names
    _, different, unreadable = filecmp.cmpfiles(release, now, names[0], shallow=False)
    assert not different and not unreadable, (different, unreadable)


def measure(results: Results) -> None:
    for package in (tok, tok_cli):  # as pip did for the release
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    where = run(command("release", "-c", "import tok; print(tok.__file__)")).output
    assert Path(os.fsdecode(where).strip()).is_relative_to(installed(COMMIT)), where
    check_same_bytes(corpus("multilingual"))
    text = corpus("english", 4)
    check_same_bytes(text)

    for name, title, goal in (("vocab", "vocab", 1), ("shards", "shard", 1.3), ("packed", "pack", 1)):
        ratio = against_release({version: stages(version, text)[name] for version in VERSIONS}, ROUNDS)
        results.target(f"`tok {title}`, against release 0.1.0", ratio, 0.97, goal, "×")
    ratio = speed_up(lambda: loading_seconds("now"), lambda: loading_seconds("release"), ROUNDS)
    results.target("the loader, against release 0.1.0", ratio, 0.97, 1, "×")

    piped = ["sh", "-c", 'echo hi | "$@"', "sh"]
    encode = ("encode", "--vocab", vocabulary("SmolLM3"))
    encoders = {version: [*piped, *command(version, *encode)] for version in VERSIONS}
    assert run(encoders["now"]).output == run(encoders["release"]).output
    taken = race(encoders, ROUNDS)
    what = f"`echo hi \\| tok encode` with SmolLM3 ({taken['now']:.2f} s), against release 0.1.0"
    results.target(what, taken["release"] / taken["now"], 2, 5, "×")
