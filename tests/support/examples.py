"""Each op's example as arrays, and a small model, for the tests of formats."""

import json
from typing import NamedTuple

import ml_dtypes
import numpy as np
import safetensors.numpy

DTYPES = [
    *("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", ml_dtypes.bfloat16.__name__, "float32", "float64"),
]
MAX_BODY = 32 << 20  # of the server in served.py
INFERRED = {"b": "bool", "i": "int64", "f": "float32", "U": "float32"}


def to_array(tensor, allowed=DTYPES):
    """A tensor in any JSON form."""
    form = tensor if isinstance(tensor, dict) else {"data": tensor}
    dtype = form.get("dtype") or INFERRED[np.array(form["data"]).dtype.kind]
    if dtype not in allowed and "dtype" not in form:
        dtype = next(name for name in ("int64", "float32", *allowed) if name in allowed)
    array = np.array(form["data"], "float64" if "float" in dtype else dtype).astype(dtype)
    return array.reshape(form.get("shape", array.shape))


class Example(NamedTuple):
    op: dict
    tensors: dict
    scalars: dict
    params: dict
    outputs: dict  # the answer to the JSON request


def examples(served):
    ops = served.get("/ops").json()["ops"]
    assert len(ops) >= 5
    for op in ops:
        args = {arg["name"]: arg for arg in op["args"]}
        tensors, scalars = {}, {}
        for name, value in op["example"].get("inputs", {}).items():
            arg = args[name.partition(".")[0]]
            if arg["kind"] == "tensor or scalar" and not isinstance(value, list | dict):
                scalars[name] = value
            else:
                tensors[name] = to_array(value, arg.get("dtypes", DTYPES))
        answer = served.post(f"/ops/{op['name']}", op["example"])
        assert answer.status == 200, (op["name"], answer.body)
        outputs = {name: to_array(tensor) for name, tensor in answer.json()["outputs"].items()}
        yield Example(op, tensors, scalars, op["example"].get("params", {}), outputs)


def assert_same(actual, expected, what=""):
    """Bit for bit, but that any NaN equals any NaN."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    with np.errstate(invalid="ignore"):
        is_nan = expected != expected
        assert np.array_equal(actual != actual, is_nan), what
    assert actual[~is_nan].tobytes() == expected[~is_nan].tobytes(), (what, actual, expected)


def assert_outputs(actual, example):
    assert sorted(actual) == sorted(example.outputs), example.op["name"]
    for name, expected in example.outputs.items():
        assert_same(actual[name], expected, example.op["name"])


def random_array(dtype, shape, seed=0):
    """Any bit patterns, so NaNs, infinities and the ends of ranges are among them."""
    random = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(random.integers(0, 2, shape)).astype(bool)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(random.bytes(size), dtype).reshape(shape)


TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)


def write_model(folder, name="lookup"):
    """ids -> rows of TABLE, and the largest of each pair in them."""
    nodes = [
        {
            "op": "index_select",
            "inputs": {"input": "table", "index": "ids"},
            "params": {"dim": 0},
            "outputs": {"output": "rows"},
        },
        {
            "op": "max_pool1d",
            "inputs": {"input": "rows"},
            "params": {"kernel_size": 2},
            "outputs": {"output": "pooled"},
        },
    ]
    graph = {
        "version": 1,
        "inputs": {"ids": {"dtype": "int64", "shape": ["count"]}},
        "dims": {"count": {"min": 1, "max": 64}},
        "nodes": nodes,
        "outputs": ["rows", "pooled"],
    }
    metadata = {"opserve.graph": json.dumps(graph)}
    safetensors.numpy.save_file({"table": TABLE}, folder / f"{name}.safetensors", metadata)
    return graph
