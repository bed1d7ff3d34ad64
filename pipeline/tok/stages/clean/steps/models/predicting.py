"""A loaded fastText model: a text goes in, and labels with their probabilities come out.

It pickles as its name and checksum. A process that gets it so loads it at the first text, and keeps it.
"""

import functools
import os
import re
from typing import Any

from tok.base.errors import TokError, import_extra
from tok.base.progress import Reporter
from tok.stages.clean.steps.models.finding import find_model
from tok.stages.clean.steps.models.layout import labels_in
from tok.stages.driver.provenance import checksum_of

PREFIX = "__label__"
END_OF_LINE = re.compile(r"</s>(?!\S)(?<!\S</s>)")  # at this word, fastText would stop reading
ALL_LABELS = -1
NO_THRESHOLD = -1.0  # at 0, a hierarchical softmax leaves its least likely labels out


class FastTextModel:
    def __init__(self, name: str, reporter: Reporter) -> None:
        _library()  # before a long download
        self.name = name
        self.found = find_model(name, reporter)
        self.size_bytes = os.path.getsize(self.found.path)
        try:
            self.labels = [label.removeprefix(PREFIX) for label in labels_in(self.found.path, name)]
        except OSError as error:
            raise TokError(f"{name}: {error.strerror}", "Check the file's permissions.") from error
        self.checksum = ""
        self._loaded: Any = None

    def load(self, reporter: Reporter) -> None:
        advance = reporter.step(f"loading {self.name}", self.size_bytes)
        self.checksum = checksum_of(self.found.path)
        self._loaded = _load(self.found.path)
        advance(self.size_bytes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": None}

    def best_label(self, text: str) -> str | None:
        """Return the likeliest label, or None if the model knows nothing in the text."""
        return next(iter(self._predict(text, 1)), None)

    def probability(self, text: str, label: str) -> float:
        """Return fastText's own figure, for which thresholds are published. It adds 0.00001, and so may pass 1."""
        probability = self._predict(text, ALL_LABELS).get(label, 0.0)
        return min(1.0, float(f"{probability:.7g}"))  # it has no more digits

    def _predict(self, text: str, count: int) -> dict[str, float]:
        model = self._loaded or _load_again(self.found.exact_name, self.checksum)
        line = END_OF_LINE.sub(" ", text.replace("\n", " ")) + "\n"
        try:
            predictions = model.predict(line, count, NO_THRESHOLD, "replace")
        except RuntimeError as error:
            raise TokError(f"{self.name} is damaged: {error}", "Download or copy it again.") from error
        return {label.removeprefix(PREFIX): probability for probability, label in predictions}


def _library() -> Any:
    """Return the binding, which every package of fastText has. The wrapper of the original fails with numpy 2."""
    return import_extra("fasttext_pybind", "crawl", "--classify")


def _load(path: str) -> Any:
    model = _library().fasttext()
    try:
        model.loadModel(os.fsencode(path))
    except (ValueError, RuntimeError, MemoryError) as error:
        raise TokError(
            f"fastText cannot load {path}: {error}", "Check that it fits in memory, or download it again."
        ) from error
    return model


@functools.cache
def _load_again(exact_name: str, checksum: str) -> Any:
    path = find_model(exact_name, Reporter()).path
    if checksum_of(path) != checksum:
        raise TokError(
            f"a worker's {exact_name} is not the model that the run began with",
            "Give every node the same file, and run the same command again.",
        )
    return _load(path)
