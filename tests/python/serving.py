"""Starting a server, and talking to it over plain sockets."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

PROGRAM = os.environ.get("OPSERVE_BIN") or str(Path(__file__).parents[2] / "build/opserve")
PATIENCE = 60  # seconds; only a hang takes this long


def wait_until(condition, patience=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {patience} s"
        time.sleep(0.01)
    return value


def environment(**variables):
    """Ours, without the settings of any other server."""
    kept = {k: v for k, v in os.environ.items() if k == "OPSERVE_ISA" or "OPSERVE_" not in k}
    return kept | variables


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        return self.json()["code"]


def read_reply(connection, method="GET"):
    """The next reply on a socket, or on an http.client connection."""
    if isinstance(connection, socket.socket):
        response = http.client.HTTPResponse(connection, method=method)
        response.begin()
    else:
        response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


class Address:
    """A server that is running somewhere."""

    def __init__(self, url):
        self.url = url
        parts = urlsplit(url)
        self.host, self.port, self.has_tls = parts.hostname, parts.port, parts.scheme == "https"
        self.tls = ssl.create_default_context() if self.has_tls else None

    def socket(self):
        plain = socket.create_connection((self.host, self.port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.tls.wrap_socket(plain, server_hostname=self.host) if self.tls else plain

    def connection(self):
        connection = http.client.HTTPConnection(self.host, self.port, PATIENCE)
        connection.sock = self.socket()
        return connection

    def request(self, method, path, body=None, headers=None):
        """`body` is bytes, text, an iterator of chunks, or a dict to send as JSON."""
        with contextlib.closing(self.connection()) as connection:
            sent = json.dumps(body) if isinstance(body, dict) else body
            sent = sent.encode() if isinstance(sent, str) else sent
            connection.request(method, path, sent, headers or {})
            return read_reply(connection)

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body, headers=None):
        return self.request("POST", path, body, headers)

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        rows = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics").body.decode(), re.M)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(value) for has, value in rows if all(one in has for one in wanted))


class Server(Address):
    """A server of our own on a free port. As a context manager, it must exit with status 0."""

    def __init__(self, *flags, env=None, ready=True, prefix=()):
        self.folder = tempfile.TemporaryDirectory(prefix="opserve-")
        self.stdout_path, self.stderr_path = (Path(self.folder.name, n) for n in ("out", "err"))
        with self.stdout_path.open("wb") as stdout, self.stderr_path.open("wb") as stderr:
            self.process = subprocess.Popen(
                [*prefix, PROGRAM, "--port", "0", *map(str, flags)],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=environment(**(env or {})),
            )
        try:
            super().__init__(wait_until(self._printed_url))
            if ready and not self.has_tls:
                wait_until(lambda: self.get("/readyz").status == 200)
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise

    def _printed_url(self):
        assert self.process.poll() is None, f"the server did not start:\n{self.stderr()}"
        found = re.search(r"(https?://\S+)\n", self.stdout())
        return found and found[1]

    def stdout(self):
        return self.stdout_path.read_text(errors="replace")

    def stderr(self):
        return self.stderr_path.read_text(errors="replace")

    def memory(self, field="VmRSS"):
        """Bytes, from /proc/PID/status; VmHWM is the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024

    def stop(self):
        """Drains it, and returns its exit status."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.folder:
            status = self.stop()
            assert status == 0, f"the server exited with {status}:\n{self.stderr()}"
