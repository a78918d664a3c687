"""--driver ort, with the real runtime and Intel's real providers, against cpu."""

import collections
import os
import platform
from pathlib import Path

import numpy as np
import opserve
import pytest

from tests.npu import cases
from tests.python.driving import node
from tests.python.serving import Server

IS_X86 = platform.machine() == "x86_64"
IS_INTEL = "GenuineIntel" in Path("/proc/cpuinfo").read_text()
x86_only = pytest.mark.skipif(not IS_X86, reason="Intel builds OpenVINO's wheels for x86-64 only")
BACKENDS = [
    "ort-cpu",
    pytest.param("ort-openvino-builtin", marks=x86_only),
    pytest.param(
        "ort-openvino-cpu",
        marks=pytest.mark.skipif(not IS_INTEL, reason="Intel's plugin needs an Intel CPU"),
    ),
]


@pytest.fixture(scope="module")
def installed():
    with Server("--driver", "ort") as server, opserve.Client(server.url) as client:
        yield client


def with_built_in_provider(options):
    [library] = Path(os.environ["ORT_OPENVINO_DIR"]).glob("onnxruntime/capi/libonnxruntime.so.*")
    settings = {
        "OPSERVE_ORT_LIBRARY": str(library),
        "OPSERVE_ORT_PROVIDER": "OpenVINO",
        "OPSERVE_ORT_OPTIONS": options,
    }
    return Server("--driver", "ort", env=settings)


@pytest.fixture(scope="module")
def built_in():
    with with_built_in_provider("device_type=CPU") as server, opserve.Client(server.url) as client:
        yield client


@pytest.fixture
def client(request, backend):
    return request.getfixturevalue("built_in" if backend.endswith("builtin") else "installed")


def refusal(client, call, backend):
    with pytest.raises(opserve.Error) as caught:
        client.run(*call, backend=backend)
    assert caught.value.code == "unsupported"
    return str(caught.value)


def fixed_calls(dtype):
    x = (np.random.default_rng(0).standard_normal((2, 3, 8)) * 30).astype(dtype)
    hlo = {"index_vector_dim": 1, "slice_sizes": [1, 2, 3], "offset_dims": [1, 2]}
    hlo |= {"collapsed_slice_dims": [0], "start_index_map": [0, 2]}
    return [
        cases.Call("gather", {"input": x, "index": np.array([[[2, 0], [1, 1]]])}, {"dim": 1}),
        cases.Call("index_select", {"input": x, "index": np.array([7, 0, 7])}, {"dim": -1}),
        cases.Call("where", {"condition": x[0] > 0, "input": x, "other": x[0, 0]}, {}),
        cases.pool(x, 3, 2, 1, ceil_mode=True),
        cases.pool(x[0], 2, 1, dilation=2),
        cases.Call(
            "stablehlo_gather", {"operand": x, "start_indices": np.array([[1, 9], [-1, 2]])}, hlo
        ),
    ]


@pytest.mark.parametrize("backend", BACKENDS)
def test_all_five_ops_run(client, backend):
    for call in fixed_calls("float32"):
        cases.check(client, call, backend)
        assert cases.check(client, call, backend).report["timing"]["cached"]
        cases.check(client, call, backend, quantize="int8")


@pytest.mark.parametrize("maker", cases.MAKERS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_random_calls_match_cpu_or_are_refused(client, backend, maker):
    """Their data is full of extremes, which a provider may not be trusted with."""
    is_own = backend == "ort-cpu"
    dtypes = ["bool", *cases.FLOATS, *cases.INTEGERS] if is_own else ["float32", "int8", "int32"]
    outcomes = collections.Counter()
    for call in cases.random_calls(maker, dtypes, 120 if is_own else 24, seed=0):
        try:
            outcomes[cases.check(client, call, backend).backend] += 1
        except opserve.Error as error:
            outcomes[error.code] += 1
    assert outcomes.keys() <= {backend, "unsupported"}
    takes_all = is_own and maker in (cases.gather, cases.index_select, cases.where)
    assert outcomes[backend] >= outcomes.total() * (1 if takes_all else 0.25)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_graph_is_one_session(client, backend):
    nodes = [
        node("index_select", "rows", {"dim": 0}, input="table", index="ids"),
        node("max_pool1d", "pooled", {"kernel_size": 2}, input="rows"),
        node("where", "masked", condition="keep", input="pooled", other=0.1),
        node("neg", "negated", input="masked"),
    ]
    table = np.random.default_rng(0).standard_normal((5, 6), "float32")
    inputs = {"table": table, "ids": np.array([4, 0]), "keep": np.array([True, False, True])}
    result = client.graph(nodes, ["negated", "rows"]).run(
        inputs, backend=f"{backend},cpu", verify=True
    )
    assert result.report["placement"] == [backend] * 3 + ["cpu"]
    assert "not lowered yet" in result.report["skipped"][0]["reason"]
    assert result.verify["match"]


@pytest.mark.parametrize("value", [np.nan, -np.inf, -0.0, 1e-45])
def test_data_that_max_pool_orders_otherwise_is_refused(installed, value):
    call = cases.pool(np.array([[1, value]], "float32"), 1)
    assert "does not order as PyTorch does" in refusal(installed, call, "ort-cpu")


@x86_only
def test_nothing_is_narrowed_or_left_to_the_cpu_in_silence(built_in):
    def select(values):
        return cases.Call("index_select", {"input": values, "index": np.array([1, 0])}, {"dim": 0})

    backend = "ort-openvino-builtin"
    cases.check(built_in, select(np.array([2**31 - 1, -5])), backend)
    assert "would change in int32" in refusal(built_in, select(np.array([2**31, -5])), backend)
    assert "leaves some to the CPU" in refusal(built_in, select(np.ones(2, "uint64")), backend)
    long = cases.Call(
        "gather",
        {"input": np.zeros((2**12 + 1, 2**12), "int8"), "index": np.array([[0]])},
        {"dim": 0},
    )
    assert "2^24" in refusal(built_in, long, backend)


@x86_only
def test_intels_plugin_is_loaded(installed):
    backends = {backend["name"]: backend for backend in installed.backends()}
    if IS_INTEL:
        assert backends["ort-openvino-cpu"]["available"]
    else:
        assert "is loaded, but offers no device" in backends["ort-openvino"]["reason"]


@x86_only
def test_options_after_an_empty_one_are_still_read():
    with (
        with_built_in_provider("device_type=CPU;;no_value") as server,
        opserve.Client(server.url) as client,
        pytest.raises(opserve.Error, match="must be KEY=VALUE"),
    ):
        client.run(*fixed_calls("float32")[0], backend="ort-openvino-builtin")
