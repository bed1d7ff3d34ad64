"""What a saved site holds beside its pages: styles, scripts, images and the like, which are known by their names."""

import re

from tok.corpus.format_table import BY_ALIAS
from tok.corpus.sources.source import Source

ASSET = re.compile(
    r"""
    (\.(css|js|mjs|map|wasm|download|xml|xsl|rss|atom|webmanifest|devhelp2?|pdf
       |png|jpe?g|gif|svg|webp|avif|ico|xpm|bmp|tiff?|woff2?|ttf|otf|eot|mp3|mp4|ogg|wav|webm|swf)
     | (^|/)(robots\.txt|manifest\.json|objects\.inv))
    (\.(gz|br))? ([?@][^/]*)? $  # wget keeps a query in the name
    | (^|/)_(static|sources|images|downloads)/  # Sphinx's folders
    """,
    re.IGNORECASE | re.VERBOSE,
)
ASSET_FOLDER = re.compile(r"(?i)(^|/)(assets|css|fonts|images|img|js|static)/")
BROWSERS_FOLDER = re.compile(r"(.+)_files/")  # "Save page" puts it beside a page of that name


def assets_among(inputs: list[list[Source]]) -> list[Source]:
    """Return the files that only serve the pages of their input, given the files of each input.

    Files that were given one by one count as one input, since a shell's pattern gives them so.
    """
    suffixes = {source.suffix for sources in inputs for source in sources}
    if "html" not in map(BY_ALIAS.get, suffixes):
        return []
    lone = [sources[0] for sources in inputs if sources and not sources[0].relative]
    sites = [lone, *(sources for sources in inputs if sources and sources[0].relative)]
    pages = {source.name.rpartition(".")[0] for sources in sites for source in sources if _is_page(source)}
    assets = []
    for sources in sites:
        has_pages = any(map(_is_page, sources))
        assets += [source for source in sources if _is_asset(source, has_pages, pages)]
    return assets


def _is_asset(source: Source, is_among_pages: bool, page_stems: set[str]) -> bool:
    folder = BROWSERS_FOLDER.match(source.name)
    if folder and folder[1] in page_stems:
        return True
    if not is_among_pages or _is_page(source):
        return False
    has_no_format = source.suffix not in BY_ALIAS
    return bool(ASSET.search(source.path_field) or (has_no_format and ASSET_FOLDER.search(source.path_field)))


def _is_page(source: Source) -> bool:
    return BY_ALIAS.get(source.suffix) == "html"
