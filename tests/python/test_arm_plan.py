"""What the Arm driver answers with none of its tools installed."""

import pytest

from tests.python.serving import Server

BACKENDS = ["tosa-fp", "tosa-int", "ethos-u55", "ethos-u85", "vgf"]


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    nothing = str(tmp_path_factory.mktemp("no-tools"))
    with Server("--driver", "arm", env={"OPSERVE_NPU_DIR": nothing}) as server:
        yield server


def tensor(dtype, *shape):
    return {"dtype": dtype, "shape": shape}


def gather(dtype, size=4):
    inputs = {"input": tensor(dtype, 2, size), "index": tensor("int64", 2, 3)}
    return "gather", {"inputs": inputs, "params": {"dim": 1}}


def pool(dtype, shape=(2, 3, 50), **params):
    return "max_pool1d", {"inputs": {"input": tensor(dtype, *shape)}, "params": params}


def where(*shapes):
    dtypes = {"condition": "bool", "input": "int8", "other": "int8"}
    inputs = {
        name: tensor(dtypes[name], *shape) for name, shape in zip(dtypes, shapes, strict=True)
    }
    return "where", {"inputs": inputs}


def plan(server, call, query=""):
    reply = server.post(f"/ops/{call[0]}/plan{query}", call[1])
    assert reply.status == 200, reply.body
    return reply.json()["backends"]


@pytest.mark.parametrize(
    ("call", "query", "takers"),
    [
        (gather("float32"), "", "tosa-fp vgf"),
        (gather("float32"), "?quantize=int8", "tosa-int ethos-u85 vgf"),
        (gather("bool"), "", "tosa-int ethos-u85 vgf"),
        (gather("float64"), "", ""),
        (pool("int8", kernel_size=8, stride=4), "", "tosa-int ethos-u55 ethos-u85 vgf"),
        (where([2] * 16, [2] * 16, [2] * 8), "", "tosa-int ethos-u85 vgf"),
    ],
)
def test_plan_needs_no_tool(bare, call, query, takers):
    verdicts = plan(bare, call, query)
    assert [name for name in BACKENDS if verdicts[name]["supported"]] == takers.split()


@pytest.mark.parametrize(
    ("call", "backend", "reason"),
    [
        (gather("float32"), "tosa-int", "no float32 values; ask for quantize=int8"),
        (gather("float32"), "ethos-u55", "Ethos-U55 has no GATHER"),
        (gather("int8"), "tosa-fp", "no int8 values; try tosa-int"),
        (gather("bool"), "tosa-fp", "gathers only floats"),
        (gather("float64"), "vgf", "no float64 values; send float32"),
        (gather("float32", 2**24 + 1), "tosa-fp", "picks among 16777217 positions"),
        (gather("int8", 2**30), "tosa-int", "shape [2, 1073741824], and TOSA's are under 2 GiB"),
        (gather("int8", 2**54), "ethos-u85", "under 2 GiB"),
        (where([2], [2], [2]), "ethos-u55", "Ethos-U55 has no SELECT"),
        (where([2, 1] * 4, [1, 2] * 4, []), "tosa-int", "rank 8 even with dims merged"),
        (where([0], [1], [1]), "vgf", "TOSA has no empty tensors"),
        (pool("int8", kernel_size=8, stride=4, padding=1), "ethos-u55", "the stride is 4"),
        (pool("int8", kernel_size=2, return_indices=True), "ethos-u55", "nor comparisons"),
        (pool("int8", (2, 9000), kernel_size=8193), "ethos-u85", "the kernel is 8193"),
        (pool("int32", (1, 2**40), kernel_size=2**39), "tosa-int", "must fit in int32"),
        (pool("int64", (1, 2), kernel_size=2, padding=1, dilation=3), "vgf", "int64's minimum"),
    ],
)
def test_a_refusal_gives_the_rule(bare, call, backend, reason):
    verdict = plan(bare, call)[backend]
    assert not verdict["supported"]
    assert reason in verdict["reason"]
    assert "not lowered" not in verdict["reason"]


def test_other_ops_are_called_a_gap_in_the_driver(bare):
    verdicts = plan(bare, ("abs", {"inputs": {"input": tensor("int32", 3)}}))
    assert all(verdicts[name]["reason"].startswith("not lowered yet") for name in BACKENDS)


def test_each_backend_says_what_to_install(bare):
    listed = {backend["name"]: backend for backend in bare.get("/backends").json()["backends"]}
    packages = ["tosa-tools"] * 2 + ["ethos-u-vela"] * 2 + ["ai-ml-sdk-model-converter"]
    for name, package in zip(BACKENDS, packages, strict=True):
        assert not listed[name]["available"]
        assert f"{package} is not installed; run `make npu-tools`" in listed[name]["reason"]


def test_a_run_says_what_to_install_or_falls_back(bare):
    request = {"inputs": {"input": [[1.0, 2.0]]}, "params": {"kernel_size": 2}}
    reply = bare.post("/ops/max_pool1d?backend=tosa-fp", request)
    assert reply.status == 422
    assert "tosa-tools is not installed" in reply.json()["detail"]
    assert bare.post("/ops/max_pool1d?backend=tosa-fp,cpu", request).json()["backend"] == "cpu"
