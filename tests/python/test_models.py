"""Serving model files: what they may hold, bad ones, reloading, and the optimised plans."""

import json
import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import opserve
import pytest
import safetensors.numpy

from tests.python.serving import PROGRAM, Server, wait_until

DATA = Path(__file__).with_name("data")
ROWS = {"x": {"dtype": "float32", "shape": ["batch", 2]}}


def node(op, output, params=None, **inputs):
    return {"op": op, "inputs": inputs, "params": params or {}, "outputs": {"output": output}}


def model_bytes(nodes, weights=None, **members):
    graph = {"version": 1, "inputs": ROWS, "nodes": nodes, "outputs": ["y"], **members}
    return safetensors.numpy.save(weights or {}, {"opserve.graph": json.dumps(graph)})


def scaling(factor, size=2):
    """Multiplies rows by `factor`, by way of `size` features."""
    up, down = np.eye(size, 2, dtype="f4") * factor, np.eye(2, size, dtype="f4")
    nodes = [
        node("linear", "h", input="x", weight="up"),
        node("linear", "y", input="h", weight="down"),
    ]
    return model_bytes(nodes, {"up": up, "down": down})


def install(folder, name, content):
    draft = folder / ".draft"
    draft.write_bytes(content)
    draft.replace(folder / f"{name}.safetensors")


def first_value(server, name, rows=1):
    reply = server.post(f"/models/{name}", {"inputs": {"x": [[1, 2]] * rows}})
    return reply.json()["outputs"]["y"]["data"][0] if reply.status == 200 else reply.status


@pytest.fixture(scope="module")
def stored():
    with Server("--models", DATA, "--driver", "example") as server:
        yield server


# ---- A file that was written once and must keep opening ----

REQUEST = {"inputs": {"ids": [[0, 2], [1, 1]], "mask": [[1, 1], [1, 0]]}}
SCORES = {"dtype": "float32", "shape": [2, 2], "data": [5.5, 0.0, 3.0, 0.0]}


@pytest.mark.parametrize("query", ["", "?backend=example&verify=true"])
def test_a_version_1_file_runs(stored, query):
    reply = stored.post(f"/models/version1{query}", REQUEST).json()
    assert reply["model"] == "version1"
    assert reply["outputs"]["scores"] == SCORES
    assert reply["outputs"]["flat"]["data"] == [0, 2, 1, 1]


def test_a_model_describes_itself(stored):
    described = stored.get("/models/version1").json()
    assert described["inputs"]["ids"] == {"dtype": "int64", "shape": ["batch", "length"]}
    assert described["dims"]["length"] == {"min": 1, "max": 8}
    assert described["outputs"] == {
        "scores": {"dtype": "float32", "shape": ["batch", 2]},
        "flat": {"dtype": "int64", "shape": [None]},
    }
    assert stored.post("/models/version1", described["example"]).status == 200
    assert [model["name"] for model in stored.get("/models").json()["models"]] == ["version1"]


def test_plan_shows_the_files_own_nodes(stored):
    shapes = {"ids": {"shape": [5, 3]}, "mask": {"shape": [5, 3]}}
    plan = stored.post("/models/version1/plan", {"inputs": shapes}).json()
    assert plan["outputs"]["flat"] == {"dtype": "int64", "shape": [15]}
    assert [one["op"] for one in plan["backends"]["cpu"]["nodes"]][-3:] == [
        "linear",
        "relu",
        "view",
    ]


@pytest.mark.parametrize(
    ("inputs", "code", "pointer", "words"),
    [
        ({"ids": [[0]]}, "missing_argument", "/inputs/mask", "bool of shape [batch, length]"),
        ({"idz": [[0]]}, "unknown_key", "/inputs/idz", 'did you mean "ids"'),
        ({"ids": [0], "mask": [1]}, "invalid_shape", "/inputs/ids", "is the batch dim missing?"),
        ({"ids": [[0]], "mask": [[1, 1]]}, "invalid_shape", "/inputs/mask", "but it is 1 in ids"),
        ({"ids": [[0] * 9]}, "invalid_shape", "/inputs/ids", "the model takes 1 to 8"),
        ({"ids": {"dtype": "int8", "data": [[0]]}}, "invalid_dtype", "/inputs/ids", "takes int64"),
        ({"ids": [[3]], "mask": [[1]]}, "index_out_of_range", None, "[0,0] is 3"),
        (
            {"ids": [[0] * 8] * 9, "mask": [[1] * 8] * 9},
            "invalid_shape",
            None,
            "batch*length <= 64",
        ),
    ],
)
def test_wrong_inputs_are_explained(stored, inputs, code, pointer, words):
    problem = stored.post("/models/version1", {"inputs": inputs}).json()
    assert (problem["status"], problem["code"], problem.get("pointer")) == (422, code, pointer)
    assert words in problem["detail"]


def test_an_unknown_model_gets_a_hint(stored, server):
    assert 'did you mean "version1"' in stored.post("/models/version2", REQUEST).json()["detail"]
    assert server.get("/models/any").code == "unknown_model"
    assert server.get("/models").json() == {"models": []}


