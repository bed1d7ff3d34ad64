"""Warning of files that will give a document for each line or record, where that is unlikely to be meant.

Their suffixes show it: they are source code, or they differ from the files beside them.
"""

from tok.base.progress import Reporter
from tok.base.sizes import some_of
from tok.corpus.options import Reading
from tok.corpus.sources.source import CODE_SUFFIXES, Source

SMALL_DATA = ("json", "csv", "tsv")  # the formats that a program or a site keeps its own data in


def warn_of_mixtures(
    sources: list[Source], reading: Reading, is_docs_given: bool, reporter: Reporter
) -> None:
    """Warn of such files, given sources for which --format names no format."""
    suffixes = {source.suffix for source in sources if not source.partners}
    formats = set(map(reading.format_of, suffixes))

    def some_in(wanted: tuple[str | None, ...]) -> str:
        return some_of([source.shown for source in sources if reading.format_of(source.suffix) in wanted], 3)

    if "html" in formats and not formats.isdisjoint((None, "text", *SMALL_DATA)):
        reporter.warn(
            f"beside the pages, these are read by the line or the record: {some_in((None, 'text', *SMALL_DATA))}. "
            "If they are not data, pass --format html."
        )
    elif reading.docs == "file" and suffixes & CODE_SUFFIXES and not formats.isdisjoint(SMALL_DATA):
        reporter.warn(
            f"beside the source code, these are read as records: {some_in(SMALL_DATA)}. "
            "Pass --format text to take them whole too."
        )
    elif not is_docs_given and suffixes & CODE_SUFFIXES:
        code = some_of([source.shown for source in sources if source.is_code], 2)
        reporter.warn(
            f"source code is read with a document for each line: {code}. "
            "Pass --docs file to keep each file whole, or --docs line if this is meant."
        )
    elif not is_docs_given and None in formats and formats - {None, "text"}:
        reporter.warn(
            f"beside the files of records, these have no known suffix and are read by the line: {some_in((None,))}. "
            "If they are not data, give a pattern such as 'folder/*.jsonl'."
        )
