"""`tok inspect --cause`: what a cleaned corpus lost for one cause, as the dict that --json prints."""

import difflib
from typing import Any

import msgspec

from tok.base.account import CAUSES, words_of
from tok.base.errors import TokError, UsageError
from tok.corpus.sources.cleaned import CorpusManifest
from tok.stages.clean.reporting.samples import Samples, read_samples
from tok.stages.clean.steps.quality.rules import RULES, Unit
from tok.stages.clean.steps.quality.thresholds import thresholds_of
from tok.stages.clean.steps.table import STEPS
from tok.storage.folders.manifest import read_manifest
from tok.storage.places import Place
from tok.storage.store import PRIVATE


def inspect_cause(folder: Place, name: str) -> dict[str, Any]:
    """Return the counts and the samples of a cause, or of each cause of the step with that name."""
    manifest, _ = read_manifest(folder, CorpusManifest)
    causes = _causes_named(name, manifest)
    samples = read_samples(folder, manifest)
    if samples is None:
        raise TokError(
            f"{folder} has no samples of what was removed; they lie in {PRIVATE}/, which may have been deleted",
            "Run the same `tok clean` again.",
        )
    return {"path": str(folder), "causes": [_report(cause, manifest, samples) for cause in causes]}


def _causes_named(name: str, manifest: CorpusManifest) -> list[str]:
    wanted, account = name.strip().lower().lstrip("-").replace("-", "_"), manifest.account
    found = [cause for cause in CAUSES if account.count(cause) or cause in manifest.cut_bytes]
    if wanted in CAUSES:
        return [wanted]
    for row in STEPS:
        if row.keyword == wanted and row.causes:
            return [cause for cause in row.causes if cause in found] or list(row.causes)
    close = difflib.get_close_matches(wanted, CAUSES, 1)
    raise UsageError(
        f"--cause cannot be {name!r}" + (f"; did you mean {close[0]}?" if close else ""),
        f"The causes in this folder are: {', '.join(found)}." if found else "This folder lost nothing.",
    )


def _report(cause: str, manifest: CorpusManifest, samples: Samples) -> dict[str, Any]:
    return {
        "cause": cause,
        "meaning": words_of(cause),
        "threshold": _threshold(cause, manifest.recipe),
        "documents": manifest.account.count(cause),
        "bytes": manifest.removed.bytes.get(cause, manifest.cut_bytes.get(cause, 0)),
        "samples": msgspec.to_builtins(samples.documents.get(cause, [])),
        "lines": msgspec.to_builtins(samples.lines.get(cause, [])),
    }


def _threshold(cause: str, recipe: dict[str, Any]) -> float | None:
    """Return the threshold of the rule with that name, if the run had one."""
    if "quality" not in recipe or any(rule.name == cause and rule.unit is Unit.SWITCH for rule in RULES):
        return None
    return thresholds_of(recipe["quality"], recipe.get("rule", ())).get(cause)
