"""/v2 with NVIDIA's own clients, unmodified."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.examples import (
    DTYPES,
    TABLE,
    assert_outputs,
    assert_same,
    examples,
    random_array,
)

pytest_plugins = ["tests.support.served"]

INDEX = np.array([2, 0])


@pytest.fixture(scope="module")
def server(served):
    with triton.InferenceServerClient(served.url.removeprefix("http://")) as connection:
        yield connection


def tensor(name, array, binary=True):
    made = triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def select(server, x, index=INDEX, binary=(True, True, True), **more):
    inputs = [tensor("input", x, binary[0]), tensor("index", index, binary[1])]
    outputs = [triton.InferRequestedOutput("output", binary_data=binary[2])]
    return server.infer("index_select", inputs, outputs=outputs, parameters={"dim": 0}, **more)


def test_health_and_metadata(server):
    assert server.is_server_live() and server.is_server_ready()
    assert "binary_tensor_data" in server.get_server_metadata()["extensions"]
    assert server.is_model_ready("gather") and server.is_model_ready("lookup", "1")
    assert not server.is_model_ready("gathr") and not server.is_model_ready("gather", "2")
    assert {
        "name": "lookup",
        "version": "1",
        "state": "READY",
    } in server.get_model_repository_index()
    metadata = server.get_model_metadata("lookup")
    assert metadata["inputs"] == [{"name": "ids", "datatype": "INT64", "shape": [-1]}]
    assert metadata["outputs"][0] == {"name": "rows", "datatype": "FP32", "shape": [-1, 4]}
    assert server.get_model_config("lookup")["input"][0]["data_type"] == "TYPE_INT64"


@pytest.mark.parametrize("binary", [True, False])
def test_every_example(server, served, binary):
    for example in examples(served):
        parameters = {
            name: ",".join(map(str, value)) if isinstance(value, list) else value
            for name, value in {**example.params, **example.scalars}.items()
        }
        inputs = [tensor(name, array, binary) for name, array in example.tensors.items()]
        wanted = [triton.InferRequestedOutput(name, binary_data=binary) for name in example.outputs]
        result = server.infer(example.op["name"], inputs, outputs=wanted, parameters=parameters)
        assert_outputs({name: result.as_numpy(name) for name in example.outputs}, example)


MIXES = {
    "binary": (True, True, True),
    "JSON": (False, False, False),
    "binary input": (True, False, False),
    "binary index and output": (False, True, True),
}


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(server, dtype, mix):
    # This client writes bfloat16 only as binary, and cannot make one from "NaN".
    binary = (dtype == "bfloat16" or MIXES[mix][0], *MIXES[mix][1:])
    for shape in ((3, 333), (3, 0)):
        x = random_array(dtype, shape)
        if dtype == "bfloat16" and not binary[2]:
            x = (x.view(np.uint16) & 0xFF7F).view(dtype)
        assert_same(select(server, x, binary=binary).as_numpy("output"), x[INDEX])


@pytest.mark.parametrize("mix", MIXES)
def test_rank_0_and_what_json_lacks(server, mix):
    for value in (2.5, -0.0, np.nan, -np.inf):
        x = np.array(value, np.float32)
        assert_same(select(server, x, np.array(0), MIXES[mix]).as_numpy("output"), x)


def test_a_scalar_operand_is_a_parameter(server):
    inputs = [tensor("condition", np.array([True, False])), tensor("input", np.float16([1, 2]))]
    result = server.infer("where", inputs, parameters={"other": 0.5})
    assert_same(result.as_numpy("output"), np.float16([1, 0.5]))


def test_a_models_outputs_in_the_order_and_form_asked_for(server):
    wanted = [triton.InferRequestedOutput("pooled", False), triton.InferRequestedOutput("rows")]
    for outputs, names in ((wanted, ["pooled", "rows"]), (None, ["rows", "pooled"])):
        result = server.infer("lookup", [tensor("ids", INDEX)], "1", outputs)
        assert [output["name"] for output in result.get_response()["outputs"]] == names
        assert_same(result.as_numpy("rows"), TABLE[INDEX])
        assert_same(result.as_numpy("pooled"), TABLE[INDEX, 1::2])


@pytest.mark.parametrize(
    "settings",
    [
        {"request_compression_algorithm": "gzip", "response_compression_algorithm": "gzip"},
        {"request_compression_algorithm": "deflate"},
        {"priority": 1, "timeout": 10**8, "sequence_id": 5, "sequence_start": True},
        {"query_params": {"backend": "cpu"}},
    ],
)
def test_the_clients_settings(server, settings):
    x = random_array("int32", (3, 100_000))
    result = select(server, x, request_id="mine", **settings)
    assert_same(result.as_numpy("output"), x[INDEX])
    assert result.get_response()["id"] == "mine"


def test_errors_reach_the_caller(server):
    with pytest.raises(InferenceServerException, match=r"index\[0\] is 2"):
        select(server, np.zeros(2))
    with pytest.raises(InferenceServerException, match='did you mean "gather"'):
        server.infer("gathr", [])
    classes = [triton.InferRequestedOutput("rows", class_count=2)]
    with pytest.raises(InferenceServerException, match="classification"):
        server.infer("lookup", [tensor("ids", INDEX)], outputs=classes)


# As JSON it sends only a tensor's first row, so there is one.
GATHER = "--shape input:1,64 --shape index:1,4096"


@pytest.mark.parametrize(
    "arguments",
    [
        f"-m gather:fp16:dim=1 {GATHER}",
        f"-m gather:dim=1 {GATHER} --input-tensor-format json --output-tensor-format json",
        "-m max_pool1d:kernel_size=4:stride=2 --shape input:8,256",
        "-m lookup --shape ids:8",
    ],
)
def test_perf_analyzer(served, arguments, tmp_path):
    home = Path(sys.prefix, "perf-analyzer")
    command = [
        home / "bin/perf_analyzer",
        "-u",
        served.url.removeprefix("http://"),
        *arguments.split(),
    ]
    command += ["--input-data", "zero", "--request-count", "200", "-f", tmp_path / "report.csv"]
    libraries = {"LD_LIBRARY_PATH": str(home / "nvidia/cuda_runtime/lib")}
    done = subprocess.run(
        command, env=os.environ | libraries, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0 and "Request count: 200" in done.stdout, done.stdout + done.stderr
    [row] = csv.DictReader((tmp_path / "report.csv").read_text().splitlines())
    assert float(row["Inferences/Second"]) > 0


def test_the_example_in_the_docs(served):
    page = (Path(__file__).parents[2] / "docs/triton.md").read_text()
    example = page.partition("```python")[2].partition("```")[0]
    names = {}
    exec(example.replace("localhost:8080", served.url.removeprefix("http://")), names)
    assert "result" in names
