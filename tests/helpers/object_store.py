"""A real S3 server on 127.0.0.1, and a proxy before it that delays, throttles and breaks requests.

As a script, it runs the proxy: object_store.py PORT SECONDS BYTES_PER_SECOND prints the proxy's own port. So it imports
no other helper.
"""

import contextlib
import http.client
import http.server
import json
import re
import socket
import subprocess
import sys
import threading
import time

KEY, SECRET = "dummy-key", "dummy-secret"
SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>"


def environment_for(port):
    """Return the variables that send a client to that port. With these, it does not look for credentials anywhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
    }


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@contextlib.contextmanager
def s3_server(folder):
    """Run SeaweedFS, with a bucket named "bucket". Yield its port and a client."""
    import s3fs

    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"]
    flags += [
        "-master.volumeSizeLimitMB=256",
        "-volume.max=100",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    known = subprocess.run(["weed", "server", "-h"], capture_output=True, text=True).stderr
    flags += [f"{flag}=0" for flag in re.findall(r"-s3\.port\.(?:iceberg|lance)\b", known)]
    command = ["weed", "server", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json", *flags]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            for _ in range(600):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
                    break
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            address = f"http://127.0.0.1:{ports['s3.port']}"
            client = s3fs.S3FileSystem(key=KEY, secret=SECRET, endpoint_url=address, use_listings_cache=False)
            client.mkdir("bucket")
            yield ports["s3.port"], client
        finally:
            server.kill()


class Proxy(http.server.ThreadingHTTPServer):
    """`fault(method, path)` may answer "throttle", "refuse", "drop", "corrupt", "stall" or "lose" (the answer).

    `rule(method, path, headers)` may give a status and an error's code, as another make of server would.
    """

    request_queue_size = 256

    def __init__(self, upstream, delay=0.0, rate=None):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream, self.delay, self.rate = upstream, delay, rate
        self.reset()

    def reset(self):
        self.fault, self.sent = lambda method, path: None, []  # the path and the bytes of each GET
        self.rule = lambda method, path, headers: None

    def handle_error(self, request, client_address):
        """A client may hang up."""

    @contextlib.contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            yield self
            self.shutdown()


class _Forwarder(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    PART_BYTES = 1 << 18

    def setup(self):
        super().setup()
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)

    def finish(self):
        self.upstream.close()
        super().finish()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/bytes-sent":
            return self.answer(200, str(sum(size for _, size in self.server.sent)).encode())
        time.sleep(self.server.delay)
        if refusal := self.server.rule(self.command, self.path, self.headers):
            return self.answer(refusal[0], f"<Error><Code>{refusal[1]}</Code></Error>".encode())
        fault = self.server.fault(self.command, self.path)
        if fault in ("throttle", "refuse"):
            return self.answer(*((503, SLOW_DOWN) if fault == "throttle" else (403, b"")))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
        self.upstream.request(self.command, self.path, body, headers)
        response = self.upstream.getresponse()
        if response.length is None or fault or self.command != "GET":
            return self.relay_whole(response, fault)
        self.send_head(response, response.length)
        started, sent = time.perf_counter(), 0
        while part := response.read(self.PART_BYTES):
            if self.server.rate:
                time.sleep(max(0, started + (sent + len(part)) / self.server.rate - time.perf_counter()))
            self.server.sent.append((self.path, len(part)))
            sent += self.wfile.write(part)
        return None

    def relay_whole(self, response, fault):
        data = response.read()
        self.close_connection = fault in ("drop", "stall", "lose")
        if fault == "lose":
            return
        self.send_head(
            response, response.headers.get("Content-Length", 0) if self.command == "HEAD" else len(data)
        )
        if fault == "corrupt":
            data = data[:-1] + bytes([data[-1] ^ 1])
        self.wfile.write(data[: len(data) // 2] if self.close_connection else data)
        if fault == "stall":
            self.rfile.read(1)  # until the client gives up

    def send_head(self, response, length):
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def answer(self, status, body):
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    proxy = Proxy(int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
    print(proxy.server_port, flush=True)
    proxy.serve_forever()
