"""--max-body and --memory."""

import contextlib
import itertools
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.python.server.calls import (
    BINARY,
    MIB,
    SMALL,
    Rows,
    ask_small,
    broadcast,
    check_small,
    head,
    padded,
    raw,
)
from tests.python.serving import Server, read_reply, wait_until


@pytest.fixture(scope="module")
def strict():
    with Server("--max-body", "1M") as server:
        yield server


def held(server):
    return server.metric("opserve_memory_bytes", use="requests")


def stall(server, declared, sent):
    connection = server.socket()
    connection.sendall(head(length=declared) + padded(sent)[:sent])
    return connection


def test_the_body_limit_is_exact(strict):
    for wrap in (bytes, lambda body: iter([body])):
        check_small(strict.post("/ops/gather", wrap(padded(MIB))))
        reply = strict.post("/ops/gather", wrap(padded(MIB + 1)))
        assert (reply.status, reply.code) == (413, "body_too_large")
        assert "1048577 bytes" in reply.json()["detail"] and "--max-body" in reply.json()["detail"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_client_that_sends_everything_first_still_gets_its_413(strict, is_chunked):
    for _ in range(3):
        body = itertools.repeat(bytes(MIB), 30) if is_chunked else bytes(30 * MIB)
        assert strict.post("/ops/gather", body).status == 413


def test_a_declared_excess_is_refused_before_any_of_it_is_sent(strict):
    for headers in ({}, {"Expect": "100-continue"}):
        with strict.socket() as connection:
            connection.sendall(head(length=1 << 40, headers=headers))
            assert connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"


def test_an_endless_chunked_body_is_refused_as_it_passes_the_limit(strict):
    with strict.socket() as connection:
        chunk = b"100001\r\n" + bytes(MIB + 1)
        connection.sendall(head(headers={"Transfer-Encoding": "chunked"}) + chunk)
        reply = read_reply(connection)
        assert (reply.status, reply.headers["Connection"]) == (413, "close")


def test_a_declared_length_reserves_nothing(start_server):
    server = start_server("--memory", "64M")
    call = Rows(20 * MIB)
    call.check(call.post(server))  # leaves blocks of the declared size in the cache
    with contextlib.ExitStack() as stack:
        for sent in (0, 1) * 20:
            stack.enter_context(stall(server, len(call.body), sent))
        wait_until(lambda: server.metric("opserve_requests_in_flight") == 40)
        wait_until(lambda: held(server) < 3 * MIB)
        call.check(call.post(server))


def test_what_could_never_fit_is_413(start_server):
    server = start_server("--memory", "32M")
    reply = server.post("/ops/where", broadcast(100_000, 200_000))
    assert (reply.status, reply.code) == (413, "too_large")
    assert "--memory" in reply.json()["detail"]
    assert Rows(20 * MIB).post(server).status == 413  # the body fits, but not with its reply
    assert server.post("/ops/gather", padded(30 * MIB)).status == 413
    assert server.post("/ops/gather", iter([padded(30 * MIB)])).status == 413
    assert server.memory("VmHWM") < 48 * MIB


def test_what_does_not_fit_now_is_503_and_small_requests_have_a_reserve(start_server):
    server = start_server("--memory", "32M")
    call = Rows(4 * MIB)
    with stall(server, 27 * MIB, 27 * MIB - 1) as hog:
        wait_until(lambda: held(server) >= 27 * MIB)
        reply = call.post(server)
        assert (reply.status, reply.code, reply.headers["Retry-After"]) == (503, "busy", "1")
        check_small(server.post("/ops/gather", padded(800_000)))
        hog.sendall(b" ")
        check_small(read_reply(hog))
    call.check(call.post(server))


@pytest.mark.parametrize("sent", [2, 2 * MIB])
def test_the_oldest_upload_takes_memory_from_a_younger_one_that_has_stalled(start_server, sent):
    server = start_server("--memory", "32M")
    with stall(server, 20 * MIB, sent) as oldest:
        wait_until(lambda: server.metric("opserve_requests_in_flight") == 1)
        with stall(server, 20 * MIB, 19 * MIB) as younger:
            wait_until(lambda: held(server) >= 19 * MIB + sent)
            oldest.sendall(padded(20 * MIB)[sent:])
            check_small(read_reply(oldest))
            younger.sendall(b" " * MIB)
            assert read_reply(younger).status == 503


def test_uploads_that_overfill_the_budget_all_get_through_in_turn(start_server):
    server = start_server("--memory", "40M", "--threads", 2)
    call = Rows(12 * MIB)

    def post_until_served(_):
        call.check(wait_until(lambda: (reply := call.post(server)).status != 503 and reply))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(post_until_served, range(6)))
    assert server.memory("VmHWM") < 56 * MIB


def test_an_aborted_upload_gives_its_memory_back_at_once(start_server):
    server = start_server("--timeout", 1000)
    for sent in (1, 5000, 3 * MIB):
        stall(server, 8 * MIB, sent).close()
    wait_until(lambda: server.metric("opserve_requests_total", status=499) == 3)
    assert held(server) < 100_000


def test_peak_memory_is_in_proportion_and_goes_back(start_server):
    server = start_server()
    idle = server.memory()
    assert idle < 10_000_000
    call = Rows(40 * MIB)
    reply = call.post(server)
    call.check(reply)
    assert server.memory("VmHWM") - idle < 1.5 * (len(call.body) + len(reply.body))
    wait_until(lambda: server.memory() < idle + 2 * MIB)


def test_steady_large_requests_take_no_page_faults(start_server):
    server = start_server("--threads", 1)
    call = Rows(MIB)

    def faults_in_a_request():
        stat = Path(f"/proc/{server.process.pid}/stat")
        before = int(stat.read_text().split()[9])
        connection.sendall(call.raw)
        call.check(read_reply(connection))
        return int(stat.read_text().split()[9]) - before

    with server.socket() as connection:
        assert faults_in_a_request() > 400
        wait_until(lambda: faults_in_a_request() == 0)


def test_small_requests_leave_nothing_behind(start_server):
    server = start_server()
    with server.socket() as connection:
        for request in [raw(), raw(SMALL[:-1]), raw(padded(9000)), raw(headers=BINARY)] * 50:
            connection.sendall(request)
            read_reply(connection)
    wait_until(lambda: held(server) == 0)


def test_it_outlives_the_system_refusing_it_memory(start_server):
    """Here libmicrohttpd's allocations fail too, which tests/server/allocation.c cannot reach."""
    server = start_server("--threads", 2)
    call = Rows(4 * MIB)
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_DATA)
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MIB, unlimited[1]))
    assert call.post(server).status == 503
    lost = 0
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            try:
                ask_small(stack.enter_context(server.socket()))
            except ConnectionError:
                lost += 1
    assert lost > 0
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, unlimited)
    call.check(call.post(server))
    wait_until(lambda: server.metric("opserve_connections") == 1)
