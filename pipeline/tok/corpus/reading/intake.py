"""The account of a reading: for each input, what became of the records that were chosen.

A worker counts its own block, and the counts of a file's blocks are joined as they come back in order. A job that
starts in the middle of a file may not know its first line, so its examples get their lines once the jobs are joined too.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from tok.base.account import Account, InputAccount, total, words_of
from tok.base.errors import TokError
from tok.base.sizes import counted
from tok.corpus.conditions import Matches
from tok.corpus.fields import listed
from tok.corpus.formats.interface import Extent
from tok.corpus.options import Reading
from tok.corpus.reading.jobs import ReadJob
from tok.corpus.reading.lines import known_first_line
from tok.corpus.reading.reader import Block, chosen_indices, placed_faults, release_input
from tok.corpus.records import Fault, Parsed, Records

# If only some of an input's records were chosen, so many must lack a field before the input is said to lack it.
ENOUGH_TO_LACK = 1000
NO_MATCHES = Matches()
NO_DOCUMENT_CAUSES = ("not_page", "not_served", "no_text")


class CountedBlock(NamedTuple):
    """What a worker found in one block. Its examples' lines count from the block's start."""

    account: Account
    matches: Matches
    examples: dict[str, tuple[int, str]]


class Intake(msgspec.Struct, array_like=True, gc=False):
    """What became of the records in consecutive lines of one source."""

    name: str  # of the source
    records: int  # chosen or not
    account: Account
    matches: Matches | None
    examples: dict[str, tuple[int, str]]  # by cause: a line, from 0, and what was found there
    end_line: int
    is_placed: bool  # whether its lines count from the source's start, and not from its own


def count_block(
    records: Records,
    parsed: Parsed,
    *,
    read: int,
    kept: int,
    faults: Sequence[Fault],
    unread: Iterable[str] = (),
    left_out: Mapping[str, int] | None = None,
    changed: Mapping[str, int] | None = None,
) -> CountedBlock:
    """Return the counts of a block from which `read` records were chosen. The faults must have their lines."""
    if not (faults or parsed.matches or parsed.no_documents or left_out or changed):
        return _without_loss(read, kept, frozenset(unread))
    matches, examples = parsed.matches or NO_MATCHES, {}
    if faults:
        examples["skipped"] = faults[0].line, faults[0].cause
    if parsed.unmatched:
        examples["where"] = records.placed(parsed.unmatched).line, parsed.unmatched.cause
    for record, cause, why in reversed(parsed.no_documents):
        examples[cause] = int(records.lines[record]), why
    left_out = {
        "skipped": len(faults),
        **Counter(one.cause for one in parsed.no_documents),
        "where": matches.records - matches.matched,
        **(left_out or {}),
    }
    return CountedBlock(Account.of(read, kept, left_out, changed, unread), matches, examples)


@functools.lru_cache(maxsize=1024)
def _without_loss(read: int, kept: int, unread: frozenset[str]) -> CountedBlock:
    """Return the counts of an ordinary block. Small files share them, and so have little to pay for their account."""
    return CountedBlock(Account.of(read, kept, unread=unread), NO_MATCHES, {})


def parse_chosen(
    records: Records, first: int | None, job: ReadJob, reading: Reading
) -> tuple[Parsed, CountedBlock]:
    """Return the records that the job chooses, parsed, and their counts. A bad one stops the run, or is skipped.

    A stage that finds more bad records after parsing takes these same steps itself.
    """
    chosen = chosen_indices(records, first, job)
    parsed = records.parse(chosen)
    release_input(records, chosen)
    if parsed.faults:
        parsed = parsed._replace(faults=placed_faults(records, parsed.faults, reading))
    return parsed, count_block(
        records,
        parsed,
        read=len(chosen),
        kept=len(parsed.indices),
        faults=parsed.faults,
        unread=parsed.unread,
        changed=records.count_trimmed(records.lines[parsed.indices]) if records.trimmed else None,
    )


def add_block(intakes: list[Intake], extent: Extent, block: Block[Any], counts: CountedBlock) -> None:
    """Add the counts of a job's next block."""
    first_line = known_first_line(extent)
    start = 0 if first_line is None else first_line + block.line
    intake = Intake(
        extent.source.name,
        block.records,
        counts.account,
        counts.matches if counts.matches.records else None,
        counts.examples and _shifted(counts.examples, start),
        start + block.line_count,
        first_line is not None,
    )
    _append(intakes, intake)


