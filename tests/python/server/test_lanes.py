"""No request queues behind a slower kind."""

import contextlib
import json
import os
import signal
import socket
from pathlib import Path

import numpy as np
import safetensors.numpy

from tests.python.server.calls import (
    ENDLESS,
    MIB,
    SMALL,
    Chain,
    Rows,
    check_small,
    data_of,
    is_silent,
    raw,
)
from tests.python.serving import Server, read_reply, wait_until


def send_each(stack, server, requests):
    connections = [stack.enter_context(server.socket()) for _ in requests]
    for connection, request in zip(connections, requests, strict=True):
        connection.sendall(request)
    return connections


def test_small_and_brief_requests_pass_work_that_fills_every_thread():
    server, brief = Server("--threads", 2), Rows(MIB)
    with server.folder, contextlib.ExitStack() as stack:
        stack.callback(server.process.kill)
        busy = send_each(stack, server, [ENDLESS] * 4)
        wait_until(lambda: server.metric("opserve_requests_queued") == 2)
        assert server.get("/healthz").status == 200
        check_small(server.post("/ops/gather", SMALL))
        brief.check(brief.post(server))
        assert all(map(is_silent, busy))

        def has_ended_on_ctrl_c():  # the second does not wait for the drain
            server.process.send_signal(signal.SIGINT)
            return server.process.poll() is not None

        wait_until(has_ended_on_ctrl_c)
        assert server.process.returncode == 128 + signal.SIGINT


def test_a_queued_request_is_dropped_once_its_client_has_left():
    server = Server("--threads", 1)
    with server.folder, contextlib.ExitStack() as stack:
        stack.callback(server.process.kill)
        send_each(stack, server, [ENDLESS])
        wait_until(lambda: server.metric("opserve_memory_bytes", use="requests") > 64 * MIB)
        gone, half_closed, patient = send_each(stack, server, [ENDLESS] * 3)
        wait_until(lambda: server.metric("opserve_requests_queued") == 3)
        gone.close()
        half_closed.shutdown(socket.SHUT_WR)
        assert read_reply(half_closed).code == "busy"
        wait_until(lambda: server.metric("opserve_requests_queued") == 1)
        assert is_silent(patient)


def test_requests_that_wait_for_a_driver_take_no_thread_from_the_cpu(start_server):
    server = start_server("--threads", 1, "--driver", "example")
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    (driver,) = [int(pid) for task in tasks for pid in task.read_text().split()]
    long, large = Chain(200), Rows(8 * MIB)
    with contextlib.ExitStack() as stack:
        os.kill(driver, signal.SIGSTOP)
        try:
            waiting = send_each(stack, server, [raw(path="/ops/gather?backend=example")] * 4)
            wait_until(lambda: server.metric("opserve_requests_in_flight") == 4)
            long.check(read_reply(*send_each(stack, server, [long.raw])))
            large.check(large.post(server))
        finally:
            os.kill(driver, signal.SIGCONT)
        for connection in waiting:
            check_small(read_reply(connection))


def save_table(path, rows, value):
    graph = {
        "version": 1,
        "inputs": {"ids": {"dtype": "int64", "shape": [1]}},
        "nodes": [
            {
                "op": "index_select",
                "inputs": {"input": "table", "index": "ids"},
                "params": {"dim": 0},
                "outputs": {"output": "found"},
            }
        ],
        "outputs": ["found"],
    }
    table = np.full(rows, value, np.int64)
    safetensors.numpy.save_file({"table": table}, path, {"opserve.graph": json.dumps(graph)})


def test_a_request_waits_for_models_to_load_and_sighup_reloads_them(start_server, tmp_path):
    def look_up():
        return data_of(server.post("/models/table", {"inputs": {"ids": [0]}}))

    save_table(tmp_path / "table.safetensors", 8 * MIB, 1)
    server = start_server("--models", tmp_path, ready=False)
    assert look_up() == [1]
    assert server.metric("opserve_memory_bytes", use="models") >= 64 * MIB

    save_table(tmp_path / "next", 1, 2)
    (tmp_path / "next").rename(tmp_path / "table.safetensors")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: look_up() == [2])
    wait_until(lambda: server.metric("opserve_memory_bytes", use="models") < MIB)


def test_it_is_live_but_not_ready_until_its_drivers_are_up(start_server):
    server = start_server("--driver", "exec:cat >/dev/null", ready=False)
    check_small(server.post("/ops/gather", SMALL))
    assert server.get("/healthz").status == 200
    assert server.get("/readyz").code == "not_ready"
    assert server.get("/v2/health/ready").status == 503
