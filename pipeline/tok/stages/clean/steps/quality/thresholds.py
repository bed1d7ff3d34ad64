"""From --quality and --rule to the threshold of each rule that is on."""

import difflib
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tok.base.errors import UsageError, require
from tok.stages.clean.steps.quality.rules import RULES, QualityRule, Unit

RuleChanges = Mapping[str, Any] | str | Sequence[str]
STOP_WORDS = 8


def thresholds_of(quality: str, changes: RuleChanges) -> dict[str, float]:
    """Return the set's thresholds by name, as changed, and without the rules that are turned off."""
    changed: dict[str, float | None] = {}
    for name, value in _pairs(changes):
        rule = _rule_named(name, quality)
        threshold = _threshold(rule, value)
        earlier = changed.setdefault(rule.name, threshold)
        require(earlier == threshold, f"--rule gives {rule.name} two values", "Give it once.")
    every = {rule.name: rule.threshold for rule in RULES if quality in rule.sets} | changed
    thresholds = {name: threshold for name, threshold in every.items() if threshold is not None}
    _refuse_what_nothing_passes(thresholds)
    return thresholds


def _pairs(changes: RuleChanges) -> list[tuple[str, Any]]:
    if isinstance(changes, Mapping):
        return [(str(name), value) for name, value in changes.items()]
    pairs = []
    for given in [changes] if isinstance(changes, str) else changes:
        for change in re.split(r",(?=\s*[A-Za-z][\w-]*\s*=)", str(given)):
            name, equals, value = change.partition("=")
            advice = "Give NAME=VALUE or NAME=off, such as min_words=20."
            require(equals, f"--rule cannot be {change!r}", advice)
            pairs.append((name, value))
    return pairs


def _rule_named(given: str, quality: str) -> QualityRule:
    name = given.strip().lower().replace("-", "_")
    own = [rule.name for rule in RULES if quality in rule.sets]
    rule = next((rule for rule in RULES if rule.name == name), None)
    if rule is not None and name in own:
        return rule
    near = [other for other in own if name and name in other] or difflib.get_close_matches(name, own)
    listed = f"The nearest are: {', '.join(near)}." if near else f"Its rules are: {', '.join(own)}."
    advice = f"That rule is in {' and '.join(rule.sets)}. {listed}" if rule else listed
    raise UsageError(f"--quality {quality} has no rule named {given!r}", advice)


def _threshold(rule: QualityRule, value: Any) -> float | None:
    """Return None for a rule that is turned off."""
    written = str(value).strip().lower()
    if written in ("off", "false", "none"):
        return None
    if written in ("on", "true"):
        return rule.threshold
    number = _number(written.removesuffix("%")) / 100 if written.endswith("%") else _number(written)
    allowed = {
        Unit.SHARE: 0 <= number <= 1,
        Unit.COUNT: number >= 0 and number.is_integer() and not written.endswith("%"),
        Unit.RATIO: 0 <= number < math.inf,
        Unit.SWITCH: False,
    }
    require(allowed[rule.unit], f"the rule {rule.name} cannot be {value!r}", f"Give {rule.unit.value}.")
    return int(number) if number.is_integer() else round(number, 12)


def _number(written: str) -> float:
    """Return NaN for what is no number. Commas may set off thousands."""
    try:
        return float(written.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", written) else written)
    except ValueError:
        return math.nan


def _refuse_what_nothing_passes(thresholds: Mapping[str, float]) -> None:
    for measure in ("words", "mean_word_length"):
        least, most = thresholds.get(f"min_{measure}", 0), thresholds.get(f"max_{measure}", math.inf)
        cause = f"the rule min_{measure} is {least}, which is above max_{measure} at {most}"
        require(least <= most, cause, "Change both, or turn one off.")
    require(
        thresholds.get("min_stop_words", 0) <= STOP_WORDS,
        f"the rule min_stop_words cannot be above {STOP_WORDS}",
        f"It counts how many of {STOP_WORDS} words a document has.",
    )
