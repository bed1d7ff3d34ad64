"""From raw text to training batches on a GPU. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from tok.base.errors import TokError, UsageError
    from tok.loader.dataset import Dataset
    from tok.loader.loading import Loader
    from tok.loader.tasks.causal import Causal
    from tok.loader.tasks.documents import Documents
    from tok.loader.tasks.masked import Masked
    from tok.loader.tasks.span_corruption import SpanCorruption
    from tok.loader.tasks.translation import Translation
    from tok.stages.packing import pack
    from tok.stages.sharding import shard
    from tok.stages.vocabulary import learn_vocab
    from tok.store.documents import Shards, open
    from tok.vocab.loading import load_vocab
    from tok.vocab.vocabulary import Vocab

__all__ = [
    "Causal",
    "Dataset",
    "Documents",
    "Loader",
    "Masked",
    "Shards",
    "SpanCorruption",
    "TokError",
    "Translation",
    "UsageError",
    "Vocab",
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
    "Loader": "loader.loading",
    "Masked": "loader.tasks.masked",
    "Shards": "store.documents",
    "SpanCorruption": "loader.tasks.span_corruption",
    "TokError": "base.errors",
    "Translation": "loader.tasks.translation",
    "UsageError": "base.errors",
    "Vocab": "vocab.vocabulary",
    "learn_vocab": "stages.vocabulary",
    "load_vocab": "vocab.loading",
    "open": "store.documents",
    "pack": "stages.packing",
    "shard": "stages.sharding",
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
