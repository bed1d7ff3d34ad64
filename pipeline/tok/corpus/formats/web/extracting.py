"""A page's bytes go in, and the text of its main content comes out. Resiliparse decodes and extracts."""

from tok.base.errors import import_extra


def main_text(page: bytes, charset: str | None) -> str:
    """Return the page's main content, or raise BadRecord. `charset` is what its server or the user has named."""
    html = import_extra("resiliparse.parse.html", "crawl", "reading web pages")
    encodings = import_extra("resiliparse.parse.encoding", "crawl", "reading web pages")
    extracting = import_extra("resiliparse.extract.html2text", "crawl", "reading web pages")
    tree = html.HTMLTree.parse_from_bytes(
        page, charset or encodings.detect_encoding(page, from_html_meta=True)
    )
    text: str = extracting.extract_plain_text(tree, main_content=True)
    return text