# ---- Files ----

RELU = [node("relu", "y", input="x")]
BAD_FILES = {
    "empty": (b"", "8"),
    "cut": (scaling(1)[:-4], "bytes"),
    "weights": (safetensors.numpy.save({"w": np.ones(1)}), "opserve.export"),
    "syntax": (safetensors.numpy.save({}, {"opserve.graph": "{"}), "opserve.graph"),
    "future": (model_bytes(RELU, version=2), "its version is 2"),
    "op": (model_bytes([node("rellu", "y", input="x")]), 'did you mean "relu"'),
    "name": (model_bytes([node("relu", "y", input="z")]), "/nodes/0/inputs/input"),
    "clash": (model_bytes(RELU, {"x": np.ones(1)}), '"x"'),
    "shapes": (
        model_bytes([node("mm", "y", input="x", mat2="w")], {"w": np.ones((3, 1), "f4")}),
        "inner",
    ),
    "dim": (model_bytes([node("view", "y", {"size": [{"dim": "n"}]}, input="x")]), "no such name"),
    "range": (model_bytes(RELU, dims={"batch": {"min": 3, "max": 2}}), "min <= max"),
    "example": (model_bytes(RELU, dims={"batch": {"max": 2, "example": 3}}), "from min to max"),
    "size": (model_bytes(RELU, inputs={"x": {"dtype": "int8", "shape": [-1]}}), "-1 is no size"),
    "huge": (model_bytes(RELU, inputs={"x": {"dtype": "int8", "shape": [2**62, 4]}}), "2^56"),
}


def test_a_bad_file_is_reported_and_stops_no_other(start_server, tmp_path):
    for name, (content, _) in BAD_FILES.items():
        install(tmp_path, name, content)
    install(tmp_path, "good one", scaling(3))
    os.mkfifo(tmp_path / "pipe.safetensors")
    (tmp_path / "folder.safetensors").mkdir()
    (tmp_path / "tokenizer.json").write_text("{}")
    server = start_server("--models", tmp_path)
    assert [model["name"] for model in server.get("/models").json()["models"]] == ["good one"]
    assert first_value(server, "good%20one") == 3
    lines = server.stderr().splitlines()
    plain = {"pipe": (None, "plain file"), "folder": (None, "plain file")}
    for name, (_, words) in (BAD_FILES | plain).items():
        assert any(f"/{name}.safetensors" in line and words in line for line in lines), (
            name,
            lines,
        )


def test_a_model_that_takes_few_sizes_is_checked_at_its_example(start_server, tmp_path):
    frames = [node("view", "y", {"size": [{"dim": "batch"}, -1, 160]}, input="x")]
    inputs = {"x": {"dtype": "float32", "shape": ["batch", "samples"]}}
    dims = {"batch": {"min": 1}, "samples": {"min": 1, "example": 320}}
    install(tmp_path, "m", model_bytes(frames, inputs=inputs, dims=dims))
    described = start_server("--models", tmp_path).get("/models/m").json()
    assert described["outputs"]["y"]["shape"] == ["batch", None, 160]


def test_overwriting_a_served_file_changes_no_answer(start_server, tmp_path):
    install(tmp_path, "m", scaling(3, 4096))
    server = start_server("--models", tmp_path)
    for rows, content in enumerate([scaling(5, 4096), b""], 1):
        (tmp_path / "m.safetensors").write_bytes(content)
        assert first_value(server, "m", rows) == 3


def test_sighup_adds_replaces_and_removes_but_keeps_what_a_bad_file_would_replace(
    start_server, tmp_path
):
    for name in ("changed", "removed", "spoilt"):
        install(tmp_path, name, scaling(1))
    server = start_server("--models", tmp_path)
    install(tmp_path, "changed", scaling(2))
    install(tmp_path, "spoilt", b"half a file")
    (tmp_path / "removed.safetensors").rename(tmp_path / "added.safetensors")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: first_value(server, "added") == 1)
    assert [first_value(server, name) for name in ("changed", "removed", "spoilt")] == [2, 404, 1]
    assert "the model loaded earlier stays" in server.stderr()


def test_no_request_fails_during_reloads(start_server, tmp_path):
    install(tmp_path, "m", scaling(1, 512))
    server = start_server("--models", tmp_path, "--threads", 3)
    answers, done = [], threading.Event()

    def ask():
        while not done.is_set() and len(answers) < 20_000:
            answers.append(first_value(server, "m", 1 + len(answers) % 5))

    askers = [threading.Thread(target=ask) for _ in range(3)]
    for asker in askers:
        asker.start()
    try:
        for factor in range(2, 12):
            install(tmp_path, "m", scaling(factor, 512))
            server.process.send_signal(signal.SIGHUP)
            wait_until(lambda factor=factor: first_value(server, "m") == factor)
    finally:
        done.set()
        for asker in askers:
            asker.join()
    assert answers and set(answers) <= set(range(1, 12))


