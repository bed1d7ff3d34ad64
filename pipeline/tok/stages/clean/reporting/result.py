"""What `tok.clean` returns."""

from dataclasses import dataclass, field
from typing import Any

from tok.corpus.sources.cleaned import Example, LanguageCounts
from tok.stages.clean.reporting.causes import inspect_cause
from tok.stages.driver.results import StageResult
from tok.storage.places import as_place


@dataclass(frozen=True, kw_only=True)
class CleanResult(StageResult):
    """What `tok.clean` kept and removed."""

    documents: int = 0  # that were read: those kept and those removed
    kept: int = 0
    removed: dict[str, int] = field(default_factory=dict)  # by cause
    kept_bytes: int = 0  # of text
    removed_bytes: dict[str, int] = field(default_factory=dict)
    cut_bytes: dict[str, int] = field(
        default_factory=dict
    )  # by the cause of an edit; below 0 if it added text
    after: dict[str, int] = field(default_factory=dict)  # the duplicates of each of those folders
    excluded_files: dict[str, int] = field(default_factory=dict)  # the documents that went for each
    languages: list[LanguageCounts] = field(default_factory=list)  # with `lang`, the commonest first
    splits: dict[str, int] = field(default_factory=dict)  # the documents that each has kept
    groups: list[Example] = field(default_factory=list)  # the largest
    excluded_items: list[Example] = field(default_factory=list)  # those that matched most
    items_too_short: int = 0  # of what was to be excluded
    runs_without_letters: int = 0  # of the excluded items, which are no evidence
    runs_too_common: int = 0  # likewise
    documents_spared: int = 0  # that shared only those common runs with an item
    skipped: int = 0  # bad records
    files: int = 0
    unchanged: bool = False  # the folder held just this already
    grouped: bool = False  # with `part`, whether the first round is over

    def inspect(self, cause: str) -> list[dict[str, Any]]:
        """Return the counts and samples of a cause, or of each cause of a step, as `tok inspect --cause` gives them."""
        causes: list[dict[str, Any]] = inspect_cause(as_place(self.out), cause)["causes"]
        return causes
