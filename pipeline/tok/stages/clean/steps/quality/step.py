"""The step of --quality, which drops and edits documents by the rules that suit their language.

Telling a language takes far longer than the rules do. So every document is first judged as English, and its language
is asked only if a rule that might not suit it has dropped or edited it. A rule that did nothing can be taken away
without changing the outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tok import _native
from tok._native import Texts
from tok.base.arrays import Array, Int64s
from tok.base.progress import Reporter
from tok.stages.clean.options import CleanOptions
from tok.stages.clean.steps import detecting
from tok.stages.clean.steps.interface import CleaningStep, Dropped, Edited, Effect, Lot
from tok.stages.clean.steps.quality.rules import EDITS, RULES, Presumes, Unit
from tok.stages.clean.steps.quality.thresholds import thresholds_of

REVISION = 1  # raise it when any document would fare differently
# Chinese, Japanese, Thai, Lao, Khmer, Burmese, Tibetan, Dzongkha, Amharic and Tigrinya
UNSPACED_LANGUAGES = ("zh", "ja", "th", "lo", "km", "my", "bo", "dz", "am", "ti")
PRESUMABLE = dict.fromkeys(UNSPACED_LANGUAGES, Presumes.NOTHING) | dict.fromkeys(
    ("en", detecting.UNKNOWN), Presumes.ENGLISH
)


class _Judged(NamedTuple):
    """What the core gives, as native/quality/judging.h describes it."""

    failed: Array
    values: Array
    acted: Array
    texts: Texts | None
    bytes_cut: Int64s
    removed_lines: Texts
    removed_by: Array


def build(options: CleanOptions, reporter: Reporter) -> CleaningStep:
    assert options.quality is not None
    step = QualityStep(options.quality, thresholds_of(options.quality, options.rule))
    step.revision()  # imports CLD2, so that its lack is an error before any job
    return step


@dataclass
class QualityStep(CleaningStep):
    quality: str
    thresholds: dict[str, float]  # of the rules that are on

    def __post_init__(self) -> None:
        self.edits_text = any(name in self.thresholds for name in EDITS)

    def recipe(self) -> dict[str, Any]:
        usual = thresholds_of(self.quality, ())
        now = {name: self.thresholds.get(name, "off") for name in usual}
        changes = [f"{name}={value}" for name, value in now.items() if value != usual[name]]
        return {"quality": self.quality, "rule": changes} if changes else {"quality": self.quality}

    def revision(self) -> object:
        return REVISION, detecting.detector_revision()

    def run(self, lot: Lot) -> Effect:
        texts = lot.texts
        # What any language leaves true of each document. Japanese in Latin letters has spaces.
        least = np.where(_native.have_unspaced_script(texts), Presumes.NOTHING, Presumes.SPACES)
        if "language" in lot.added:
            return _effect(self._judge(texts, _presumable(lot.added["language"], least)))

        presumable = np.full(len(texts), Presumes.ENGLISH)
        judged = self._judge(texts, presumable)
        in_doubt = np.flatnonzero(judged.acted & ~self._rules_for(least))
        if len(in_doubt):
            languages = detecting.codes_of(texts.take(in_doubt))
            presumable[in_doubt] = _presumable(languages, least[in_doubt])
        if (judged.acted & ~self._rules_for(presumable)).any():
            judged = self._judge(texts, presumable)
        return _effect(judged)

    def _rules_for(self, presumable: Array) -> Array:
        """Return for each document a bit for each rule that is on, and that presumes no more than it may."""
        on = [(place, rule) for place, rule in enumerate(RULES) if rule.name in self.thresholds]
        bits = [sum(1 << place for place, rule in on if rule.presumes <= most) for most in Presumes]
        rules: Array = np.array(bits, np.uint64)[presumable]
        return rules

    def _judge(self, texts: Texts, presumable: Array) -> _Judged:
        thresholds = np.array([self.thresholds.get(rule.name, 0) for rule in RULES], np.float64)
        return _Judged(*_native.judge_quality(texts, thresholds, self._rules_for(presumable)))


def _presumable(languages: Sequence[str], least: Array) -> Array:
    """Return the most that a rule may presume of each document, by its language."""
    by_language = [PRESUMABLE.get(language, Presumes.SPACES) for language in languages]
    presumable: Array = np.maximum(np.array(by_language, np.int64), least)
    return presumable


def _effect(judged: _Judged) -> Effect:
    dropped, edited = {}, {}
    for place in sorted(set(judged.failed.tolist()) - {-1}):
        places, rule = np.flatnonzero(judged.failed == place), RULES[place]
        values = judged.values[places]
        is_whole = rule.unit in (Unit.COUNT, Unit.SWITCH)
        dropped[rule.name] = Dropped(places, (values.astype(np.int64) if is_whole else values).tolist())
    for place in np.flatnonzero(judged.bytes_cut).tolist():
        places = np.flatnonzero((judged.failed < 0) & (judged.acted & np.uint64(1 << place) > 0))
        lines = judged.removed_lines.take(np.flatnonzero(judged.removed_by == place))
        edited[RULES[place].name] = Edited(
            places, int(judged.bytes_cut[place]), lines if len(lines) else None
        )
    return Effect(dropped, edited, judged.texts if edited else None)
