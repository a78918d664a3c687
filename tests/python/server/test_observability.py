"""Metrics, request ids, timings and the access log."""

import json
import re
import subprocess

import pytest

from tests.python.server.calls import SMALL, ask_small, head, raw
from tests.python.serving import PATIENCE, PROGRAM, Address, environment, read_reply, wait_until


def test_metrics_count_by_op_backend_and_status(start_server):
    server = start_server()
    for body in (SMALL, SMALL, SMALL.replace(b'"dim": 1', b'"dim": 9')):
        server.post("/ops/gather", body)
    served = {"op": "gather", "backend": "cpu", "status": 200}
    assert server.metric("opserve_requests_total", **served) == 2
    assert server.metric("opserve_requests_total", op="gather", status=422) == 1
    assert server.metric("opserve_request_duration_seconds_bucket", le="+Inf", **served) == 2
    assert server.metric("opserve_request_duration_seconds_sum", **served) > 0
    assert server.metric("process_resident_memory_bytes") == pytest.approx(server.memory(), 0.5)


def test_request_text_never_becomes_a_label(start_server):
    server = start_server()
    for i in range(20):
        for path in (f"/odd{i}", f"/ops/odd{i}", f"/models/odd{i}", f"/ops/gather?backend=odd{i}"):
            server.post(path, SMALL)
            server.request(f"ODD{i}", path)
    assert b"odd" not in server.get("/metrics").body.lower()


def test_request_ids(server):
    def id_for(headers):
        return server.get("/nowhere", headers).headers["X-Request-Id"]

    assert len({id_for({}) for _ in range(20)}) == 20
    assert id_for({"X-Request-Id": "trace-1:a"}) == "trace-1:a"
    for unfit in ("<script>", 'a"b', "x" * 129, "é", ""):
        assert re.fullmatch("[0-9a-f]{32}", id_for({"X-Request-Id": unfit}))


def test_server_timing(server):
    timing = server.post("/ops/gather", SMALL).headers["Server-Timing"]
    assert re.fullmatch(
        ", ".join(rf"{s};dur=\d+\.\d\d\d" for s in ("decode", "run", "encode")), timing
    )


def test_there_is_no_access_log_unless_asked(start_server):
    server = start_server()
    server.stop()
    assert len(server.stdout().splitlines()) == 1 and not server.stderr()


def test_the_access_log_keeps_request_text_as_text(start_server):
    server = start_server("--access-log", ready=False)
    odd_path = '/"},{\\\x1b[2J\xff'
    with server.socket() as connection:
        connection.sendall(raw(headers={"X-Request-Id": "one", "Authorization": "Bearer hush"}))
        reply = read_reply(connection)
        connection.sendall(head(odd_path, method="GET"))
        assert read_reply(connection).json()["status"] == 404
        connection.sendall(head(length=10) + b"{")
    wait_until(lambda: server.stdout().count("\n") == 4)
    served, odd, aborted = map(json.loads, server.stdout().splitlines()[1:])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", served.pop("time"))
    assert served.pop("duration_ms") > 0
    assert served == {
        "id": "one",
        "client": "127.0.0.1",
        "method": "POST",
        "path": "/ops/gather",
        "op": "gather",
        "backend": "cpu",
        "status": 200,
        "bytes_in": len(SMALL),
        "bytes_out": len(reply.body),
    }
    assert (odd["path"], odd["code"]) == (odd_path, "not_found")
    assert aborted["status"] == 499


def test_an_access_log_that_nobody_reads_stalls_nothing():
    command = [PROGRAM, "--port", "0", "--access-log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        try:
            server = Address(process.stdout.readline().split()[-1].decode())
            with server.socket() as connection:
                for _ in range(800):
                    connection.sendall(head("/" + "\xff" * 250, method="GET"))
                    read_reply(connection)
                ask_small(connection)
            assert server.metric("opserve_access_log_dropped_total") > 0
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
