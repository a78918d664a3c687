"""quantize=int8. tests/peers/test_quantize.py compares its arithmetic with PyTorch's."""

import math

import pytest

from tests.python.driving import GATHER, Moody, data, graph, node, ok, refusal


def identity(server, values, dtype="float32"):
    inputs = {"input": {"dtype": dtype, "data": values}, "index": list(range(len(values)))}
    return server.post(
        "/ops/index_select?quantize=int8&verify=true", {"inputs": inputs, "params": {"dim": 0}}
    )


def test_the_range_is_widened_to_include_zero(server):
    answer = ok(identity(server, [100.4, 255, 7.5, 8.5]))
    assert answer["quantization"] == {"scale": 1.0, "zero_point": -128}
    assert answer["outputs"]["output"] == {
        "dtype": "float32",
        "shape": [4],
        "data": [100, 255, 8, 8],
    }
    assert answer["verify"] == {
        "match": True,
        "mismatches": 0,
        "max_abs_error": 0.0,
        "quantization_error": 0.5,
    }
    assert ok(identity(server, [-510, -3]))["quantization"] == {"scale": 2.0, "zero_point": 127}


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float32", [0, 0]),
        ("float32", [3.25, 3.25]),
        ("float32", [1e-20, -3e-20]),
        ("float32", [1e-45, 0]),
        ("float32", [3.4028234e38, -3.4028234e38]),
        ("float16", [65504, -65504]),
        ("bfloat16", [3.38e38, -3.38e38]),
        ("float64", [0.1, -7]),
    ],
)
def test_any_finite_data_stays_within_a_step(server, dtype, values):
    answer = ok(identity(server, values, dtype))
    scale = answer["quantization"]["scale"]
    assert 0 < scale < math.inf
    assert answer["outputs"]["output"]["dtype"] == dtype
    assert answer["verify"]["quantization_error"] <= scale
    if max(values) > 1e-30:
        assert scale <= max(map(abs, values)) / 127


@pytest.mark.parametrize(
    ("dtype", "value"), [("float32", "NaN"), ("float16", "-Infinity"), ("float64", 1e300)]
)
def test_a_value_that_is_not_finite_is_named(server, dtype, value):
    problem = refusal(identity(server, [1] * 300 + [value], dtype), 422, "cannot_quantize")
    assert problem["detail"].startswith("input[300] is ")
    assert problem["pointer"] == "/inputs/input"


def test_an_op_that_computes_is_refused(server):
    reply = server.post("/ops/exp?quantize=int8", {"inputs": {"input": [1.0]}})
    assert "exp has no int8 rule" in refusal(reply, 422, "cannot_quantize")["detail"]


def test_integers_are_left_alone(server):
    answer = ok(server.post("/ops/gather?quantize=int8", GATHER))
    assert (data(answer), "quantization" in answer) == ({"output": [1, 1, 4, 3]}, False)


def test_value_inputs_share_a_scale_and_a_driver_sees_only_int8(start_server, tmp_path):
    moody = Moody(tmp_path)
    inputs = {"condition": [True, False, True], "input": [1.2, 2, -55], "other": 200}
    reply = start_server("--driver", moody.spec).post(
        "/ops/where?quantize=int8&verify=true&backend=plain", {"inputs": inputs}
    )
    answer = ok(reply)
    assert answer["quantization"] == {"scale": 1.0, "zero_point": -73}
    assert (data(answer), answer["verify"]["match"]) == ({"output": [1, 200, -55]}, True)
    sent = moody.messages("run")[0]["inputs"].values()
    assert [tensor["dtype"] for tensor in sent] == ["bool", "int8", "int8"]


def test_tensors_that_never_meet_keep_their_own_scales(server):
    request = graph(
        {"large": [[255.0, 1.4]], "small": [255 / 1024, 3 / 1024], "ids": [1, 0]},
        node("index_select", "swapped", {"dim": 1}, input="large", index="ids"),
        node("max_pool1d", "pooled", {"kernel_size": 1}, input="swapped"),
        node("index_select", "fine", {"dim": 0}, input="small", index="ids"),
        outputs=["pooled", "fine", "large"],
    )
    answer = ok(server.post("/graph?quantize=int8", request))
    assert data(answer) == {
        "pooled": [1, 255],
        "fine": [pytest.approx(3 / 1024), pytest.approx(255 / 1024)],
        "large": [255, 1.4],
    }
    scales = {name: each["scale"] for name, each in answer["quantization"]["outputs"].items()}
    assert scales == {"pooled": 1.0, "fine": 1 / 1024}


def test_plan_judges_the_int8_op_without_data(start_server):
    server = start_server("--driver", "example")
    request = {
        "inputs": {"input": {"dtype": "float64", "shape": [2, 8]}},
        "params": {"kernel_size": 2},
    }
    plain, quantized = (
        ok(server.post(f"/ops/max_pool1d/plan{query}", request)) for query in ("", "?quantize=int8")
    )
    assert not plain["backends"]["example"]["supported"]
    assert quantized["backends"]["example"]["supported"]
    assert quantized["outputs"] == plain["outputs"]
