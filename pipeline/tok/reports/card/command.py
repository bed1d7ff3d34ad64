"""`tok report`: a build, a plan or a folder goes in, and its data card comes out, as Markdown or as a page."""

import os
from dataclasses import dataclass
from pathlib import Path

from tok.base.errors import require
from tok.base.keywords import takes
from tok.base.progress import Reporter
from tok.reports.card.facts import CardFacts
from tok.reports.card.gathering import gather
from tok.reports.card.markdown import as_markdown
from tok.reports.card.outline import outline_of
from tok.reports.options import ReportOptions
from tok.storage.file_set import FileSet
from tok.storage.folders.manifest import is_tok_folder
from tok.storage.guard import Guard, identities_of
from tok.storage.marks import is_marked, with_mark
from tok.storage.places import as_place, is_url, local_path

PAGE_SUFFIXES, MARKDOWN_SUFFIXES = (".html", ".htm"), (".md", ".markdown", ".txt", "")
COMMENT = "<!-- {} -->"


@dataclass(frozen=True, kw_only=True)
class DataCard(CardFacts):
    """What `tok.report` found. Its attributes are the keys of `tok report --json`."""

    def markdown(self) -> str:
        return as_markdown(outline_of(self))

    def html(self) -> str:
        from tok.reports.card.page import as_html  # and Jinja with it

        return as_html(outline_of(self))


@takes(ReportOptions)
def report(options: ReportOptions) -> DataCard:
    """Describe a build, a plan or any folder in a data card, and write that only if `out` is given.

    card = tok.report("tok-out", out="card.html")
    print(card.sources[0].tokens, card.markdown())
    """
    reporter, path = Reporter(options.progress), as_place(options.path)
    file, is_page = (None, False) if options.out is None else _card_file(options)
    card = DataCard(**vars(gather(path, options.examples, reporter)))
    for doubt in card.doubts:
        reporter.note(doubt)
    if file is not None:
        with file:
            with file.create("") as stream:
                stream.write(with_mark(card.html() if is_page else card.markdown(), COMMENT))
            file.commit()
    return card


def _card_file(options: ReportOptions) -> tuple[FileSet, bool]:
    """Return the file to write and whether as a page, unless what is there may not be replaced."""
    out = options.out or ""
    require(not is_url(out), f"-o cannot be {out}", "Give a local file.")
    path = Path(local_path(out))
    require(not path.is_dir(), f"-o {out} is a folder", "Give a file, such as card.html.")
    require(
        not is_tok_folder(path.parent),
        f"-o {out} lies in a folder that holds tok's data",
        "Give a file outside it.",
    )
    is_page = options.html or path.suffix.lower() in PAGE_SUFFIXES
    require(
        is_page or path.suffix.lower() in MARKDOWN_SUFFIXES,
        f"the suffix of {out} names no format of a card",
        "End it in .html or .md.",
    )
    guard = Guard(identities_of([os.fspath(options.path)]))
    file = FileSet(
        path, "", guard, named=path, force=options.force, is_marked=lambda old: is_marked(old.read_bytes())
    )
    file.existing()
    return file, is_page
