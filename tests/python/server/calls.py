"""Requests of a chosen size or cost, with their right answers."""

import json
import select

import numpy as np
import safetensors.numpy

from tests.python.serving import read_reply

MIB = 1 << 20
BINARY = {"Content-Type": "application/x-safetensors"}

SMALL = b'{"inputs": {"input": [[1, 2], [3, 4]], "index": [[0, 0], [1, 0]]}, "params": {"dim": 1}}'


def head(path="/ops/gather", length=None, headers=None, method="POST"):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost"]
    lines += [] if length is None else [f"Content-Length: {length}"]
    lines += [f"{name}: {value}" for name, value in (headers or {}).items()]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def raw(body=SMALL, path="/ops/gather", headers=None):
    return head(path, len(body), headers) + body


def data_of(reply):
    assert reply.status == 200, reply.body
    (output,) = reply.json()["outputs"].values()
    return output["data"]


def check_small(reply):
    assert data_of(reply) == [1, 1, 4, 3]


def padded(size):
    """SMALL, as a body of this many bytes."""
    return SMALL.ljust(size)


def ask_small(connection):
    connection.sendall(raw())
    check_small(read_reply(connection))


def is_closed(connection):
    """Waits for the server to close or reset it, and whether it sent nothing first."""
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


def is_silent(connection):
    """Whether it is open, with nothing to read."""
    watcher = select.poll()
    watcher.register(connection, select.POLLIN)
    return not watcher.poll(0)


class Rows:
    """Reverses the rows of a float32 tensor of about `size` bytes; the reply is as large."""

    path = "/ops/index_select?dim=0"

    def __init__(self, size, seed=0):
        rows = max(1, size // 1024)
        values = np.random.default_rng(seed).random((rows, 256), np.float32)
        self.expected = values[::-1]
        self.body = safetensors.numpy.save({"input": values, "index": np.arange(rows)[::-1].copy()})
        self.raw = raw(self.body, self.path, BINARY)

    def post(self, server):
        return server.post(self.path, self.body, BINARY)

    def check(self, reply):
        assert reply.status == 200, reply.body
        assert np.array_equal(safetensors.numpy.load(reply.body)["output"], self.expected)


def broadcast(rows, columns):
    """A small `where` request whose result has rows x columns int64 elements."""
    inputs = {"condition": [[True]] * rows, "input": [1] * columns, "other": 0}
    return json.dumps({"inputs": inputs}).encode()


def chain(start, step, steps):
    """A graph that makes a range with the params `start`, applies a node to it again and again,
    and returns the largest element."""
    nodes = [{"op": "arange", "params": start}]
    nodes += [step(str(i)) for i in range(steps)]
    nodes += [{"op": "amax", "inputs": {"input": str(steps)}}]
    nodes = [node | {"outputs": {"output": str(i)}} for i, node in enumerate(nodes)]
    return json.dumps({"inputs": {}, "nodes": nodes, "outputs": [str(steps + 1)]}).encode()


class Chain:
    """A small request for about `steps` milliseconds of work."""

    def __init__(self, steps):
        body = chain(
            {"end": MIB}, lambda x: {"op": "add", "inputs": {"input": x, "other": 1}}, steps
        )
        self.raw = raw(body, "/graph")
        self.expected = [MIB - 1 + steps]

    def check(self, reply):
        assert data_of(reply) == self.expected


# A small request for more work than any test waits for: ten billion sines.
ENDLESS = raw(
    chain(
        {"end": 8 * MIB, "dtype": "float64"}, lambda x: {"op": "sin", "inputs": {"input": x}}, 1200
    ),
    "/graph",
)
