"""What the tests of graphs, backends and drivers share."""

import json
import shlex
import sys
from pathlib import Path

from tests.python.serving import PROGRAM

GATHER = {"inputs": {"input": [[1, 2], [3, 4]], "index": [[0, 0], [1, 0]]}, "params": {"dim": 1}}


class Moody:
    """The --driver value for moody_driver.py, and the messages that it has received."""

    def __init__(self, folder):
        self.log = folder / "messages"
        script = Path(__file__).with_name("moody_driver.py")
        command = [sys.executable, "-S", script, self.log, f"{PROGRAM}-driver-example"]
        self.spec = "exec:exec " + shlex.join(map(str, command))

    def messages(self, verb):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [message for message in map(json.loads, lines) if message["verb"] == verb]

    def groups(self):
        """The ops of each run message."""
        return [[node["op"] for node in message["nodes"]] for message in self.messages("run")]


def node(op, output, params=None, **inputs):
    return {"op": op, "inputs": inputs, "params": params or {}, "outputs": {"output": output}}


def graph(inputs, *nodes, outputs=None):
    outputs = outputs or [nodes[-1]["outputs"]["output"]]
    return {"inputs": inputs, "nodes": list(nodes), "outputs": outputs}


def ok(reply):
    assert reply.status == 200, reply.body
    return reply.json()


def refusal(reply, status, code):
    assert (reply.status, reply.code) == (status, code), reply.body
    return reply.json()


def data(answer):
    return {name: tensor["data"] for name, tensor in answer["outputs"].items()}
