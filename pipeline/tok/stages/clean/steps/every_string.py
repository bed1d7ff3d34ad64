"""Running an editing step on every string of a record, where its text is no single field: a conversation, for one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tok._native import Texts
from tok.stages.clean.steps.interface import CleaningStep, Effect, JsonObject, Lot


class OnEveryString(CleaningStep):
    """The inner step must only edit, and must look at nothing but the texts."""

    def __init__(self, inner: CleaningStep) -> None:
        self._inner = inner

    def recipe(self) -> dict[str, Any]:
        return self._inner.recipe()

    def revision(self) -> object:
        return self._inner.revision()

    def run(self, lot: Lot) -> Effect:
        records = lot.records()
        slots = [(place, *slot) for place, record in enumerate(records) for slot in _slots(record)]
        # A lone surrogate is no text to the core, and no reader takes one for a document.
        strings = (holder[key].encode(errors="replace").decode() for _, holder, key in slots)
        effect = self._inner.run(_Strings(Texts.from_strings(strings)))
        if effect.texts is None:
            return Effect()
        new, edited, changed = effect.texts.strings(), {}, {}
        for cause, edit in effect.edited.items():
            for at in edit.places.tolist():
                place, holder, key = slots[at]
                holder[key], changed[place] = new[at], records[place]
            edited[cause] = edit._replace(
                places=np.unique([slots[at][0] for at in edit.places]).astype(np.int64)
            )
        return Effect(edited=edited, records=changed)


@dataclass(frozen=True)
class _Strings:
    """A lot in which each record is one string."""

    texts: Texts
    added: dict[str, list[Any]] = field(default_factory=dict)

    def records(self) -> list[JsonObject]:
        return [{"text": text} for text in self.texts.strings()]

    def values(self, field: str) -> list[Any]:
        return [record.get(field) for record in self.records()]


def _slots(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the dict or list that holds each string, at any depth, with the string's key or index there."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            yield holder, key
        elif isinstance(value, dict | list):
            yield from _slots(value)
