"""The account: how much a stage or a task read, how much it kept, and what became of the rest.

Accounts add up, so each block, job and input has its own, and a folder's is their sum. `read` and `kept` are counted
apart from the causes, which is why `check` can catch a document that was lost on the way.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from tok.base.errors import TokError
from tok.base.sizes import counted, some_of

MOST_UNREAD = 64  # names in one account; records that are maps may have any number


class CauseRow(NamedTuple):
    """How one cause is spoken of, and when it is worth a warning."""

    words: str  # they follow a count
    loss: str = ""  # causes with the same name here get a warning if together they take over half of an input
    filter: str = ""  # the flags of a filter, which gets a warning if it leaves under 1%


def _quality(words: str) -> CauseRow:
    return CauseRow(words, filter="--quality")


# In the order in which they apply.
CAUSES = {
    "skipped": CauseRow("skipped as bad", loss="bad records"),
    "not_page": CauseRow("records that are no pages"),
    "not_served": CauseRow("pages that were not served with success"),
    "no_text": CauseRow("pages with no main content", loss="pages with no main content"),
    "where": CauseRow("with no match for --where", filter="--where"),
    "blocked": CauseRow("from a domain in --block-urls", loss="blocked domains"),
    "language": CauseRow("in another language", filter="--lang"),
    "max_duplicate_paragraphs": _quality("with too many duplicate paragraphs"),
    "max_duplicate_paragraph_chars": _quality("with too much text in duplicate paragraphs"),
    "max_duplicate_lines": _quality("with too many duplicate lines"),
    "max_duplicate_line_chars": _quality("with too much text in duplicate lines"),
    **{f"max_top_{n}gram": _quality(f"with too much of one run of {n} words") for n in range(2, 5)},
    **{
        f"max_duplicate_{n}grams": _quality(f"with too many duplicate runs of {n} words")
        for n in range(5, 11)
    },
    "min_words": _quality("with too few words"),
    "max_words": _quality("with too many words"),
    "min_mean_word_length": _quality("whose words are too short"),
    "max_mean_word_length": _quality("whose words are too long"),
    "max_hashes": _quality("with too many # signs"),
    "max_ellipses": _quality("with too many ellipses"),
    "max_bullet_lines": _quality("with too many lines that open with a bullet"),
    "max_ellipsis_lines": _quality("with too many lines that end in an ellipsis"),
    "min_letter_words": _quality("with too few words that have a letter"),
    "min_stop_words": _quality("with too few English stop words"),
    "lorem_ipsum": _quality("with lorem ipsum"),
    "curly_bracket": _quality("with a curly bracket"),
    "min_sentences": _quality("with too few sentences"),
    "min_lines": _quality("with too few lines left"),
    "min_punctuated_lines": _quality("with too few lines that end a sentence"),
    "max_short_lines": _quality("with too many short lines"),
    "max_duplicate_chars": _quality("with too much text in duplicate lines, once edited"),
    "max_line_breaks": _quality("with too many line breaks for their words"),
    "apply": CauseRow("for which --apply gave None", filter="--apply"),
    "no_lines_left": CauseRow("with nothing but repeated lines", loss="repeated lines"),
    "length": CauseRow("with too few or too many characters", filter="--min-chars or --max-chars"),
    "excluded": CauseRow("that overlap --exclude", loss="overlaps with --exclude"),
    "exact": CauseRow("exact duplicates", loss="duplicates"),
    "near": CauseRow("near duplicates", loss="duplicates"),
    "held_out": CauseRow("held out"),
    "overwritten": CauseRow("with a new value in a field that they had"),
    "white_space": CauseRow("without blank lines, or white space around lines"),
    "max_word_length": CauseRow("without lines that have too long a word"),
    "citations": CauseRow("without marks of citation"),
    "end_punctuation": CauseRow("without lines that lack end punctuation"),
    "min_line_words": CauseRow("without lines of too few words"),
    "javascript": CauseRow("without lines that mention JavaScript"),
    "policy": CauseRow("without lines on cookies, privacy or terms of use"),
    "applied": CauseRow("changed by --apply"),
    "repeated_lines": CauseRow("without their repeated lines"),
    "email": CauseRow("with an email address redacted"),
    "ip": CauseRow("with an IP address redacted"),
    "cut_short": CauseRow("pages that the crawl holds only in part"),
    "uncommented": CauseRow("without their comments"),
    "multiword": CauseRow("without their lines for multiword tokens or empty nodes"),
    "ignored": CauseRow("without a part that --ignore names"),
    "reasoning_trimmed": CauseRow("without the reasoning of earlier turns"),
    "undefined_tools": CauseRow("without the definitions of the tools that they call"),
    "undoubled": CauseRow("without tools or tags that the template would have doubled"),
    "reordered": CauseRow("with their tools' results put in the order of the calls"),
    "call_ids": CauseRow("with new ids for their tool calls"),
    "lost_words": CauseRow("with a word that has no pieces", loss="words that have no pieces"),
    "unpadded": CauseRow("stripped of padding"),
    "unframed": CauseRow("stripped of a start or end token"),
    "empty": CauseRow("empty"),
    "below_min": CauseRow("under --min-tokens"),
    "above_max": CauseRow("over --max-tokens"),
    "untrained": CauseRow("with nothing to train on", loss="masks that train on nothing"),
    "too_long": CauseRow("dropped as too long", loss="limits on length"),
    "truncated": CauseRow("truncated", loss="limits on length"),
    "cut": CauseRow("cut across rows"),
    "remainder": CauseRow("at the end, where too little was left for a row"),
    "no_step": CauseRow("that fill no step where a plan changes its shape or ends"),
    "stepped_over": CauseRow("stepped over with skip()"),
    "unranked": CauseRow("special or added"),
}
_PLACES = {cause: place for place, cause in enumerate(CAUSES)}

# The form that users get: "read", "kept", "left_out", "changed" and, where they apply, "unread" and "tokens".
AccountDict = dict[str, Any]


class TokenCounts(msgspec.Struct, frozen=True, gc=False):
    """The tokens of a stage that chooses documents by their length. They are counted as they were read."""

    read: int
    chosen: int
    left_out: dict[str, int]

    @staticmethod
    def of(read: int, chosen: int, left_out: Mapping[str, int]) -> "TokenCounts":
        """Return the counts in their one spelling."""
        return TokenCounts(read, chosen, _in_order(left_out))

    def __add__(self, other: "TokenCounts") -> "TokenCounts":
        left_out = Counter(self.left_out) + Counter(other.left_out)
        return TokenCounts.of(self.read + other.read, self.chosen + other.chosen, left_out)


class Account(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Counts of documents. What was changed is among what was kept. Only causes with a count above 0 are listed."""

    read: int = 0
    kept: int = 0
    left_out: dict[str, int] = {}
    changed: dict[str, int] = {}
    unread: tuple[str, ...] = ()  # the fields that records had, and that nothing looked at
    tokens: TokenCounts | None = None

    @staticmethod
    def of(
        read: int,
        kept: int,
        left_out: Mapping[str, Any] | None = None,
        changed: Mapping[str, Any] | None = None,
        unread: Iterable[str] = (),
        tokens: TokenCounts | None = None,
    ) -> "Account":
        """Return the account in its one spelling, so that equal counts are stored as equal bytes."""
        names = tuple(sorted(set(unread))[:MOST_UNREAD]) if unread else ()
        if not left_out and not changed:
            return Account(int(read), int(kept), unread=names, tokens=tokens)
        return Account(int(read), int(kept), _in_order(left_out), _in_order(changed), names, tokens)

    def __add__(self, other: "Account") -> "Account":
        return total((self, other))

    def count(self, cause: str) -> int:
        """Return how many documents were left out or changed for this cause."""
        return self.left_out.get(cause, 0) + self.changed.get(cause, 0)

    def discrepancy(self, stored: int | None) -> str | None:
        """Return what is wrong with the counts, or None. `stored` is how many documents a folder really holds."""
        left_out = sum(self.left_out.values())
        if self.read != self.kept + left_out:
            return f"{self.read:,} were read, but {self.kept:,} were kept and {left_out:,} left out"
        if stored is not None and self.kept != stored:
            return f"{self.kept:,} were kept, but {stored:,} are stored"
        if self.tokens is not None:
            read, chosen, left_out = self.tokens.read, self.tokens.chosen, sum(self.tokens.left_out.values())
            if read != chosen + left_out:
                return f"{read:,} tokens were read, but {chosen:,} were chosen and {left_out:,} left out"
        return None

    def check(self, shown: str, stored: int | None = None) -> None:
        """Raise unless every document that was read is kept, or has a cause."""
        if wrong := self.discrepancy(stored):
            raise TokError(
                f"the account of {shown} does not add up: {wrong}",
                "Nothing was committed. This is a fault in tok; please report it, with the command.",
            )

    def as_dict(self) -> AccountDict:
        counts: AccountDict = {"read": self.read, "kept": self.kept}
        counts |= {"left_out": dict(self.left_out), "changed": dict(self.changed)}
        if self.unread:
            counts["unread"] = list(self.unread)
        if self.tokens is not None:
            counts["tokens"] = msgspec.to_builtins(self.tokens)
        return counts


