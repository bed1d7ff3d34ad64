"""A name means one thing: docs/architecture.md has the glossary."""

import ast
import collections
import re

from helpers.support import ROOT


def type_names(path):
    """Yield the classes and type aliases that a module defines, but for the private ones."""
    for node in ast.parse(path.read_text()).body:
        match node:
            case ast.ClassDef(name=name) if not name.startswith("_"):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if re.fullmatch(r"[A-Z]+[a-z]\w*", name) and "TypeVar" not in ast.unparse(node):
                    yield name


def test_no_two_types_share_a_name():
    places = collections.defaultdict(list)
    for path in (*ROOT.glob("pipeline/tok/**/*.py"), *ROOT.glob("cli/**/*.py")):
        for name in type_names(path):
            places[name].append(str(path.relative_to(ROOT)))
    assert {"Loader", "Place", "VocabLike"} <= set(places)
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_the_architecture_names_only_paths_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    named = re.findall(r"`([\w./]+/(?:\w+\.\w+)?)`", page)
    roots = (ROOT, ROOT / "pipeline", ROOT / "pipeline/tok", ROOT / "pipeline/native/encode", ROOT / "tests")
    assert len(named) > 40
    assert [path for path in named if not any((root / path).exists() for root in roots)] == [".tok/"]
