"""Modules that have moved since a release. Pickles name a class by its module, so the old names still import."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "tok.stages.packing": "tok.stages.pack.command",
    "tok.stages.sharding": "tok.stages.shard.command",
    "tok.stages.vocab_run": "tok.stages.vocab.report",
    "tok.store.documents": "tok.store.shards.sequence",
    "tok.vocab.scoring": "tok.vocab.learn.scoring",
}


class _Finder:
    def find_spec(self, name: str, *context: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def install() -> None:
    sys.meta_path.append(_Finder())  # last, so it is asked only for what does not exist
