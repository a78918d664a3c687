"""How the client meets what a proxy or a busy server may do, against scripted replies."""

import contextlib
import errno
import socket
import ssl
import subprocess
import threading
from unittest.mock import Mock

import opserve
import pytest

BODY = b'{"backends": [1]}'
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n" + BODY
BUSY = b'HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nContent-Length: 18\r\n\r\n{"detail": "busy"}'


@contextlib.contextmanager
def scripted(*connections):
    """Each connection gives its replies in turn and closes. Yields the URL and the requests."""
    requests = []

    def serve():
        for replies in connections:
            with listener.accept()[0] as stream:
                for reply in replies:
                    requests.append(stream.recv(65536))
                    stream.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", requests
        thread.join()


def test_a_connection_is_reused_and_replaced_once_closed():
    with scripted([OK, OK], [OK]) as (url, requests), opserve.Client(f"{url}/behind/") as client:
        assert [client.backends() for _ in range(3)] == [[1]] * 3
    assert [request.split()[1] for request in requests] == [b"/behind/backends"] * 3


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n"
        + b"a;x=y\r\n%s\r\n7\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (BODY[:10], BODY[10:]),
        b"HTTP/1.0 200 OK\n\n" + BODY,
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK,
    ],
    ids=["chunked", "until closed", "interim"],
)
def test_other_framings(reply):
    with scripted([reply]) as (url, _):
        assert opserve.Client(url).backends() == [1]


def test_a_busy_server_is_tried_again():
    with scripted([BUSY, BUSY, OK]) as (url, _):
        assert opserve.Client(url).backends() == [1]


def test_retries_are_bounded_in_count_and_time():
    with scripted([BUSY, BUSY]) as (url, _), pytest.raises(opserve.Error, match="busy"):
        opserve.Client(url, retries=1).backends()
    much_later = BUSY.replace(b"After: 0", b"After: 3600")
    with scripted([much_later]) as (url, _), pytest.raises(opserve.Error, match="busy"):
        opserve.Client(url).backends()


def test_a_proxys_error_page():
    with scripted([b"HTTP/1.1 502 No\r\n\r\n<h1>Bad gateway"]) as (url, _):
        with pytest.raises(opserve.Error, match="Bad gateway") as caught:
            opserve.Client(url).backends()
        assert (caught.value.status, caught.value.code) == (502, None)


@pytest.mark.parametrize("reply", [OK[:-1], OK[:20], b"", b"SSH-2.0\r\n"])
def test_a_broken_reply_is_a_connection_error(reply):
    with scripted([reply]) as (url, _), pytest.raises(ConnectionError):
        opserve.Client(url).backends()


def test_no_answer_and_no_server():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=address):
            opserve.Client(address).backends()
        silent.listen()
        with pytest.raises(TimeoutError):
            opserve.Client(address, timeout=0.05).backends()


@pytest.mark.parametrize("number", [errno.EADDRNOTAVAIL, errno.EHOSTUNREACH])
def test_every_failure_to_connect_is_a_connection_error(monkeypatch, number):
    """The first is what "localhost" gives in a container without IPv6."""
    monkeypatch.setattr(socket, "create_connection", Mock(side_effect=OSError(number, "no way")))
    assert not opserve.Client().is_ready()
    with pytest.raises(ConnectionError, match="localhost:8080: no way"):
        opserve.Client().backends()


@pytest.mark.parametrize(
    "arguments", [("ftp://localhost",), ("http://a:b@localhost",), ("localhost", "a\r\nb: c")]
)
def test_bad_settings(arguments):
    with pytest.raises(ValueError):
        opserve.Client(*arguments)


def test_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    trust = ssl.create_default_context(cafile=certificate)
    with opserve.serve("--tls-cert", certificate, "--tls-key", key, tls=trust) as client:
        assert client.ops.index_select([1, 2], 0, [1]).tolist() == [2]
        with pytest.raises(ssl.SSLCertVerificationError):
            opserve.Client(client.url).backends()
