"""From raw text to training batches on a GPU. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from tok.base.errors import TokError, UsageError
    from tok.loader.data.phase import Phase
    from tok.loader.dataset import Dataset
    from tok.loader.loader import Loader
    from tok.loader.tasks.causal import Causal
    from tok.loader.tasks.documents import Documents
    from tok.loader.tasks.masked import Masked
    from tok.loader.tasks.preference import Preference
    from tok.loader.tasks.span_corruption import SpanCorruption
    from tok.loader.tasks.translation import Translation
    from tok.reports.compare.command import compare
    from tok.stages.clean.command import clean
    from tok.stages.export.command import export
    from tok.stages.importing.command import import_ids
    from tok.stages.pack.command import pack
    from tok.stages.shard.command import shard
    from tok.stages.vocab.command import learn_vocab
    from tok.tokens.shards.sequence import Shards, open
    from tok.vocab.finding import load_vocab
    from tok.vocab.vocabulary import Vocab

__all__ = [
    "Causal",
    "Dataset",
    "Documents",
    "Loader",
    "Masked",
    "Phase",
    "Preference",
    "Shards",
    "SpanCorruption",
    "TokError",
    "Translation",
    "UsageError",
    "Vocab",
    "clean",
    "compare",
    "export",
    "import_ids",
    "learn_vocab",
    "load_vocab",
    "open",
    "pack",
    "shard",
]

# Each name is imported on first use, so that `import tok` and `tok --help` do not wait for numpy.
_MODULES = {
    "Causal": "loader.tasks.causal",
    "Dataset": "loader.dataset",
    "Documents": "loader.tasks.documents",
    "Loader": "loader.loader",
    "Masked": "loader.tasks.masked",
    "Phase": "loader.data.phase",
    "Preference": "loader.tasks.preference",
    "Shards": "tokens.shards.sequence",
    "SpanCorruption": "loader.tasks.span_corruption",
    "TokError": "base.errors",
    "Translation": "loader.tasks.translation",
    "UsageError": "base.errors",
    "Vocab": "vocab.vocabulary",
    "clean": "stages.clean.command",
    "compare": "reports.compare.command",
    "export": "stages.export.command",
    "import_ids": "stages.importing.command",
    "learn_vocab": "stages.vocab.command",
    "load_vocab": "vocab.finding",
    "open": "tokens.shards.sequence",
    "pack": "stages.pack.command",
    "shard": "stages.shard.command",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tok' has no attribute {name!r}")
        module = importlib.import_module(f"tok.{_MODULES[name]}")
        globals()[name] = value = getattr(module, name)
        return value
