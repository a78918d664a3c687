"""Whole graphs as one TOSA program."""

import json
import subprocess

import numpy as np
import opserve
import pytest
from safetensors.numpy import save_file

from tests.npu.cases import assert_same_bits, package_program


def node(op, inputs, output, **params):
    outputs = output if isinstance(output, dict) else {"output": output}
    return {"op": op, "inputs": inputs, "params": params, "outputs": outputs}


def check_graph(graph, inputs, backend, **options):
    result = graph.run(inputs, backend=backend, **options)
    assert_same_bits(result.outputs, graph.run(inputs, **options).outputs, backend)
    return result


RNG = np.random.default_rng(0)
INPUTS = {
    "table": RNG.standard_normal([9, 12], "float32"),
    "ids": np.array([8, 0, 3, 3]),
    "mask": RNG.random([4, 12]) < 0.7,
}
LOOK_UP = node("index_select", {"input": "table", "index": "ids"}, "rows", dim=0)
MASK = node("where", {"condition": "mask", "input": "rows", "other": -2.5}, "masked")
POOL = node("max_pool1d", {"input": "masked"}, "pooled", kernel_size=3, stride=2, padding=1)


@pytest.mark.parametrize(
    ("backend", "quantize"),
    [("tosa-fp", None), ("tosa-int", "int8"), ("ethos-u85", "int8"), ("vgf", None)],
)
def test_a_chain_runs_on_one_backend(arm, backend, quantize):
    graph = arm.graph([LOOK_UP, MASK, POOL], ["pooled", "rows"])
    assert (
        check_graph(graph, INPUTS, backend, quantize=quantize).report["placement"] == [backend] * 3
    )
    assert graph.compile(INPUTS, backend=backend, quantize=quantize)["artifact"]


def test_the_u55_takes_only_the_pooling(arm):
    graph = arm.graph([LOOK_UP, MASK, POOL], ["pooled"])
    result = check_graph(graph, INPUTS, "ethos-u55,cpu", quantize="int8")
    assert result.report["placement"] == ["cpu", "cpu", "ethos-u55"]


@pytest.mark.parametrize(("backend", "dtype"), [("tosa-fp", "float32"), ("ethos-u85", "int8")])
def test_computed_indices_feed_gathers(arm, backend, dtype):
    clamping = {"index_vector_dim": 2, "slice_sizes": [1, 4], "offset_dims": [2]}
    clamping |= {"collapsed_slice_dims": [0], "start_index_map": [0]}
    nodes = [
        node("max_pool1d", {"input": "x"}, {"indices": "at"}, kernel_size=3, return_indices=True),
        node("gather", {"input": "x", "index": "at"}, "maxima", dim=1),
        node("stablehlo_gather", {"operand": "x", "start_indices": "at"}, "slices", **clamping),
    ]
    x = (INPUTS["table"] * 20).astype(dtype)
    result = check_graph(arm.graph(nodes, ["maxima", "slices", "at"]), {"x": x}, backend)
    assert result.report["placement"] == [backend] * 3


@pytest.mark.parametrize("backend", ["tosa-int", "ethos-u55", "ethos-u85", "vgf"])
def test_outputs_that_are_just_the_input(arm, backend):
    nodes = [node("max_pool1d", {"input": "x"}, name, kernel_size=1) for name in "ab"]
    check_graph(arm.graph(nodes, ["a", "b"]), {"x": np.int8([[1, -2, 3]])}, backend)


@pytest.mark.parametrize("backend", ["tosa-int", "ethos-u85", "vgf"])
def test_a_graph_of_literals_alone(arm, backend):
    nodes = [node("where", {"condition": False, "input": 1, "other": 2}, "y")]
    assert arm.graph(nodes, ["y"]).run({}, backend=backend).outputs["y"] == 2


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The chain with its table as a weight, and with all of its inputs as weights."""
    folder = tmp_path_factory.mktemp("models")
    for name, free in ("table", ["ids", "mask"]), ("frozen", []):
        inputs = {
            key: {"dtype": INPUTS[key].dtype.name, "shape": INPUTS[key].shape} for key in free
        }
        graph = {"version": 1, "inputs": inputs, "nodes": [LOOK_UP, MASK], "outputs": ["masked"]}
        weights = {key: value for key, value in INPUTS.items() if key not in free}
        save_file(weights, folder / f"{name}.safetensors", {"opserve.graph": json.dumps(graph)})
    with opserve.serve("--driver", "arm", "--models", folder, timeout=300) as client:
        yield client


@pytest.mark.parametrize(
    ("backend", "quantize"), [("tosa-fp", None), ("ethos-u85", "int8"), ("vgf", None)]
)
@pytest.mark.parametrize("name", ["table", "frozen"])
def test_weights_become_constants(models, name, backend, quantize):
    model = models.model(name)
    inputs = {key: INPUTS[key] for key in model.description["inputs"]}
    assert check_graph(model, inputs, backend, quantize=quantize).backend == backend


def test_a_programs_ports_are_in_the_order_that_compile_lists(arm, tools, tmp_path):
    inputs = dict(reversed(INPUTS.items()))
    program = arm.graph([LOOK_UP, MASK, POOL], ["pooled", "rows"]).compile(
        inputs, backend="tosa-fp"
    )
    (tmp_path / "graph.tosa").write_bytes(program["artifact"])
    flatc, schema = (package_program(tools, name) for name in ("flatc", "tosa.fbs"))
    command = [flatc, "--json", "--strict-json", schema, "--", "graph.tosa"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [block] = json.loads((tmp_path / "graph.json").read_text())["regions"][0]["blocks"]
    shapes = {tensor["name"]: tensor["shape"] for tensor in block["tensors"]}
    for ports in "inputs", "outputs":
        assert [shapes[name] for name in block[ports]] == [port["shape"] for port in program[ports]]
