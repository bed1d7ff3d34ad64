"""pyproject.toml declares each package that the source imports, and no other."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NODES = [
    node
    for folder in ("pipeline/tok", "cli/tok_cli")
    for path in (ROOT / folder).rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
]
NOT_PACKAGES = {*sys.stdlib_module_names, "compression", "tok", "tok_cli"}  # Python 3.14 has `compression`
PACKAGE_OF = {"azure": "azure-core", "backports": "backports.zstd", "huggingface_hub": "huggingface-hub"}
PACKAGE_OF |= {"fasttext_pybind": "fasttext-predict", "zlib_ng": "zlib-ng"}
IMPORTED_BY_FSSPEC = {"s3fs", "gcsfs", "adlfs"}


def package_of(module):
    top = module.partition(".")[0]
    return PACKAGE_OF.get(top, top)


def names_in(requirements):
    return {re.match(r"[\w.-]+", requirement)[0] for requirement in requirements}


def imported_by_statements():
    for node in NODES:
        if isinstance(node, ast.Import):
            yield from (package_of(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield package_of(node.module)


def imported_as_extras():
    """Yield the package and the extra of each call of `import_extra` that spells its package out."""
    for node in NODES:
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "import_extra":
            module, extra = node.args[:2]
            if isinstance(module, ast.JoinedStr):
                module = module.values[0]
            if isinstance(module, ast.Constant):
                yield package_of(module.value), extra.value


def test_the_declared_packages_are_those_that_are_imported():
    declared = names_in(PROJECT["dependencies"])
    for requirements in PROJECT["optional-dependencies"].values():
        declared |= names_in(requirements)
    imported = {*imported_by_statements(), *(package for package, _ in imported_as_extras())}
    assert declared == (imported - NOT_PACKAGES) | IMPORTED_BY_FSSPEC


def test_the_extra_that_an_error_names_brings_the_missing_package():
    for package, extra in imported_as_extras():
        assert package in names_in(PROJECT["optional-dependencies"][extra])
