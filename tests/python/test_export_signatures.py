"""The exporter's copy of the op table, which lets it work with no server at hand."""

import json
from pathlib import Path

from tests.python.serving import Server

SIGNATURES = Path(__file__).parents[2] / "api/python/opserve/exporting/signatures.json"


def signature_of(op):
    signature = {
        "args": {arg["name"]: arg["kind"] + "?" * arg["optional"] for arg in op["args"]},
        "choices": {arg["name"]: arg["choices"] for arg in op["args"] if "choices" in arg},
        "outputs": op["outputs"],
        "outputs_are_list": op["outputs_are_list"],
    }
    return {key: value for key, value in signature.items() if value}


def signatures_text(server):
    ops = server.get("/ops").json()["ops"]
    lines = [f"{json.dumps(op['name'])}: {json.dumps(signature_of(op))}" for op in ops]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def test_the_copy_is_current(server):
    assert SIGNATURES.read_text() == signatures_text(server), "run `make signatures`"


if __name__ == "__main__":
    with Server() as started:
        SIGNATURES.write_text(signatures_text(started))
