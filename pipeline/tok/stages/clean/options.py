"""The options of `tok clean` and `tok.clean`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

from tok.base.errors import require, require_integer
from tok.base.options import RUNNING, Option, at_least, number
from tok.base.sizes import format_size, parse_size
from tok.corpus.options import CorpusOptions, SampleOptions, SplitOrAll, TakesCorpus
from tok.stages.options import BY_CORPUS, Out, StageOptions
from tok.storage.places import Location

REMOVING = "What to remove"
STEPS = "Steps, in the order in which they run"
LEAST_MEMORY = 200_000_000
USUAL_SIMILARITY = 0.8
USUAL_NGRAM = 13
SIMILARITY = number(lambda value: 0.3 <= value <= 1, "Give a share from 0.3 to 1, such as 0.8.")


def _memory(flag: str, memory: int | str) -> int:
    size = parse_size(flag, memory)
    require(size >= LEAST_MEMORY, f"{flag} cannot be {memory}", f"Give {format_size(LEAST_MEMORY)} or more.")
    return size


class CleanOptions(StageOptions, CorpusOptions, SampleOptions, TakesCorpus):
    _: KW_ONLY
    out: Out = "tok-out/clean"
    dedup: Annotated[
        Literal["none", "exact", "near"], Option("Which duplicates to remove.", section=REMOVING)
    ] = "exact"
    similarity: Annotated[
        float | None,
        Option(
            "How alike near duplicates are, at least.", "F", REMOVING, SIMILARITY, unset=str(USUAL_SIMILARITY)
        ),
    ] = None
    after: Annotated[
        Location | Sequence[Location],
        Option("Also remove the duplicates of what this cleaned corpus holds.", "DIR", REMOVING),
    ] = ()
    exclude: Annotated[
        Location | Sequence[Location],
        Option("Remove what overlaps this corpus, such as a benchmark.", "CORPUS", REMOVING),
    ] = ()
    exclude_field: Annotated[
        str | Sequence[str],
        Option("The field to read from an excluded corpus.", "NAME", REMOVING, unset="every text field"),
    ] = ()
    ngram: Annotated[
        int | None,
        Option("Words in a row that make an overlap.", "N", REMOVING, at_least(1), unset=str(USUAL_NGRAM)),
    ] = None
    min_chars: Annotated[int, Option("Remove documents that are shorter.", "N", REMOVING, at_least(0))] = 0
    max_chars: Annotated[int | None, Option("Remove documents that are longer.", "N", REMOVING)] = None
    block_urls: Annotated[
        Location | Sequence[Location],
        Option("Remove pages from the domains in this list, and from their subdomains.", "FILE", STEPS),
    ] = ()
    lang: Annotated[
        str | Sequence[str],
        Option(
            "Keep these languages, such as en,de, or any. Adds language and language_score.", "CODES", STEPS
        ),
    ] = ()
    quality: Annotated[
        Literal["gopher", "c4", "fineweb"] | None, Option("Remove what fails these rules.", section=STEPS)
    ] = None
    rule: Annotated[
        Mapping[str, Any] | str | Sequence[str],
        Option("Change a rule's threshold, or turn it off, as in min_words=20.", "NAME=VALUE", STEPS),
    ] = ()
    classify: Annotated[
        Mapping[str, Any] | str | Sequence[str],
        Option("Add a field from a fastText model, in a file or on the hub.", "NAME=MODEL[:LABEL]", STEPS),
    ] = ()
    apply: Annotated[
        str | Callable[[dict[str, Any]], dict[str, Any] | None] | None,
        Option(
            "Run your function on each record. It returns the record, or None.", "FILE.py:FUNCTION", STEPS
        ),
    ] = None
    repeated_lines: Annotated[
        int | None, Option("Remove each line that so many documents have.", "N", STEPS, at_least(2))
    ] = None
    redact: Annotated[
        str | Sequence[str],
        Option("Put a stand-in for each email, each ip, or both: email,ip.", "KINDS", STEPS),
    ] = ()
    removed: Annotated[
        Location | None,
        Option("List each removed record, with its cause, in this file of JSON Lines.", "FILE"),
    ] = None
    split: SplitOrAll = None
    file_size: Annotated[
        int | str | None, Option("Bytes of input for each file.", "SIZE", check=parse_size, unset=BY_CORPUS)
    ] = None
    memory: Annotated[
        int | str | None,
        Option("The most memory to use.", "SIZE", RUNNING, _memory, unset="2GB, or 200MB for each worker"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.similarity is None or self.dedup == "near",
            "--similarity is for near duplicates",
            "Pass --dedup near too.",
        )
        require(
            not self.after or self.dedup != "none",
            "--after removes duplicates, and --dedup none keeps them",
            "Leave one of them out.",
        )
        require(not self.rule or self.quality, "--rule changes a rule of --quality", "Pass --quality too.")
        if self.max_chars is not None:
            require_integer("--max-chars", self.max_chars, self.min_chars)

    @property
    def near_similarity(self) -> float | None:
        """How alike near duplicates must be; None unless they are removed."""
        return float(self.similarity or USUAL_SIMILARITY) if self.dedup == "near" else None
