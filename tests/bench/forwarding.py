"""What going through a driver adds to a small op. Fails if that is 100 microseconds or more."""

import json
import socket
import statistics
import sys
import time

from tests.python.serving import Server

LIMIT = 100  # microseconds
ROUNDS, REQUESTS = 10, 500
BODY = json.dumps(
    {
        "inputs": {"input": [[1.0, 2, 3, 4, 5], [6, 7, 8, 9, 10]], "index": [[0, 4], [2, 1]]},
        "params": {"dim": 1},
    }
)


def latencies(connection: socket.socket, backend: str) -> list[float]:
    request = (
        f"POST /ops/gather?backend={backend} HTTP/1.1\r\n"
        f"Host: localhost\r\nContent-Length: {len(BODY)}\r\n\r\n{BODY}"
    ).encode()
    times = []
    for _ in range(REQUESTS):
        start = time.perf_counter_ns()
        connection.sendall(request)
        reply = connection.recv(65536)
        while not reply.rstrip().endswith(b"}"):
            reply += connection.recv(65536)
        times.append((time.perf_counter_ns() - start) / 1000)
        if f'"backend":"{backend}"'.encode() not in reply:
            sys.exit(f"unexpected reply: {reply!r}")
    return times


def main() -> int:
    times: dict[str, list[float]] = {"cpu": [], "example": []}
    with Server("--driver", "example") as server, server.socket() as connection:
        for _ in range(ROUNDS):
            for backend, found in times.items():
                found += latencies(connection, backend)
    direct, forwarded = map(statistics.median, times.values())
    print(f"median latency of a 2x5 gather: {direct:.0f} us on cpu, {forwarded:.0f} us forwarded")
    print(f"forwarding adds {forwarded - direct:.0f} us; the limit is {LIMIT}")
    return forwarded - direct >= LIMIT


if __name__ == "__main__":
    sys.exit(main())
