"""Two replicas behind HAProxy, restarted in turn under load."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.python.serving import Address, read_reply, wait_until

CONFIGURATION = Path(__file__).parents[2] / "deploy/haproxy.cfg"
MOST_REQUESTS = 200_000  # for each client
SIZES = [4, 4, 300, 20_000]


@contextlib.contextmanager
def proxy_for(first, second):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        addresses = {"FIRST": f"127.0.0.1:{first.port}", "SECOND": f"127.0.0.1:{second.port}"}
        variables = os.environ | addresses | {"LISTEN": f"fd@{listener.fileno()}"}
        command = ["/usr/sbin/haproxy", "-db", "-f", CONFIGURATION]
        with subprocess.Popen(command, env=variables, pass_fds=[listener.fileno()]) as process:
            try:
                yield Address(f"http://127.0.0.1:{listener.getsockname()[1]}")
            finally:
                process.terminate()


def keep_asking(proxy, size, done):
    """With no retries of its own. Returns whether it was still asking at the end."""
    values = list(range(size))
    body = json.dumps({"inputs": {"input": values, "index": values[::-1]}, "params": {"dim": 0}})
    with contextlib.closing(proxy.connection()) as connection:
        for _ in range(MOST_REQUESTS):
            connection.request("POST", "/ops/gather", body)
            reply = read_reply(connection)
            assert reply.status == 200, reply.body
            assert reply.json()["outputs"]["output"]["data"] == values[::-1]
            if done.wait(0.001):
                return True
    return False


def test_no_request_fails(start_server):
    def is_in_use(replica):
        failed = any(client.done() for client in clients)
        return failed or replica.metric("opserve_requests_total", op="gather") > 50

    replicas, done = [start_server(), start_server()], threading.Event()
    with proxy_for(*replicas) as proxy, ThreadPoolExecutor(len(SIZES)) as pool:
        clients = [pool.submit(keep_asking, proxy, size, done) for size in SIZES]
        try:
            for at in [0, 1, 0, 1]:
                wait_until(lambda: all(map(is_in_use, replicas)))
                assert replicas[at].stop() == 0
                replicas[at] = start_server("--port", replicas[at].port)
            wait_until(lambda: all(map(is_in_use, replicas)))
        finally:
            done.set()
    assert all(client.result() for client in clients)
