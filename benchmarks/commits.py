"""Install tok as it was at any commit, and run it. against.py races two such installs."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from benchmarks.harness import HERE, WORK, Command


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


def command(commit: str, *arguments: object) -> Command:
    """Return the command line that runs `tok ARGUMENTS`, or Python's `-c CODE`, as of that commit."""
    if arguments[0] != "-c":
        arguments = ("-c", "from tok_cli import main; main()", *arguments, "-q")
    return [installed(commit) / "bin" / "python", *map(str, arguments)]
