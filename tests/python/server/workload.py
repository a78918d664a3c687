"""Good, bad and aborted requests from several clients at once, with every answer checked."""

import collections
import contextlib
import json
import random
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

from tests.python.server.calls import (
    MIB,
    SMALL,
    Chain,
    Rows,
    broadcast,
    check_small,
    data_of,
    head,
    raw,
)
from tests.python.serving import read_reply

# Tight enough that clients meet the memory budget.
FLAGS = ["--threads", 2, "--max-body", "16M", "--memory", "48M", "--max-connections", 64]


class Client:
    """Each action sends a request and checks its reply, or breaks off."""

    def __init__(self, server, seed):
        self.server, self.random = server, random.Random(seed)
        self.connection = server.socket()
        self.counts = collections.Counter()

    def reconnect(self):
        self.connection.close()
        self.connection = self.server.socket()

    def ask(self, request):
        """Waits its turn while the server is short of memory."""
        while True:
            self.connection.sendall(request)
            reply = read_reply(self.connection)
            if reply.headers["Connection"]:
                self.reconnect()
            if reply.status != 503:
                return reply
            assert reply.code == "busy" and reply.headers["Retry-After"]
            self.counts["told to retry"] += 1
            time.sleep(0.05)

    def rows(self):
        return Rows(int(2 ** self.random.uniform(10, 23.7)), self.random.randrange(1 << 30))

    def json_lookup(self):
        values = [self.random.getrandbits(63) for _ in range(int(2 ** self.random.uniform(0, 13)))]
        index = self.random.choices(range(len(values)), k=len(values))
        body = json.dumps({"inputs": {"input": values, "index": index}}).encode()
        assert data_of(self.ask(raw(body, Rows.path))) == [values[i] for i in index]

    def binary(self):
        call = self.rows()
        call.check(self.ask(call.raw))

    def graph(self):
        call = Chain(self.random.randrange(5))
        call.check(self.ask(call.raw))

    def chunked(self):
        pieces = [SMALL] + [b" " * self.random.randint(1, 200_000) for _ in range(3)] + [b""]
        body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
        check_small(self.ask(head(headers={"Transfer-Encoding": "chunked"}) + body))

    def probe(self):
        path = self.random.choice(["/healthz", "/readyz", "/metrics", "/ops/where"])
        assert self.ask(head(path, method="GET")).status == 200

    def wrong(self):
        request, code = self.random.choice(
            [
                (raw(SMALL[: self.random.randrange(1, len(SMALL))]), "invalid_json"),
                (raw(SMALL.replace(b"[1, 0]", b"[7, 0]")), "index_out_of_range"),
                (raw(path=f"/ops/no{self.random.random()}"), "unknown_op"),
                (raw(path=f"/{self.random.random()}"), "not_found"),
                (raw(broadcast(5000, 5000), "/ops/where"), "too_large"),
                (head(length=17 * MIB) + bytes(100_000), "body_too_large"),
                (raw(headers={"Transfer-Encoding": "chunked"}), "invalid_http"),
            ]
        )
        assert self.ask(request).code == code

    def abort(self):
        request = self.random.choice([self.rows().raw, Chain(3).raw, self.random.randbytes(200)])
        whole_or_part = self.random.choice([len(request), self.random.randrange(len(request))])
        with contextlib.suppress(ConnectionError):
            self.connection.sendall(request[:whole_or_part])
        if self.random.random() < 0.5:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.reconnect()

    def run(self, goes_on, pause):
        actions = [self.json_lookup, self.wrong] * 2
        actions += [self.binary, self.graph, self.chunked, self.probe, self.abort]
        while goes_on(self):
            action = self.random.choice(actions)
            action()
            self.counts[action.__name__] += 1
            time.sleep(pause)
        self.connection.close()
        return self.counts


def run_clients(server, count, goes_on, pause=0.0, seed=0):
    """How often each action was taken. `goes_on` is asked about each client before each one."""
    with ThreadPoolExecutor(count) as pool:
        runs = [pool.submit(Client(server, seed + i).run, goes_on, pause) for i in range(count)]
        return sum((run.result() for run in runs), collections.Counter())
