"""`--classify NAME=MODEL[:LABEL]`: each text goes through fastText models, and each of those adds a field.

The field is the label's probability, or without a label the likeliest one. A model that several fields name is loaded once.
"""

import difflib
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tok.base.errors import UsageError, require
from tok.base.hashing import digest
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.run.spreading import Spreader
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps.interface import CleaningStep, Effect, Lot
from tok.stages.clean.steps.models.predicting import PREFIX, FastTextModel
from tok.storage.places import local_path

FORM = "Give NAME=MODEL or NAME=MODEL:LABEL, as in quality=model.bin:hq."
MOST_LABELS_SHOWN = 30
MOST_COPIED_BYTES = 50_000_000  # of models, of which a process that is no fork loads its own copy


class Classifier(NamedTuple):
    field: str
    model: FastTextModel
    label: str | None

    def values_for(self, texts: list[str]) -> list[Any]:
        if self.label is None:
            return [self.model.best_label(text) for text in texts]
        return [self.model.probability(text, self.label) for text in texts]

    def spelled(self) -> str:
        name = os.path.basename(self.model.name) if self.model.found.is_local else self.model.name
        return f"{self.field}={name}" if self.label is None else f"{self.field}={name}:{self.label}"


class Classifying(CleaningStep):
    def __init__(self, classifiers: list[Classifier]) -> None:
        self._classifiers = classifiers
        models = dict.fromkeys(classifier.model for classifier in classifiers)
        self.fields = tuple(classifier.field for classifier in classifiers)
        self.files = tuple(model.found.path for model in models if model.found.is_local)
        self.held_bytes = sum(model.size_bytes for model in models)
        self._spreader = Spreader(_fields_of)

    def recipe(self) -> dict[str, Any]:
        return {"classify": [classifier.spelled() for classifier in self._classifiers]}

    def contents(self) -> dict[str, str]:
        return {"classify": digest([classifier.model.checksum for classifier in self._classifiers])}

    def values_of(self, field: str) -> list[str]:
        classifier = self._classifiers[self.fields.index(field)]
        return classifier.model.labels if classifier.label is None else []

    def run(self, lot: Lot) -> Effect:
        work = self._classifiers, lot.texts.strings()
        if self.held_bytes > MOST_COPIED_BYTES:
            return Effect(fields=_fields_of(work))
        return Effect(fields=self._spreader.call(work, lot.texts.nbytes))


def _fields_of(work: tuple[list[Classifier], list[str]]) -> dict[str, list[Any]]:
    classifiers, texts = work
    return {one.field: one.values_for(texts) for one in classifiers}


def build(options: CleanOptions, reporter: Reporter) -> CleaningStep:
    wanted = {field: _model_and_label(value) for field, value in _by_field(options).items()}
    names = dict.fromkeys(name for name, _ in wanted.values())
    models = {name: FastTextModel(name, reporter) for name in names}
    classifiers = [Classifier(field, models[name], label) for field, (name, label) in wanted.items()]
    for classifier in classifiers:
        _check_label(classifier.model, classifier.label)
    for model in models.values():
        model.load(reporter)
    return Classifying(classifiers)


def _by_field(options: CleanOptions) -> dict[str, str]:
    """Return `MODEL[:LABEL]` for each field that is to be added."""
    given = options.classify
    if isinstance(given, Mapping):
        for value in given.values():
            require(
                isinstance(value, str | os.PathLike), f"--classify cannot take {value!r} for a model", FORM
            )
        given = [f"{field}={os.fspath(value)}" for field, value in given.items()]
    found: dict[str, str] = {}
    for one in as_names(str(given) if isinstance(given, os.PathLike) else given):
        field, _, value = (part.strip() for part in one.partition("="))
        require(value and re.fullmatch(r"\w[\w-]*", field), f"--classify cannot be {one!r}", FORM)
        require(field not in found, f"--classify names the field {field!r} twice", "Give each its own name.")
        require(
            field not in (as_names(options.field) or ["text"]),
            f"--classify would replace the text, which is in {field!r}",
            "Before the =, give a name for the new field.",
        )
        found[field] = value
    return found


def _model_and_label(value: str) -> tuple[str, str | None]:
    """Split at the first colon, unless a file's own name reaches past it."""
    colons = [colon.start() for colon in re.finditer(":(?!//)", value)]
    ends = [*colons, len(value)]
    end = next((end for end in ends if os.path.isfile(local_path(value[:end]))), ends[0])
    require(end, f"--classify has no model in {value!r}", FORM)
    return value[:end], value[end + 1 :].removeprefix(PREFIX) if end in colons else None


def _check_label(model: FastTextModel, label: str | None) -> None:
    if label is None or label in model.labels:
        return
    # A model may have thousands, so the near ones come first.
    starting_so = [known for known in model.labels if known.lower().startswith(label.lower())]
    near = difflib.get_close_matches(label, model.labels)
    listed = list(dict.fromkeys([*starting_so, *near, *model.labels]))
    raise UsageError(
        f"{model.name} has no label {label!r}", f"Choose one of: {some_of(listed, MOST_LABELS_SHOWN)}."
    )
