"""Telling the user's own Python from what is installed, and finding the neighbours that one of their files imports."""

import ast
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from tok.base.hashing import checksum, digest
from tok.base.progress import OWN_CODE


def is_installed(file: str) -> bool:
    """Tell whether code in this file is Python's, tok's or a library's."""
    in_packages = "/site-packages/" in file or "/dist-packages/" in file
    return in_packages or file.startswith((sysconfig.get_path("stdlib"), OWN_CODE, "<frozen "))


def with_neighbours(file: Path) -> list[Path]:
    """Return the file, and then each in or below its folder that it imports, directly or not.

    The statements are read, not run, because one inside a function would show only in the middle of the jobs.
    """
    found = [file]
    for importer in found:
        for module in _imported_by(importer, file.parent):
            for path in (module.parent / f"{module.name}.py", module / "__init__.py"):
                if path not in found and path.is_file():
                    found.append(path)
    return found


def digest_of_files(files: list[Path]) -> str:
    return digest([checksum(file.read_bytes()) for file in files])


def _imported_by(importer: Path, root: Path) -> Iterator[Path]:
    """Yield, without a suffix, where each module would lie that a statement may import, and each package above it."""
    try:
        tree = ast.parse(importer.read_bytes())
    except (SyntaxError, ValueError):  # running it tells of that
        return
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start, package = root, ""
        if isinstance(node, ast.ImportFrom):
            start = importer.parents[min(node.level, len(importer.parents)) - 1] if node.level else root
            package = node.module or ""
        for alias in node.names:
            module = start
            for name in filter(None, f"{package}.{alias.name}".split(".")):
                module /= name
                yield module
