"""From raw text to training batches on a GPU. Only the names in `__all__` are public."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from tok.base.errors import TokError as TokError
    from tok.base.errors import TokWarning as TokWarning
    from tok.base.errors import UsageError as UsageError
    from tok.building.command import build as build
    from tok.loader.data.phase import Phase as Phase
    from tok.loader.dataset import Dataset as Dataset
    from tok.loader.integrations.adapting.model import adapt_model as adapt_model
    from tok.loader.loader import Loader as Loader
    from tok.loader.tasks.causal import Causal as Causal
    from tok.loader.tasks.documents import Documents as Documents
    from tok.loader.tasks.fields import Fields as Fields
    from tok.loader.tasks.masked import Masked as Masked
    from tok.loader.tasks.preference import Preference as Preference
    from tok.loader.tasks.span_corruption import SpanCorruption as SpanCorruption
    from tok.loader.tasks.translation import Translation as Translation
    from tok.reports.card.command import report as report
    from tok.reports.compare.command import compare as compare
    from tok.stages.clean.command import clean as clean
    from tok.stages.export.command import export as export
    from tok.stages.importing.command import import_ids as import_ids
    from tok.stages.pack.command import pack as pack
    from tok.stages.shard.command import shard as shard
    from tok.stages.vocab.command import learn_vocab as learn_vocab
    from tok.tokens.shards.sequence import Shards as Shards
    from tok.tokens.shards.sequence import open as open
    from tok.vocab.finding import load_vocab as load_vocab
    from tok.vocab.vocabulary import Vocab as Vocab

# Each name is imported on first use, so that `import tok` and `tok --help` do not wait for numpy.
_MODULES = {
    "Causal": "loader.tasks.causal",
    "Dataset": "loader.dataset",
    "Documents": "loader.tasks.documents",
    "Fields": "loader.tasks.fields",
    "Loader": "loader.loader",
    "Masked": "loader.tasks.masked",
    "Phase": "loader.data.phase",
    "Preference": "loader.tasks.preference",
    "Shards": "tokens.shards.sequence",
    "SpanCorruption": "loader.tasks.span_corruption",
    "TokError": "base.errors",
    "TokWarning": "base.errors",
    "Translation": "loader.tasks.translation",
    "UsageError": "base.errors",
    "Vocab": "vocab.vocabulary",
    "adapt_model": "loader.integrations.adapting.model",
    "build": "building.command",
    "clean": "stages.clean.command",
    "compare": "reports.compare.command",
    "export": "stages.export.command",
    "import_ids": "stages.importing.command",
    "learn_vocab": "stages.vocab.command",
    "load_vocab": "vocab.finding",
    "open": "tokens.shards.sequence",
    "pack": "stages.pack.command",
    "report": "reports.card.command",
    "shard": "stages.shard.command",
}

__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tok' has no attribute {name!r}")
        module = importlib.import_module(f"tok.{_MODULES[name]}")
        globals()[name] = value = getattr(module, name)
        return value
