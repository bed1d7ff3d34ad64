"""The step that learns the build's one vocabulary. Once that exists it is pinned, whatever becomes of the sources."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec

from tok.base.errors import require
from tok.base.hashing import digest
from tok.base.progress import Reporter
from tok.building.file.reading import VocabSettings
from tok.building.file.sources import as_arguments
from tok.building.steps.step import Basis, BuildStep
from tok.lineage.build_record import VOCAB, StepRecord
from tok.stages.driver.recipes import as_stored, recipe_refusal
from tok.stages.vocab.options import LearnOptions
from tok.storage.folders.folder import Folder
from tok.storage.guard import Guard
from tok.storage.places import Place, lies_in
from tok.vocab.folder import VocabManifest
from tok.vocab.learn.options import LearnerOptions

SAMPLE = "sample"


class VocabStep(BuildStep):
    STAGE, OPTIONS, MANIFEST = "vocab", LearnOptions, VocabManifest
    IS_PRECIOUS = True

    def __init__(self, out: Place, settings: VocabSettings, base: str) -> None:
        super().__init__(None, out, VOCAB, settings.own, base)
        self._shared, weights = settings.shared, list(filter(None, settings.weights.values()))
        self._weights = weights if len(weights) > 1 else None

    def _arguments(self) -> dict[str, Any]:
        arguments = as_arguments(self._shared | self.given, self.base)
        return arguments | {"corpus": [step.folder for step in self.above], "weights": self._weights}

    def refuse_as_given(self, vocab: Any, source: str) -> None:
        """Raise if a source names this folder as its vocabulary, and so would not follow it when it is learned again."""
        for place in vocab.values() if isinstance(vocab, dict) else [vocab]:
            require(
                not lies_in(place, self.folder),
                f"the source {source} is given {place}, which this build learns",
                "Leave its vocab out, and it gets that vocabulary.",
            )

    def identifying(self, manifest: Any) -> Sequence[object]:
        return [manifest.content()]

    def bases(self) -> dict[str, Basis]:
        sources, options = [step.identity for step in self.above], LearnOptions(**self._arguments())
        seed = options.seed if options.fraction < 1 else 0
        sample = digest(sources, options.shares, seed) if all(sources) else None
        return {SAMPLE: Basis(sample, "its sources or their shares have changed")}

    def is_of_these_sources(self) -> bool:
        """Return whether the manifest says that it was learned from the sources as they are now, in their shares."""
        now = [step.manifest and step.manifest.content() for step in self.above]
        shares, learned = LearnOptions(**self._arguments()).shares, self.manifest.recipe.get("weights", [])
        has_shares = not shares or (len(shares) == len(learned) and all(map(math.isclose, shares, learned)))
        return has_shares and now == [step.content for step in self.manifest.made_from]

    def difference_of_recipe(self) -> str | None:
        """Return how a vocabulary that no build has recorded differs from what [vocab] asks for, if that asks at all."""
        if not self.settings.keys() - {"weights"}:
            return None
        from tok.vocab.learn.table import learner_for

        options = LearnOptions(**self._arguments())
        wanted = learner_for(options.only(LearnerOptions), Reporter()).recipe()
        wanted |= {"split": options.split, "fraction": options.fraction}
        del wanted["memory_bytes"]
        found = {key: value for key, value in self.manifest.recipe.items() if key in wanted}
        refusal = recipe_refusal(Folder(self.folder, Guard()), LearnOptions, found, as_stored(wanted))
        return refusal.cause if refusal else None

    def as_pinned_record(self, is_of_this_sample: bool) -> StepRecord:
        """Return the record of a vocabulary that was there already. It keeps the sample that it was learned from."""
        record = self.as_record()
        if is_of_this_sample:
            return record
        is_recorded = self.record is not None and self.record.identity == self.identity
        return msgspec.structs.replace(
            record, made_from=self.record.made_from if self.record and is_recorded else {SAMPLE: ""}
        )

    def run(self, keywords: dict[str, Any]) -> None:
        from tok.stages.vocab.command import learn_vocab

        learn_vocab(out=self.folder, as_cleaned=True, **self._arguments() | keywords)
