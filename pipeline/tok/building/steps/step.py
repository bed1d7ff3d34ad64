"""What the steps of a build have in common: each is one call of a stage, and makes one folder with its splits.

A step does not ask its stage whether there is work, since that would take as long as the stage's set-up. It compares
its settings, and a digest of each thing that it reads, with the record of its last run.
"""

import functools
import json
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from tok.base.config import as_flag_name
from tok.base.errors import TokError
from tok.base.hashing import digest
from tok.base.options import RUNNING, Options
from tok.base.progress import Reporter
from tok.building.file.paths import without_secrets
from tok.building.file.tables import Settings
from tok.lineage.build_record import StepRecord
from tok.stages.driver.recipes import as_stored
from tok.storage.folders.manifest import Manifest, NewerFormatError, peek, read_manifest
from tok.storage.folders.seal import check_sound
from tok.storage.places import Place


class Basis(NamedTuple):
    """One thing that a step reads."""

    digest: str | None  # None if it cannot be known now
    if_other: str  # the reason to run, if the record has another digest


class Doubts(NamedTuple):
    """What a look at a step's own inputs has found."""

    changes: Sequence[str] = ()  # after which its output may differ
    unproven: Sequence[str] = ()  # its output is likely to stay, but only the stage can tell


class BuildStep:
    STAGE: ClassVar[str]
    OPTIONS: ClassVar[type[Options]]
    MANIFEST: ClassVar[type[Manifest]]
    # A change of these alone leaves the output as it is, or is seen in the inputs themselves.
    HARMLESS: ClassVar[tuple[str, ...]] = ("on_error", "max_document_size")
    IS_PRECIOUS: ClassVar[bool] = False  # checkpoints depend on its folder

    def __init__(self, source: str | None, out: Place, key: str, settings: Settings, base: str) -> None:
        self.source, self.out, self.key, self.folder = source, out, key, out / key
        self.given, self.base = settings, base
        self.above: list[BuildStep] = []  # the steps whose folders it reads
        self.record: StepRecord | None = None
        self.fault = ""  # why its manifest cannot be used

    @property
    def name(self) -> str:
        return f"{self.source}/{self.folder.name}" if self.source else self.folder.name

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        """Its settings in one spelling, without the defaults and those that only say how to run."""
        settings = {}
        for keyword, value in without_secrets(self.given).items():
            option = self.OPTIONS.declared.get(keyword)
            if option is None or isinstance(value, dict):
                settings[keyword] = value
            elif option.option.section != RUNNING and not option.is_default(option.checked(value)):
                settings[keyword] = option.checked(value)
        return as_stored(dict(sorted(settings.items())))

    def changed_settings(self) -> dict[str, str]:
        """Return, by keyword, each difference from the settings of its last run."""
        old = self.record.settings if self.record else self.settings

        def shown(settings: dict[str, Any], keyword: str) -> str:
            match settings.get(keyword):
                case None:
                    return "unset"
                case [value] | value:
                    return json.dumps(value, ensure_ascii=False)

        return {
            keyword: f"{self._key_of(keyword)} was {shown(old, keyword)}, and is now {shown(self.settings, keyword)}"
            for keyword in {**old, **self.settings}
            if old.get(keyword) != self.settings.get(keyword)
        }

    def _key_of(self, keyword: str) -> str:
        option = self.OPTIONS.declared.get(keyword)
        return option.flags[0].partition("/")[0].lstrip("-") if option else as_flag_name(keyword)

    @functools.cached_property
    def manifest(self) -> Any:
        """The manifest that its folder has now, or None."""
        try:
            if (found := peek(self.folder)) is None:
                return None
            check_sound(self.folder, found.fingerprint)
            return read_manifest(self.folder, self.MANIFEST, found)[0]
        except NewerFormatError:
            raise
        except TokError as error:
            self.fault = error.cause
            return None

    @functools.cached_property
    def identity(self) -> str | None:
        """A digest of all that later steps take from its folder. If that is missing, of what it last held."""
        if self.manifest is None:
            return self.record.identity if self.record else None
        return digest(*self.identifying(self.manifest))

    def identifying(self, manifest: Any) -> Sequence[object]:
        return manifest.as_step(), manifest.listed_siblings()

    def look_again(self) -> None:
        """Forget what was known of its folder."""
        self.fault = ""
        for name in ("manifest", "identity"):
            vars(self).pop(name, None)

    def check(self) -> None:
        """Raise if it is sure to fail, or to go wrong, given the other steps. No work has been done yet."""

    def bases(self) -> dict[str, Basis]:
        """Return what it reads, by the names under which its record has their digests."""
        return {step.STAGE: Basis(step.identity, f"{step.name} has changed") for step in self.above}

    def doubts(self, reporter: Reporter, may_write: bool) -> Doubts:
        """Return what is new about the files that it reads besides tok's own folders."""
        return Doubts()

    def run(self, keywords: dict[str, Any]) -> None:
        """Call the stage. `keywords` say how to run it."""
        raise NotImplementedError

    def as_record(self) -> StepRecord:
        made_from = {name: basis.digest for name, basis in self.bases().items() if basis.digest}
        return StepRecord(self.settings, made_from, self.manifest.content(), self.identity or "")
