"""Routes, methods and framing."""

import gzip
import socket

import pytest
import safetensors.numpy

from tests.python.server.calls import (
    MIB,
    SMALL,
    Chain,
    Rows,
    ask_small,
    check_small,
    data_of,
    head,
    is_closed,
    padded,
    raw,
)
from tests.python.serving import read_reply


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"])
def test_health_routes_keep_the_connection(server, path):
    with server.socket() as connection:
        for _ in range(3):
            connection.sendall(head(path, method="GET"))
            reply = read_reply(connection)
            assert reply.status == 200 and list(reply.json().values()) == [True]


def test_head_has_the_length_but_no_body(server):
    with server.socket() as connection:
        connection.sendall(head("/healthz", method="HEAD"))
        reply = read_reply(connection, "HEAD")
        assert reply.headers["Content-Length"] == str(len(server.get("/healthz").body))
        ask_small(connection)


def test_spaces_after_a_headers_value_are_no_part_of_it(server):
    check_small(server.post("/ops/gather", gzip.compress(SMALL), {"Content-Encoding": "gzip \t"}))


def test_an_unknown_route_gets_a_hint(server):
    reply = server.get("/health")
    assert (reply.status, reply.code) == (404, "not_found")
    assert 'did you mean "/healthz"' in reply.json()["detail"]
    assert list(server.get("/v2/nothing").json()) == ["error"]
    assert "version 1" in server.get("/v2/models/gather/versions/2").json()["error"]
    assert server.get("/v2/models/gather/versions/1/ready").status == 200


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/graph", "POST, OPTIONS"),
        ("POST", "/healthz", "GET, HEAD, OPTIONS"),
        ("DELETE", "/ops/gather", "GET, HEAD, POST, OPTIONS"),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(server, method, path, allowed):
    reply = server.request(method, path)
    assert (reply.status, reply.headers["Allow"]) == (405, allowed)
    reply = server.request("OPTIONS", path)
    assert (reply.status, reply.headers["Allow"]) == (204, allowed)


@pytest.mark.parametrize(
    "path",
    [
        "/ops/gather/",
        "//ops/gather",
        "/ops/%67ather",
        "/ops/gather?",
        "http://localhost/ops/gather",
    ],
)
def test_paths_as_people_write_them(server, path):
    with server.socket() as connection:
        connection.sendall(raw(path=path))
        check_small(read_reply(connection))


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/ops/gather%00x", 400),
        ("/ops%2Fgather", 404),
        ("/ops/index_select?dim=0%00x", 422),
        ("/ops/index_select?dim%00x=0", 422),
        ("/ops/index_select?DIM=0", 422),
        ("/ops/index_select?dim=0&dim=0", 422),
    ],
)
def test_nothing_in_a_target_is_cut_off_or_passed_over(server, path, status):
    assert server.post(path, {"inputs": {"input": [1], "index": [0]}}).status == status


@pytest.mark.parametrize(
    "lines",
    [
        "Content-Length: 2\r\nContent-Length: 40",
        "Content-Length: 2\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip",
        "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity",
        "Content-Length : 2",
        "Content-Length: two",
        "Content-Length: -2",
        "Transfer-Encoding: chunked",
    ],
)
def test_ambiguous_framing_is_refused_and_ends_the_connection(server, lines):
    with server.socket() as connection:
        connection.sendall(f"POST /ops/gather HTTP/1.1\r\nHost: x\r\n{lines}\r\n\r\n{{}}".encode())
        assert read_reply(connection).status in (400, 501)  # newer libraries refuse some first
        assert is_closed(connection)


def test_huge_headers_are_refused(server):
    assert server.get("/healthz", {"X-Padding": "x" * 100_000}).status == 431
    assert server.get("/healthz", {"X-Padding": "x" * 16_000}).status == 200


def test_a_refusal_keeps_the_connection(server):
    with server.socket() as connection:
        connection.sendall(raw(path="/nowhere"))
        assert read_reply(connection).status == 404
        ask_small(connection)


def test_pipelined_requests_are_answered_in_order(server):
    slow = Chain(5)
    with server.socket() as connection:
        connection.sendall(slow.raw + raw() + raw(headers={"Connection": "close"}))
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 200 OK")[1:]
    assert [b"[1,1,4,3]" in reply for reply in replies] == [False, True, True]


@pytest.mark.parametrize("size", [len(SMALL), 4096, 4097, 70_000, 300_000, 5 * MIB])
@pytest.mark.parametrize("chunk", [None, 999, MIB])
def test_bodies_of_every_size_class_whole_and_chunked(server, size, chunk):
    body = padded(size)
    pieces = (body[at : at + chunk] for at in range(0, size, chunk)) if chunk else body
    check_small(server.post("/ops/gather", pieces))


def test_a_request_that_arrives_byte_by_byte(server):
    with server.socket() as connection:
        for byte in raw():
            connection.send(bytes([byte]))
        check_small(read_reply(connection))


def test_expect_100_continue(server):
    with server.socket() as connection:
        connection.sendall(head(length=len(SMALL), headers={"Expect": "100-continue"}))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(SMALL)
        check_small(read_reply(connection))


@pytest.mark.parametrize("steps", [0, 50])
def test_a_client_that_half_closes_gets_its_reply_and_then_the_close(start_server, steps):
    server, call = start_server("--threads", 1), Chain(steps)
    with server.socket() as older, server.socket() as connection:
        ask_small(older)  # libmicrohttpd treats a loop's oldest connection differently
        connection.sendall(call.raw)
        connection.shutdown(socket.SHUT_WR)
        call.check(read_reply(connection))
        assert is_closed(connection)


@pytest.mark.parametrize("size", [1024, 63 * 1024, 65 * 1024, 12 * MIB])
def test_replies_in_pieces(server, size):
    call = Rows(size)
    call.check(call.post(server))


@pytest.mark.parametrize("outputs", [3, 250, 1000])
def test_a_reply_in_very_many_pieces(server, outputs):
    nodes = [
        {"op": "add", "inputs": {"input": "x", "other": i}, "outputs": {"output": f"y{i}"}}
        for i in range(outputs)
    ]
    names = [f"y{i}" for i in range(outputs)]
    request = {"inputs": {"x": list(range(100))}, "nodes": nodes, "outputs": names}
    reply = server.post("/graph", request, {"Accept": "application/x-safetensors"})
    assert reply.status == 200, reply.body
    tensors = safetensors.numpy.load(reply.body)
    assert all(tensors[f"y{i}"].tolist() == list(range(i, i + 100)) for i in range(outputs))


def test_a_plus_in_a_query_is_a_space_except_in_an_exponent(server):
    assert data_of(
        server.post("/ops/add?alpha=1e+1", {"inputs": {"input": [1.0], "other": 2}})
    ) == [21]
    assert '"a b"' in server.post("/ops/gather?a+b=1", SMALL).json()["detail"]
