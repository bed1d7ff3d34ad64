"""The steps of cleaning, in the order in which they run. To add one, declare its option and add a row here.

Modules are named, not imported, so that a run loads only the steps that it uses.
"""

from typing import NamedTuple

from tok.stages.clean.steps.quality.rules import RULES


class StepRow(NamedTuple):
    """One kind of step."""

    keyword: str  # of the option that turns it on
    module: str  # under tok.stages.clean.steps; its `build(options, reporter)` returns the step
    causes: tuple[str, ...]  # of the account, for which it drops or edits
    spares_held_out: bool = True  # it drops and edits nothing in a held-out file that --exclude names

    @property
    def flag(self) -> str:
        return f"--{self.keyword.replace('_', '-')}"


# Cheap steps that only drop go first. Redaction goes last, so that no other step can bring an address back.
STEPS = (
    StepRow("block_urls", "blocking", ("blocked",)),
    StepRow("lang", "language", ("language",)),
    StepRow("quality", "quality.step", tuple(rule.name for rule in RULES)),
    StepRow("classify", "classifying", ()),
    StepRow("apply", "applying", ("apply", "applied")),
    StepRow("repeated_lines", "lines", ("repeated_lines", "no_lines_left")),
    StepRow("redact", "redacting", ("email", "ip"), spares_held_out=False),
)
