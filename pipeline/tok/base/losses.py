"""The warnings that follow from an account, where so much was lost that a mistake is likely.

The accounts of a run's inputs go in. The table of causes says which rule applies to each, so a new cause gets its
warning from its row there.
"""

import itertools
from collections.abc import Iterator, Sequence

from tok.base.account import CAUSES, InputAccount, total
from tok.base.progress import Reporter
from tok.base.sizes import some_of

LEAST_SHARE_LEFT = 0.01  # by a filter


def warn_of_losses(inputs: Sequence[InputAccount], reporter: Reporter) -> None:
    affected = [one for one in inputs if one.account.left_out or one.account.changed]
    if affected:
        for warning in (*_over_half(affected), *_strict_filters(inputs)):
            reporter.warn(warning)


def _over_half(inputs: Sequence[InputAccount]) -> Iterator[str]:
    """Yield a warning for each kind of loss that takes over half of some input. It names the largest such input."""
    for loss in dict.fromkeys(row.loss for row in CAUSES.values() if row.loss):
        causes = [cause for cause, row in CAUSES.items() if row.loss == loss]
        counted = ((sum(map(one.account.count, causes)), one) for one in inputs)
        hit = [(count, one) for count, one in counted if 2 * count > _documents(one)]
        if not hit:
            continue
        (count, worst), *others = sorted(hit, key=lambda pair: -pair[0])
        read = _documents(worst)
        takes = "take all or part of" if worst.account.changed.keys() & causes else "take"
        warning = f"{loss} {takes} {count:,} of the {read:,} documents in {worst.name} ({count / read:.0%})"
        if others:
            warning += f", and over half of {some_of([one.name for _, one in others], 3)}"
        yield warning + _example([worst], causes)


def _documents(one: InputAccount) -> int:
    """Return how many of an input's records could have been documents. Most of a crawl's never could."""
    return one.account.read - one.account.count("not_page") - one.account.count("not_served")


def _strict_filters(inputs: Sequence[InputAccount]) -> Iterator[str]:
    """Yield a warning for each filter that passes almost none of the documents that reach it."""
    account = total(one.account for one in inputs)
    reaching = account.read
    for flags, group in itertools.groupby(account.left_out, lambda cause: CAUSES[cause].filter):
        causes = sorted(group, key=lambda cause: -account.left_out[cause])
        left = reaching - sum(account.left_out[cause] for cause in causes)
        if flags and left < LEAST_SHARE_LEFT * reaching:
            yield f"{flags} leaves only {left:,} of {reaching:,} documents" + _example(inputs, causes[:1])
        reaching = left


def _example(inputs: Sequence[InputAccount], causes: Sequence[str]) -> str:
    examples = (one.examples[cause] for one in inputs for cause in causes if cause in one.examples)
    example = next(examples, None)
    return "" if example is None else f". For example, {example}"
