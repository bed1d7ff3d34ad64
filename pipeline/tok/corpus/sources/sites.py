"""What a saved site holds beside its pages: styles, scripts, images and the like, which are known by their names."""

import re

from tok.corpus.format_table import BY_ALIAS
from tok.corpus.sources.discovery import Search
from tok.corpus.sources.source import Source

ASSET = re.compile(
    r"""
    (\.(css|js|mjs|map|wasm|download|xml|xsl|rss|atom|webmanifest|pdf
       |png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?|woff2?|ttf|otf|eot|mp3|mp4|ogg|wav|webm|swf)
     | (^|/)(robots\.txt|manifest\.json|objects\.inv))
    (\.(gz|br))? ([?@][^/]*)? $  # wget keeps a query in the name
    | (^|/)_(static|sources|images|downloads)/  # Sphinx's folders
    """,
    re.IGNORECASE | re.VERBOSE,
)
BROWSERS_FOLDER = re.compile(r"(.+)_files/")  # "Save page" puts it beside a page of that name


def without_assets(inputs: list[list[Source]], search: Search) -> list[list[Source]]:
    """Return each input's files, less those that only serve its pages, which are noted in `search`.

    Files that were given one by one count as one input, since a shell's pattern gives them so.
    """
    suffixes = {source.suffix for sources in inputs for source in sources}
    if "html" not in map(BY_ALIAS.get, suffixes):
        return inputs
    lone = [sources[0] for sources in inputs if sources and not sources[0].relative]
    sites = [lone, *(sources for sources in inputs if sources and sources[0].relative)]
    pages = {source.name.rpartition(".")[0] for sources in sites for source in sources if _is_page(source)}
    for sources in sites:
        has_pages = any(map(_is_page, sources))
        search.assets += [source for source in sources if _is_asset(source, has_pages, pages)]
    search.left_out += [source.shown for source in search.assets]
    assets = set(map(id, search.assets))
    return [[source for source in sources if id(source) not in assets] for sources in inputs]


def _is_asset(source: Source, is_among_pages: bool, page_stems: set[str]) -> bool:
    folder = BROWSERS_FOLDER.match(source.name)
    if folder and folder[1] in page_stems:
        return True
    return is_among_pages and not _is_page(source) and bool(ASSET.search(source.path_field))


def _is_page(source: Source) -> bool:
    return BY_ALIAS.get(source.suffix) == "html"
