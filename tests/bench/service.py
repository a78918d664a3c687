"""The service's timed promises, each printed beside its limit. Exits 1 if one is missed."""

import contextlib
import json
import os
import resource
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

import numpy as np

from tests.python.server import calls
from tests.python.server.calls import MIB, SMALL, Rows
from tests.python.serving import PROGRAM, Address, Server, environment, read_reply, wait_until

Figure = tuple[str, float, float]  # what, the value, its limit


def start_up() -> Iterator[Figure]:
    times = []
    for _ in range(9):
        start = time.perf_counter()
        command = [PROGRAM, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
            assert process.stdout
            with Address(process.stdout.readline().split()[-1].decode()).socket() as connection:
                calls.ask_small(connection)
            times.append(time.perf_counter() - start)
            process.terminate()
    yield "start to first answer, ms", statistics.median(times) * 1e3, 20
    with Server() as server:
        calls.check_small(server.post("/ops/gather", SMALL))
        yield "idle resident memory, MB", server.memory() / 1e6, 10


def slowest_answer(server: Server) -> float:
    """Milliseconds, over two seconds of probes and small requests on new connections."""
    slowest, end = 0.0, time.perf_counter() + 2
    while time.perf_counter() < end:
        for request in (calls.head("/healthz", method="GET"), calls.raw()):
            start = time.perf_counter()
            with server.socket() as connection:
                connection.sendall(request)
                assert read_reply(connection).status == 200
            slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.01)
    return slowest * 1e3


def dribble(connections: list[socket.socket], stop: threading.Event) -> None:
    while not stop.is_set():
        for first in range(0, len(connections), 50):
            for connection in connections[first : first + 50]:
                connection.send(b" ")
            time.sleep(0.005)


def many_connections() -> Iterator[Figure]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Server() as server, contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.socket()) for _ in range(5000)]
        wait_until(lambda: server.metric("opserve_connections") > 5000)
        yield "slowest answer beside 5,000 idle connections, ms", slowest_answer(server), 50

        beginnings = [b"POST /ops/gather HTTP/1.1\r\nX-Slow:", calls.head(length=MIB)]
        for i, connection in enumerate(connections):
            connection.sendall(beginnings[i % 2])
        stop = threading.Event()
        dribbler = threading.Thread(target=dribble, args=(connections, stop))
        dribbler.start()
        stack.callback(dribbler.join)
        stack.callback(stop.set)
        time.sleep(1)
        yield "slowest answer beside 5,000 dribbling connections, ms", slowest_answer(server), 50


def busy_threads() -> Iterator[Figure]:
    with Server("--timeout", 3) as server, contextlib.ExitStack() as stack:
        start = time.perf_counter()
        clients = [stack.enter_context(server.socket()) for _ in range(2 * (os.cpu_count() or 1))]
        for client in clients:
            client.sendall(calls.ENDLESS)
        wait_until(lambda: server.metric("opserve_requests_queued") > 0)
        yield "slowest answer with every thread busy, ms", slowest_answer(server), 50
        assert read_reply(clients[0]).status == 504
        yield "504 after the deadline, ms", (time.perf_counter() - start - 3) * 1e3, 100


def refusal() -> Iterator[Figure]:
    body = calls.broadcast(50_000, 250_000).replace(b" ", b"")
    with Server("--memory", "4G") as server:
        start = time.perf_counter()
        assert server.post("/ops/where", body).status == 413
        yield "413 for 1 MB that asks for 100 GB, ms", (time.perf_counter() - start) * 1e3, 20


def json_request(size: int) -> tuple[bytes, int]:
    """A request of about `size` bytes, and the size of its tensors."""
    row = json.dumps(np.random.default_rng(0).random(256).round(7).tolist())
    count = size // len(row)
    rows = ",".join([row] * count)
    body = f'{{"inputs": {{"input": [{rows}], "index": {list(range(count))}}}}}'
    return calls.raw(body.encode(), Rows.path), count * (2 * 1024 + 8)


def binary_request(size: int) -> tuple[bytes, int]:
    return Rows(size).raw, 0  # its tensors lie in the body and the reply


def one_large_request(request: bytes, tensor_size: int) -> tuple[float, float]:
    """On a fresh server: CPU seconds, and peak memory over body + tensors + reply."""
    with Server("--threads", 1) as server, server.socket() as connection:
        idle, start = server.memory(), server.metric("process_cpu_seconds_total")
        connection.sendall(request)
        reply = read_reply(connection)
        assert reply.status == 200, reply.body
        seconds = server.metric("process_cpu_seconds_total") - start
        total = len(request) + tensor_size + len(reply.body)
        return seconds, (server.memory("VmHWM") - idle) / total


def scaling() -> Iterator[Figure]:
    for form, make in (("JSON", json_request), ("binary", binary_request)):
        seconds_per_mb = {}
        for megabytes in (10, 50, 200):
            request, tensor_size = make(megabytes * 1_000_000)
            runs = [one_large_request(request, tensor_size) for _ in range(3)]
            seconds_per_mb[megabytes] = min(seconds for seconds, _ in runs) / megabytes
            peak = max(ratio for _, ratio in runs)
            yield f"{megabytes} MB {form}: peak memory over body + tensors + reply", peak, 1.5
        growth = seconds_per_mb[200] / seconds_per_mb[10]
        yield f"{form}: CPU time a byte at 200 MB over that at 10 MB", growth, 1.5


def main() -> int:
    missed = 0
    print(f"{'':60}{'measured':>10}{'limit':>8}")
    for measure in (start_up, many_connections, busy_threads, refusal, scaling):
        for what, value, limit in measure():
            missed += value > limit
            print(f"{what:60}{value:10.2f}{limit:8g}{'  MISSED' * (value > limit)}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
