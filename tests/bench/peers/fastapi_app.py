"""The Python peer, written for speed: no validation, no thread pool, orjson and NumPy both ways."""

import os
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
import torch
from fastapi import FastAPI, Request, Response

from tests.bench.peers.torch_ops import OPS

BINARY = "application/x-safetensors"
app = FastAPI(openapi_url=None)


def decode(body, binary):
    if binary:
        header = orjson.loads(body[8 : 8 + int.from_bytes(body[:8], "little")])
        return safetensors.numpy.load(body), orjson.loads(header["__metadata__"]["request"])
    request = orjson.loads(body)
    inputs = request["inputs"].items()
    return {k: np.array(v["data"], v["dtype"]).reshape(v["shape"]) for k, v in inputs}, request


def encode(output, binary):
    if binary:
        return Response(safetensors.numpy.save({"output": output}), media_type=BINARY)
    tensor = {"dtype": output.dtype.name, "shape": output.shape, "data": output.reshape(-1)}
    text = orjson.dumps({"outputs": {"output": tensor}}, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(text, media_type="application/json")


def serve(path, function):
    async def endpoint(request: Request):
        binary = request.headers["content-type"] == BINARY
        inputs, rest = decode(await request.body(), binary)
        return encode(function(inputs, rest.get("params", {})), binary)

    # A plain route skips FastAPI's dependency solving.
    app.add_route(path, endpoint, ["POST"])


def on_torch(function):
    def run(inputs, params):
        with torch.inference_mode():
            return function(**{k: torch.from_numpy(v) for k, v in inputs.items()}, **params).numpy()

    return run


def on_ort(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs, params: session.run(None, inputs)[0]


for name, op in OPS.items():
    serve(f"/ops/{name}", on_torch(op))

if folder := os.environ.get("BENCH_MODELS"):
    from tests.bench.model_cases import MODULES

    for name, build in MODULES.items():
        serve(f"/torch/models/{name}", on_torch(build()))
        serve(f"/ort/models/{name}", on_ort(Path(folder, f"{name}.onnx")))
