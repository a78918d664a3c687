"""A case's request in each wire form, and the first output of the reply."""

import json
from dataclasses import dataclass

import numpy as np
from opserve import wire

V2_TYPES = {"float32": "FP32", "int64": "INT64", "int32": "INT32", "bool": "BOOL"}
V2_LENGTH = "Inference-Header-Content-Length"


@dataclass
class Message:
    body: bytes
    headers: dict[str, str]


def as_json(inputs, params, listed, **style):
    described = {
        name: {"dtype": x.dtype.name, "shape": x.shape, "data": listed(x)}
        for name, x in inputs.items()
    }
    request = {"inputs": described, "params": params} if params else {"inputs": described}
    return Message(json.dumps(request, **style).encode(), {"Content-Type": "application/json"})


def shortest(array):
    """Numbers that print with as few digits as their dtype needs."""
    return (array.astype(str).astype(float) if array.dtype.kind == "f" else array).ravel().tolist()


def as_safetensors(inputs, params):
    body = b"".join(wire.encode(inputs, {"params": params} if params else {}))
    return Message(body, {"Content-Type": wire.CONTENT_TYPE})


def as_v2(inputs, params):
    described = [
        {
            "name": name,
            "shape": x.shape,
            "datatype": V2_TYPES[x.dtype.name],
            "parameters": {"binary_data_size": x.nbytes},
        }
        for name, x in inputs.items()
    ]
    flat = {k: ",".join(map(str, v)) if isinstance(v, list) else v for k, v in params.items()}
    head = json.dumps({"inputs": described, "parameters": flat | {"binary_data_output": True}})
    body = b"".join([head.encode(), *(x.tobytes() for x in inputs.values())])
    return Message(body, {V2_LENGTH: str(len(head))})


FORMS = {
    "json": lambda *call: as_json(*call, shortest, separators=(",", ":")),
    "json, 17 digits": lambda *call: as_json(*call, lambda x: x.ravel().tolist()),
    "json, nested": lambda *call: as_json(*call, np.ndarray.tolist),
    "json, pretty": lambda *call: as_json(*call, np.ndarray.tolist, indent=2),
    "safetensors": as_safetensors,
    "v2": as_v2,
}


def first_output(form, reply):
    assert reply.status == 200, reply.body[:500]
    if form == "v2":
        return np.frombuffer(reply.body, np.float32, offset=int(reply.headers[V2_LENGTH]))
    if form == "safetensors":
        start = 8 + int.from_bytes(reply.body[:8], "little")
        return np.frombuffer(reply.body, np.float32, offset=start)
    return np.array(next(iter(reply.json()["outputs"].values()))["data"], np.float32)
