"""The funnel: the account of each stage, from the first input down to one folder.

A manifest records the accounts of the folders that it was made from, so the funnel needs no other folder to be there.
"""

from typing import Any

from tok.storage.folders.manifest import Step


def funnel_of(step: Step) -> list[dict[str, Any]]:
    """Return an entry for each step, after those that it was made from. `made_from` has their places in the list."""
    entries: list[dict[str, Any]] = []

    def enter(step: Step) -> int:
        made_from = [enter(earlier) for earlier in step.made_from]
        first_inputs = {} if made_from or not step.inputs else {"inputs": step.inputs}
        entries.append(
            {"stage": step.stage, **first_inputs, "account": step.account.as_dict(), "made_from": made_from}
        )
        return len(entries) - 1

    enter(step)
    return entries
