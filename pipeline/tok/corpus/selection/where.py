"""Keeping the records that match --where, and saying how many did.

The filter wraps a chunk's `parse`. So records keep their numbers, and a slice or a sample chooses before it does.
"""

import numpy as np

from tok.base.arrays import Int64s
from tok.base.progress import Reporter
from tok.base.sizes import counted
from tok.corpus.conditions import LACKING, NO, UNCLEAR, YES, Matches
from tok.corpus.options import Reading
from tok.corpus.records import UNREADABLE, Fault, Parsed, Records

MOST_NAMES = 50
REVISION = 2  # raise it with any change to which records match, so that no job from before is reused


def only_matching(records: Records, reading: Reading) -> Records:
    """Return the same records, with a `parse` that gives just those that match."""
    lookup = records.lookup
    if not reading.where or lookup is None:  # a blank block has no format, and no records
        return records

    def parse(indices: Int64s) -> Parsed:
        if not len(indices):
            return records.parse(indices)
        found = lookup(indices)
        # A bad record goes on to be parsed, which reports it.
        is_bad = np.array([value is UNREADABLE for value in found.values[0]])
        tested = list(zip(reading.where, found.values, strict=True))
        # It has a row for each condition, and a column for each record.
        outcomes = np.array([bytearray(map(condition.test, values)) for condition, values in tested])
        outcomes[:, is_bad] = NO
        is_match = (outcomes == YES).all(axis=0)
        is_unclear = ~is_match & ((outcomes == YES) | (outcomes == UNCLEAR)).all(axis=0)
        lacking: dict[str, int] = {}
        names: tuple[str, ...] = ()
        for condition, is_lacking in zip(reading.where, outcomes == LACKING, strict=True):
            if is_lacking.any():
                lacking[condition.field] = int(is_lacking.sum())
                names = names or tuple(found.names(int(is_lacking.argmax()))[:MOST_NAMES])
        faults = []
        for at in np.flatnonzero(is_unclear).tolist():
            condition, values = tested[int(np.argmax(outcomes[:, at] == UNCLEAR))]
            faults.append(Fault(int(indices[at]), *condition.why_unclear(values[at])))
        parsed = records.parse(indices[is_match | is_bad])
        matches = Matches(int((~is_bad & ~is_unclear).sum()), int(is_match.sum()), lacking, names)
        unmatched = None
        if matches.matched < matches.records:
            at = int(np.argmin(is_match | is_bad | is_unclear))
            condition, values = tested[int(np.argmax(np.isin(outcomes[:, at], (NO, LACKING))))]
            unmatched = Fault(int(indices[at]), condition.found(values[at]), "")
        return parsed._replace(matches=matches, unmatched=unmatched, faults=sorted([*parsed.faults, *faults]))

    def digest() -> str:
        return f"{records.digest()}+where{REVISION}"

    return records._replace(parse=parse, digest=digest, parse_any=records.parse)


def report_matches(matches: Matches, reporter: Reporter, place: str = "") -> None:
    if not matches.records:
        return
    kept = f"--where kept {matches.matched:,} of {counted(matches.records, 'record')}"
    lacking = [f"{count:,} had no {field!r}" for field, count in matches.lacking.items()]
    reporter.note("; ".join([f"{kept} for {place}" if place else kept, *lacking]))