def joined(intakes: Iterable[Intake]) -> list[Intake]:
    """Return one intake for each source, given those of all jobs in order."""
    by_source: list[Intake] = []
    for intake in intakes:
        _append(by_source, intake)
    return by_source


def _append(intakes: list[Intake], more: Intake) -> None:
    if not intakes or intakes[-1].name != more.name:
        intakes.append(more)
        return
    last = intakes[-1]
    start = 0 if more.is_placed else last.end_line
    intakes[-1] = Intake(
        last.name,
        last.records + more.records,
        last.account + more.account,
        last.matches + more.matches if last.matches else more.matches,
        _shifted(more.examples, start) | last.examples,
        start + more.end_line,
        last.is_placed,
    )


def _shifted(examples: dict[str, tuple[int, str]], lines: int) -> dict[str, tuple[int, str]]:
    return {cause: (line + lines, text) for cause, (line, text) in examples.items()}


def matches_of(intakes: Iterable[Intake]) -> Matches:
    return sum((intake.matches for intake in intakes if intake.matches), NO_MATCHES)


def as_inputs(intakes: Sequence[Intake]) -> list[InputAccount]:
    """Return each input's account, from the joined intakes. If nothing was lost, none is needed for a warning."""
    inputs: list[InputAccount] = []
    if not any(intake.account.left_out for intake in intakes):
        return inputs
    for name, group in _by_input(intakes):
        examples = {
            cause: f"{intake.name}:{line + 1}: {text}"
            for intake in reversed(group)
            for cause, (line, text) in intake.examples.items()
        }
        account = group[0].account if len(group) == 1 else total(intake.account for intake in group)
        inputs.append(InputAccount(name, account, examples))
    return inputs


def _by_input(intakes: Sequence[Intake]) -> list[tuple[str, list[Intake]]]:
    """Return the intakes in groups, with a name for each. Files that hold a single record count as one input."""
    groups = [(intake.name, [intake]) for intake in intakes if intake.records > 1]
    if singles := [intake for intake in intakes if intake.records == 1]:
        first, others = singles[0].name, len(singles) - 1
        groups.append(
            (f"{first} and {counted(others, 'other file')} of one record" if others else first, singles)
        )
    return groups


def require_fields(intakes: Sequence[Intake]) -> None:
    """Refuse a condition on a field that a whole input lacks, since all of that input would go unseen."""
    everywhere = matches_of(intakes)
    for field, count in everywhere.lacking.items():
        if count == everywhere.records:
            raise TokError(
                f"--where: no record has a value for {field!r}; the fields are {listed(everywhere.names)}",
                "Name one of those.",
            )
    for name, group in _by_input(intakes) if everywhere.lacking else ():
        matches = matches_of(group)
        is_whole = all(intake.account.read >= intake.records for intake in group)
        for field, count in matches.lacking.items():
            if count == matches.records and (is_whole or count >= ENOUGH_TO_LACK):
                raise TokError(
                    f"--where: no record of {name} has a value for {field!r}, so none of them would be kept; "
                    f"the fields there are {listed(matches.names)}",
                    "Leave that input out, or read it in a run of its own, with a condition that suits it.",
                )


def require_matches(matches: Matches) -> None:
    if matches.records and not matches.matched:
        raise TokError(
            f"--where kept none of {counted(matches.records, 'record')}",
            "Check the conditions; `tok cat --keep FIELD` shows a field's values.",
        )


def no_documents_in(account: Account) -> str:
    """Return the records that held no document, in words, or "" if there were none."""
    counts = {cause: account.count(cause) for cause in NO_DOCUMENT_CAUSES}
    return ", ".join(f"{count:,} {words_of(cause)}" for cause, count in counts.items() if count)


def require_documents(account: Account) -> None:
    """Refuse a reading in which none of the chosen records held a document, as in a crawl's metadata."""
    if account.read and account.read == sum(map(account.count, NO_DOCUMENT_CAUSES)):
        raise TokError(
            f"no document was found, but only {no_documents_in(account)}",
            "Give WARC or WET files that hold pages, or take a larger sample.",
        )
