"""Deadlines, many connections, and draining."""

import contextlib
import http.client
import resource
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.python.server.calls import (
    ENDLESS,
    MIB,
    SMALL,
    Chain,
    Rows,
    ask_small,
    broadcast,
    check_small,
    head,
    is_closed,
    is_silent,
    raw,
)
from tests.python.serving import PATIENCE, Server, read_reply, wait_until


@pytest.fixture
def connect():
    """Opens connections that last for the test."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with contextlib.ExitStack() as stack:

        def open_one(server, sent=b""):
            connection = stack.enter_context(server.socket())
            connection.sendall(sent)
            return connection

        yield open_one


@pytest.fixture(scope="module")
def hasty():
    with Server("--timeout", 1, "--threads", 1) as server:
        yield server


def await_in_flight(server, count):
    wait_until(lambda: server.metric("opserve_requests_in_flight") == count)


# ---- Deadlines ----


def test_slow_senders_are_disconnected_though_they_keep_sending(hasty, connect):
    reused = connect(hasty)
    ask_small(reused)
    dribblers = [
        reused,
        connect(hasty),
        connect(hasty, b"POST /ops/gather HTTP/1.1\r\nX-Long: "),
        connect(hasty, head(length=100_000)),
    ]
    silent = connect(hasty)
    give_up = time.monotonic() + 30
    while dribblers := [one for one in dribblers if is_silent(one)]:
        assert time.monotonic() < give_up
        for one in dribblers:
            with contextlib.suppress(ConnectionError):
                one.send(b"x")
        time.sleep(0.05)
    assert is_closed(silent)


def test_a_slow_reader_is_disconnected(hasty, connect):
    accept = {"Accept": "application/x-safetensors"}
    reader = connect(hasty, raw(broadcast(2000, 2000), "/ops/where", accept))
    reader.recv(1, socket.MSG_PEEK)
    await_in_flight(hasty, 0)
    with pytest.raises((ConnectionError, http.client.IncompleteRead)):
        read_reply(reader)


def test_running_and_queued_work_gets_504_and_stops(hasty, connect):
    resting = connect(hasty)
    ask_small(resting)
    clients = [connect(hasty, ENDLESS) for _ in range(3)]
    for client in clients:
        reply = read_reply(client)
        assert (reply.status, reply.code) == (504, "timeout")
    await_in_flight(hasty, 0)
    for client in [*clients, resting]:  # an idle connection outlasts --timeout
        ask_small(client)


# ---- Many connections ----


@pytest.mark.parametrize("count", [127, 128, 129, 256])
def test_connections_that_become_ready_together(start_server, connect, count):
    """libmicrohttpd's own loop stalls at a multiple of 128."""
    server = start_server("--threads", 1)
    clients = [connect(server) for _ in range(count)]
    for client in clients:
        ask_small(client)
    server.process.send_signal(signal.SIGSTOP)
    for client in clients:
        client.sendall(raw())
    server.process.send_signal(signal.SIGCONT)
    for client in clients:
        check_small(read_reply(client))


def test_5000_idle_and_dribbling_connections(start_server, connect):
    server = start_server("--max-connections", 6000)
    idle = server.memory()
    beginnings = [b"", b"POST /ops/gather HTTP/1.1\r\nHo", head(length=MIB) + b"{"]
    clients = [connect(server, beginnings[i % 3]) for i in range(5000)]
    check_small(server.post("/ops/gather", SMALL))
    wait_until(lambda: server.metric("opserve_connections") == 5001)
    ask_small(clients[0])
    for client in clients:
        client.close()
    wait_until(lambda: server.metric("opserve_connections") == 1)
    wait_until(lambda: server.memory() < idle + 4 * MIB)


@pytest.mark.parametrize("threads", [1, 3])
def test_at_the_limit_the_longest_idle_is_dropped(start_server, connect, threads):
    server = start_server("--max-connections", 6, "--threads", threads, ready=False)
    clients = [connect(server) for _ in range(6)]
    order = [clients[i] for i in (4, 1, 5, 0, 3, 2)]
    for client in order:
        ask_small(client)
        time.sleep(0.01)
    for victim in order[:3]:
        ask_small(connect(server))
        assert is_closed(victim)
    for client in order[3:]:
        ask_small(client)


def test_with_every_connection_busy_newcomers_get_503_and_probes_pass(start_server, connect):
    server = start_server("--max-connections", 3, "--threads", 2, ready=False)
    size = 60_000
    busy = [
        connect(server, head(length=size, headers={"Expect": "100-continue"})) for _ in range(3)
    ]
    for client in busy:
        assert b"100 Continue" in client.recv(100)
        client.sendall(SMALL.ljust(size - 1))
    reply = server.post("/ops/gather", SMALL)
    assert reply.status == 503
    assert "--max-connections" in reply.json()["detail"] and reply.headers["Retry-After"]
    assert server.get("/healthz").status == 200
    for client in busy:
        client.sendall(b" ")
        check_small(read_reply(client))


def test_dribbling_uploads_cannot_hold_every_connection(start_server, connect):
    server = start_server("--max-connections", 3, "--timeout", 1000)
    for _ in range(3):
        connect(server, head(length=1000) + b"{")
    time.sleep(0.1)
    check_small(wait_until(lambda: (r := server.post("/ops/gather", SMALL)).status != 503 and r))


# ---- Draining ----


def is_refused(server):
    try:
        socket.create_connection((server.host, server.port), 0.1).close()
    except (ConnectionRefusedError, TimeoutError) as error:
        return isinstance(error, ConnectionRefusedError)
    return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_drain_finishes_what_has_begun(start_server, connect, number):
    server = start_server("--threads", 1)
    slow, large = Chain(200), Rows(8 * MIB)
    idle = connect(server)
    probe = connect(server, b"GET /readyz HTTP/1.1\r\n")
    uploading = connect(server, large.raw[:MIB])
    await_in_flight(server, 2)
    working = [connect(server, slow.raw) for _ in range(2)]

    server.process.send_signal(number)
    wait_until(lambda: is_refused(server))
    probe.sendall(b"Host: localhost\r\n\r\n")
    reply = read_reply(probe)
    assert (reply.status, reply.code, reply.headers["Connection"]) == (503, "not_ready", "close")
    assert is_closed(idle)
    uploading.sendall(large.raw[MIB:])
    large.check(read_reply(uploading))
    for client in working:
        slow.check(read_reply(client))
    assert server.process.wait(PATIENCE) == 0


def test_a_drain_answers_connections_that_were_never_accepted(start_server, connect):
    server = start_server()
    server.process.send_signal(signal.SIGSTOP)
    clients = [connect(server, raw()) for _ in range(100)]
    assert server.stop() == 0
    for client in clients:
        check_small(read_reply(client))


@pytest.mark.parametrize("attempt", range(3))
def test_a_drain_under_load_loses_nothing(start_server, attempt):
    server = start_server("--threads", 1 + attempt)
    warmed_up = threading.Barrier(9)

    def send_until_refused(keeps_alive):
        closing = {} if keeps_alive else {"Connection": "close"}
        check_small(server.post("/ops/gather", SMALL))
        warmed_up.wait(PATIENCE)
        while True:
            try:
                connection = server.socket()
            except ConnectionRefusedError:
                return
            with connection:
                while True:
                    connection.sendall(raw(headers=closing))
                    reply = read_reply(connection)
                    check_small(reply)
                    if reply.headers["Connection"]:
                        break

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(send_until_refused, i % 2) for i in range(8)]
        warmed_up.wait(PATIENCE)
        time.sleep(0.1)
        assert server.stop() == 0
        for client in clients:
            client.result()
