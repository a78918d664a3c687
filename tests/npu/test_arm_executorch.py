"""The shapes and pipelines with which ExecuTorch tests index_select and max_pool1d on Arm."""

import numpy as np
import opserve
import pytest

from tests.npu.cases import Call, assert_same_bits, check, pool

SELECTIONS = [
    ("float32", [6], 0, [1, 4, 5]),
    ("float32", [4, 3], 0, [1, 3]),
    ("float32", [2, 4, 3], -1, [2, 0]),
    ("float32", [2, 4, 3], 1, [1, 3]),
    ("float32", [2, 3, 4, 5], 2, [3, 1]),
    ("int8", [6], 0, [5, 0, 2]),
    ("bool", [3, 2], 0, [2, 0]),
    ("int8", [2, 7, 4], 1, [0, 6, 3]),
    ("int32", [2, 3, 5, 4], 2, [4, 1]),
]
POOLINGS = [
    ([1, 16, 50], 4, 2, 0),
    ([1, 16, 50], 3, 2, 1),
    ([1, 8, 32], 3, 1, 0),
    ([1, 4, 64], 8, 4, 0),
    ([4, 16, 50], 4, 2, 0),
]
PIPELINES = [("tosa-int", "int8"), ("ethos-u85", "int8"), ("vgf", None), ("vgf", "int8")]


def selection(dtype, shape, dim, index):
    x = np.random.default_rng(0).standard_normal(shape)
    x = x > 0 if dtype == "bool" else (x * 6).astype(dtype)
    return Call("index_select", {"input": x, "index": np.int32(index)}, {"dim": dim})


@pytest.mark.parametrize(
    ("case", "backend", "quantize"),
    [(case, *pipeline) for case in SELECTIONS for pipeline in PIPELINES]
    + [(case, "tosa-fp", None) for case in SELECTIONS if case[0] == "float32"],
    ids=str,
)
def test_index_select(arm, case, backend, quantize):
    check(arm, selection(*case), backend, quantize=quantize)


@pytest.mark.parametrize("case", SELECTIONS, ids=str)
def test_index_select_stays_off_the_u55(arm, case):
    call = selection(*case)
    with pytest.raises(opserve.Error, match="Ethos-U55 has no GATHER") as refusal:
        arm.run(*call, backend="ethos-u55", quantize="int8")
    assert refusal.value.status == 422

    result = arm.run(*call, backend="ethos-u55,cpu", quantize="int8")
    assert result.backend == "cpu"
    assert [skipped["backend"] for skipped in result.report["skipped"]] == ["ethos-u55"]
    assert_same_bits(result.outputs, arm.run(*call, quantize="int8").outputs, call)


@pytest.mark.parametrize(
    ("backend", "quantize"), [*PIPELINES, ("tosa-fp", None), ("ethos-u55", "int8")]
)
@pytest.mark.parametrize("case", POOLINGS, ids=str)
def test_max_pool1d(arm, case, backend, quantize):
    shape, *window = case
    x = np.random.default_rng(0).random(shape, "float32")
    result = check(arm, pool(x, *window), backend, quantize=quantize)
    if quantize:
        error = result.outputs["output"] - arm.run(*pool(x, *window)).outputs["output"]
        assert np.abs(error).max() <= result.report["quantization"]["scale"] * 0.501
