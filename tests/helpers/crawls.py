"""Small crawls for the tests, which warcio writes."""

import io

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

DATE = "2024-05-01T10:00:00Z"


def page(text):
    """A web page whose main content is that text."""
    return f"<!DOCTYPE html><html><body><nav>Home</nav><main><p>{text}</p></main></body></html>".encode()


def record(kind, payload=b"", url="http://a.example/", http=None, content_type="", gzip=False, warc=None):
    stored = io.BytesIO()
    writer = WARCWriter(stored, gzip=gzip)
    headers = {"WARC-Date": DATE, "WARC-Record-ID": f"<urn:{kind}:{url}>", **(warc or {})}
    made = writer.create_warc_record(
        url, kind, io.BytesIO(payload), len(payload), content_type, headers, http_headers=http
    )
    writer.write_record(made)
    return stored.getvalue()


def response(payload, headers=None, status="200 OK", **options):
    """A response of the type text/html. A header whose value is None is left out."""
    headers = {"Content-Type": "text/html"} | (headers or {})
    given = [(name, value) for name, value in headers.items() if value is not None]
    return record("response", payload, http=StatusAndHeaders(status, given, "HTTP/1.1"), **options)


def crawl_records(texts, gzip=False):
    """A request, a response and metadata for each text, as in Common Crawl. Text N is at http://a.example/N."""
    records = []
    request = StatusAndHeaders("GET / HTTP/1.1", [("Host", "a.example")], is_http_request=True)
    for number, text in enumerate(texts):
        options = {"url": f"http://a.example/{number}", "gzip": gzip}
        records.append(record("request", http=request, **options))
        records.append(response(page(text), **options))
        records.append(record("metadata", b"fetchTimeMs: 5", **options))
    return records


def crawl(texts, gzip=False):
    return b"".join(crawl_records(texts, gzip))
