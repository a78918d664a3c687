"""HTTP/1.1 over connections that are kept and shared by threads.

http.client's header parsing alone costs more than the rest of a small call.
"""

import contextlib
import os
import random
import re
import socket
import time
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, urlsplit

import numpy as np
from numpy.typing import NDArray

from .errors import error_from_reply

if TYPE_CHECKING:
    from ssl import SSLContext

Bytes = NDArray[np.uint8]
Piece = bytes | memoryview

JOIN_BELOW = 1 << 17  # copying this much is cheaper than one more system call and wake-up
LINE_LIMIT = 1 << 16
JITTER = random.SystemRandom()  # leaves the sequence that the caller has seeded alone
CUT_SHORT = "the server closed the connection in the middle of its reply"

LENGTH = re.compile(rb"\ncontent-length:\s*(\d+)")
CHUNKED = re.compile(rb"\ntransfer-encoding:\s*chunked")
CLOSING = re.compile(rb"\nconnection:\s*close")
RETRY_AFTER = re.compile(rb"\nretry-after:\s*(\d+)")


class Reply(NamedTuple):
    status: int
    head: bytes  # in lower case
    body: Bytes


class Connection:
    def __init__(self, stream: socket.socket) -> None:
        self._socket = stream
        self._reader = stream.makefile("rb")
        self.is_reusable = True

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def exchange(self, pieces: Sequence[Piece]) -> Reply:
        try:
            for piece in pieces:
                self._socket.sendall(piece)
        except ConnectionError:  # a server may refuse and hang up before it has the whole request
            self.is_reusable = False
        status, head = self._read_head()
        while status < 200:
            status, head = self._read_head()
        if CLOSING.search(head):
            self.is_reusable = False
        if length := LENGTH.search(head):
            return Reply(status, head, self._read_exactly(int(length[1])))
        if CHUNKED.search(head):
            return Reply(status, head, self._read_chunks())
        self.is_reusable = False
        return Reply(status, head, np.frombuffer(bytearray(self._reader.read()), np.uint8))

    def _read_head(self) -> tuple[int, bytes]:
        read_line = self._reader.readline
        head = line = read_line(LINE_LIMIT)
        if head and not head.startswith(b"HTTP/1."):
            raise ConnectionError(f"the reply is not HTTP: {head[:60]!r}")
        while line and line not in (b"\r\n", b"\n"):
            line = read_line(LINE_LIMIT)
            head += line
        if not line:
            raise ConnectionError("the server closed the connection before it had answered")
        return int(head[9:12]), head.lower()

    def _read_line(self) -> bytes:
        line = self._reader.readline(LINE_LIMIT)
        if not line.endswith(b"\n"):
            raise ConnectionError(CUT_SHORT)
        return line.rstrip()

    def _read_exactly(self, size: int) -> Bytes:
        body = np.empty(size, np.uint8)
        if self._reader.readinto(body.data) != size:
            raise ConnectionError(CUT_SHORT)
        return body

    def _read_chunks(self) -> Bytes:
        chunks = [np.empty(0, np.uint8)]
        while size := int(self._read_line().partition(b";")[0], 16):
            chunks.append(self._read_exactly(size))
            self._read_line()
        while self._read_line():  # trailers
            pass
        return np.concatenate(chunks)


def close_all(connections: list[Connection]) -> None:
    with contextlib.suppress(IndexError):
        while True:
            connections.pop().close()


class Transport:
    def __init__(
        self, url: str, api_key: str | None, timeout: float, retries: int, tls: "SSLContext | None"
    ) -> None:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a URL such as http://localhost:8080")
        if parts.query or parts.fragment or "@" in parts.netloc:
            raise ValueError("the URL takes only a host, a port and a path; pass a key as api_key")
        secure = parts.scheme == "https"
        if tls and not secure:
            raise ValueError(f"tls is given, but {url!r} does not start with https://")
        if secure and not tls:
            import ssl

            tls = ssl.create_default_context()
        self._address = (parts.hostname, parts.port or (443 if secure else 80))
        self._prefix = quote(parts.path.rstrip("/"), safe="/%")
        self._headers = f"Host: {parts.netloc}\r\n"
        if api_key is not None:
            key = api_key.strip()  # as read from a file
            if not key.isprintable():
                raise ValueError("api_key has a line break or another control character in it")
            self._headers += f"Authorization: Bearer {key}\r\n"
        self._timeout, self._retries, self._tls = timeout, retries, tls
        self._idle: list[Connection] = []  # pop and append are atomic, so there is no lock
        self._process = os.getpid()
        weakref.finalize(self, close_all, self._idle)

    def close(self) -> None:
        close_all(self._idle)

    def get(self, path: str) -> Bytes:
        return self._request([self._head("GET", path, "")])

    def probe(self, path: str) -> bool:
        try:
            return self._exchange([self._head("GET", path, "")]).status == 200
        except (ConnectionError, TimeoutError):
            return False

    def post(self, path: str, content_type: str, body: Sequence[Piece]) -> Bytes:
        size = sum(map(len, body))
        more = f"Content-Type: {content_type}\r\nContent-Length: {size}\r\n"
        pieces = [self._head("POST", path, more), *body]
        return self._request([b"".join(pieces)] if size < JOIN_BELOW else pieces)

    def _head(self, method: str, path: str, more: str) -> bytes:
        return f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}{more}\r\n".encode()

    def _request(self, pieces: Sequence[Piece]) -> Bytes:
        reply = self._exchange(pieces)
        if reply.status == 503:
            reply = self._retry(pieces, reply)
        if reply.status != 200:
            raise error_from_reply(reply.status, reply.body.tobytes())
        return reply.body

    def _retry(self, pieces: Sequence[Piece], reply: Reply) -> Reply:
        deadline = time.monotonic() + self._timeout
        for attempt in range(self._retries):
            asked = RETRY_AFTER.search(reply.head)
            # The random part keeps clients that were refused together from returning together.
            pause = (int(asked[1]) if asked else 0) + 0.1 * 2**attempt * JITTER.random()
            if reply.status != 503 or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
            reply = self._exchange(pieces)
        return reply

    def _exchange(self, pieces: Sequence[Piece]) -> Reply:
        if self._process != os.getpid():  # after a fork, the connections are the parent's
            self._process = os.getpid()
            self.close()
        # The server may have closed an idle connection. No request changes anything there, so
        # sending one again is safe.
        try:
            return self._exchange_on(self._idle.pop(), pieces)
        except TimeoutError:
            raise
        except (IndexError, OSError):
            pass
        return self._exchange_on(self._connect(), pieces)

    def _exchange_on(self, connection: Connection, pieces: Sequence[Piece]) -> Reply:
        try:
            reply = connection.exchange(pieces)
        except BaseException:
            connection.close()
            raise
        if connection.is_reusable:
            self._idle.append(connection)
        else:
            connection.close()
        return reply

    def _connect(self) -> Connection:
        host, port = self._address
        try:
            stream = socket.create_connection(self._address, self._timeout)
        except TimeoutError:
            raise
        except OSError as error:
            raise ConnectionError(f"cannot reach {host}:{port}: {error.strerror}") from error
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            stream = self._tls.wrap_socket(stream, server_hostname=host)
        return Connection(stream)