class InputAccount(NamedTuple):
    """The account of one input, such as a file, with an example of each cause: a place, and what was found there."""

    name: str
    account: Account
    examples: Mapping[str, str] = {}


def total(accounts: Iterable[Account]) -> Account:
    read = kept = 0
    left_out, changed, unread = Counter[str](), Counter[str](), set[str]()
    tokens: TokenCounts | None = None
    for account in accounts:  # there may be one for each of a million files
        read, kept = read + account.read, kept + account.kept
        unread.update(account.unread)
        if account.left_out or account.changed:
            left_out.update(account.left_out)
            changed.update(account.changed)
        if account.tokens is not None:
            tokens = account.tokens if tokens is None else tokens + account.tokens
    return Account.of(read, kept, left_out, changed, unread, tokens)


def in_words(account: AccountDict) -> str:
    """Return an account as one line, such as "read 50, kept 19; left out: 31 skipped as bad"."""
    parts = [f"read {account['read']:,}, kept {account['kept']:,}"]
    for key in ("left_out", "changed"):
        if causes := [_cause_in_words(account, cause, count) for cause, count in account[key].items()]:
            parts.append(f"{key.replace('_', ' ')}: {', '.join(causes)}")
    if unread := account.get("unread"):
        parts.append(f"fields not read: {some_of(unread, 10)}")
    return "; ".join(parts)


def _cause_in_words(account: AccountDict, cause: str, count: int) -> str:
    words, tokens = f"{count:,} {words_of(cause)}", account.get("tokens")
    if tokens is None or cause not in tokens["left_out"]:
        return words
    return f"{words} ({tokens['left_out'][cause]:,} of {counted(tokens['read'], 'token')})"


def words_of(cause: str) -> str:
    """Return a cause in words. One that only a later tok knows is shown by its name."""
    return CAUSES[cause].words if cause in CAUSES else cause


def _in_order(counts: Mapping[str, Any] | None) -> dict[str, int]:
    if not counts:
        return {}
    causes = sorted((cause for cause in counts if counts[cause]), key=lambda cause: _PLACES.get(cause, 99))
    return {cause: int(counts[cause]) for cause in causes}
