"""What the tests' web servers on 127.0.0.1 share."""

import contextlib
import http.server
import re
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def range_of(self, data):
        """Return the part of the data that the request's Range header asks for, or None if it has none."""
        wanted = re.search(r"(\d+)-(\d*)", self.headers.get("Range", ""))
        if not wanted:
            return None
        first, last = wanted.groups()
        return data[int(first) : int(last) + 1 if last else None]

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(handler):
    """Yield the running server, whose `url` is its address."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