def test_models_count_against_memory_and_their_plans_are_bounded(start_server, tmp_path):
    install(tmp_path, "fits", scaling(1, 1 << 16))
    install(tmp_path, "large", model_bytes(RELU, {"w": np.zeros(65 << 20, "u1")}))
    server = start_server("--models", tmp_path, "--memory", "64M", "--max-body", "1M")
    assert "large.safetensors" in server.stderr()
    assert first_value(server, "large") == 404
    assert 1 << 20 < server.metric("opserve_memory_bytes", use="models") < 2 << 20
    for rows in range(1, 300):
        assert (
            server.post("/models/fits/plan", {"inputs": {"x": {"shape": [rows, 2]}}}).status == 200
        )
    assert [first_value(server, "fits", rows) for rows in range(1, 9)] == [1] * 8
    assert server.metric("opserve_memory_bytes", use="models") < 14 << 20

    (tmp_path / "fits.safetensors").unlink()
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.metric("opserve_memory_bytes", use="models") == 0)


def test_onednn_is_loaded_on_first_use_and_missed_with_advice(start_server, tmp_path, monkeypatch):
    request = {"inputs": {"input": [[1.0] * 200] * 100, "weight": [[[1.0]] * 100] * 100}}
    server = start_server()
    maps = Path(f"/proc/{server.process.pid}/maps")
    assert "libdnnl" not in maps.read_text()
    assert server.post("/ops/conv1d", request).status == 200
    assert "libdnnl" in maps.read_text()

    monkeypatch.setattr("tests.python.serving.PROGRAM", shutil.copy(PROGRAM, tmp_path))
    problem = start_server().post("/ops/conv1d", request).json()
    assert (problem["status"], problem["code"]) == (501, "unavailable")
    assert "libdnnl-dev" in problem["detail"]


# ---- Optimised plans ----


def random_network(rng):
    """Layers, sums and activations whose results are read once, twice or not at all."""
    channels, nodes, weights, names = int(rng.choice([3, 8, 20, 32, 80])), [], {}, ["x"]

    def weight(*shape):
        weights[f"w{len(weights)}"] = rng.integers(-1, 2, shape).astype("f4")
        return f"w{len(weights) - 1}"

    def step(op, params=None, **inputs):
        nodes.append(node(op, f"t{len(nodes)}", params, **inputs))
        return f"t{len(nodes) - 1}"

    def maybe_bias(size):
        return {"bias": weight(size)} if rng.random() < 0.5 else {}

    def convolve(x):
        groups, size = int(rng.choice([1, channels])), int(rng.choice([1, 3]))
        kernel = weight(channels, channels // groups, size, size)
        params = {"padding": size // 2, "groups": groups}
        return step("conv2d", params, input=x, weight=kernel, **maybe_bias(channels))

    layers = [
        convolve,
        lambda x: step("linear", input=x, weight=weight(9, 9), **maybe_bias(9)),
        lambda x: step(
            "matmul", input=x, other=step("permute", {"dims": [1, 0]}, input=weight(9, 9))
        ),
        lambda x: step("linear", input=x, weight=step("neg", input=weight(9, 9))),
        lambda x: step("transpose", {"dim0": 2, "dim1": 3}, input=x),
    ]
    for _ in range(4):
        names.append(layers[rng.integers(len(layers))](names[-1]))
        if rng.random() < 0.6:
            pair = rng.permutation([names[-1], rng.choice([*names, weight(9)])]).tolist()
            names.append(
                step("add", {"alpha": int(rng.choice([1, 1, 2]))}, input=pair[0], other=pair[1])
            )
        if rng.random() < 0.7:
            op, params = [("relu", None), ("hardtanh", {"max_val": 3})][rng.integers(2)]
            names.append(step(op, params, input=names[-1]))
    return channels, nodes, weights, list({names[-1]: 0, str(rng.choice(names[1:])): 0})


def test_an_optimised_plan_gives_what_the_plain_graph_does(start_server, tmp_path):
    rng = np.random.default_rng(0)
    networks = [random_network(rng) for _ in range(60)]
    for index, (channels, nodes, weights, outputs) in enumerate(networks):
        inputs = {"x": {"dtype": "float32", "shape": ["batch", channels, 9, 9]}}
        install(tmp_path, f"m{index}", model_bytes(nodes, weights, inputs=inputs, outputs=outputs))
    with opserve.Client(start_server("--models", tmp_path, "--threads", 3).url) as client:
        for index, (channels, nodes, weights, outputs) in enumerate(networks):
            for batch in (1, 7, 0, 1):
                x = rng.integers(-2, 3, (batch, channels, 9, 9)).astype("f4")
                x[1:2, 0, 0, 0] = [np.nan, np.inf, 1][index % 3]
                got = client.model(f"m{index}").run({"x": x}).outputs
                want = client.graph(nodes, outputs).run({"x": x, **weights}).outputs
                for name in outputs:
                    np.testing.assert_array_equal(got[name], want[name], str(nodes), strict=True)
