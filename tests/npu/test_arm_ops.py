"""Each op on each Arm backend gives the bits that cpu gives."""

import itertools

import numpy as np
import opserve
import pytest

from tests.npu.cases import (
    FLOATS,
    INTEGERS,
    MAKERS,
    Call,
    check,
    max_pool1d,
    pool,
    random_calls,
    values,
)

EXACT = ["bool", *INTEGERS]
BACKENDS = {  # the dtypes, and how many calls of each op
    "tosa-fp": (FLOATS, 60),
    "tosa-int": (EXACT, 90),
    "ethos-u85": (EXACT, 18),
    "vgf": (["float32", "int8", "float16", "bool", "bfloat16", "uint16", "int64"], 4),
}


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_random_calls(arm, backend, maker):
    dtypes, count = BACKENDS[backend]
    seed = 5 * list(BACKENDS).index(backend) + MAKERS.index(maker)
    for call in random_calls(maker, dtypes, count, seed):
        check(arm, call, backend)


def test_random_pooling_on_the_u55(arm):
    calls = random_calls(max_pool1d, INTEGERS, 110, seed=55)
    taken = [call for call in calls if arm.plan(*call)["backends"]["ethos-u55"]["supported"]]
    assert len(taken) > 30
    for call in taken:
        check(arm, call, "ethos-u55")


@pytest.mark.parametrize("backend", ["tosa-fp", "vgf"])
@pytest.mark.parametrize("return_indices", [False, True])
def test_pooling_keeps_zeros_infinities_and_nans(arm, backend, return_indices):
    specials = [0.0, -0.0, -np.inf, np.inf, np.nan, np.finfo("float32").min, -1e-45]
    rows = np.float32(list(itertools.product(specials, repeat=3)))
    check(arm, pool(rows, 3, 1, 1, return_indices=return_indices), backend)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "uint64"])
@pytest.mark.parametrize(
    "window",
    [
        {"kernel": 2, "padding": 1, "dilation": 6},  # one window, with no element
        {"kernel": 2**40, "stride": 2, "padding": 2**39},
        {"kernel": 2, "stride": 2**62},
    ],
    ids=str,
)
def test_pooling_with_windows_larger_than_the_input(arm, dtype, window):
    x = values(np.random.default_rng(0), dtype, [2, 5])
    for return_indices in False, True:
        call = pool(x, **window, return_indices=return_indices)
        check(arm, call, "tosa-fp" if dtype in FLOATS else "tosa-int")


@pytest.mark.parametrize(("shape", "dilation"), [([2**16 + 1, 5], 1), ([300, 700], 300)])
def test_pooling_with_more_rows_than_an_npu_has_channels(arm, shape, dilation):
    x = values(np.random.default_rng(0), "int8", shape)
    check(arm, pool(x, 2, 2, 1, dilation=dilation), "ethos-u85")


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_pooling_integers_on_vgf(arm, dtype):
    check(arm, pool(values(np.random.default_rng(0), dtype, [3, 20]), 2, 2, 1), "vgf")


def mixed_where(first, second, size=64):
    rng = np.random.default_rng(0)
    inputs = {"input": values(rng, first, [size]), "other": values(rng, second, [size])}
    return Call("where", {"condition": values(rng, "bool", [8, 1]), **inputs}, {})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        *itertools.combinations(["bool", "uint8", "int8", "int16", "int32", "int64"], 2),
        *itertools.product(EXACT, FLOATS),
        *itertools.combinations(FLOATS, 2),
    ],
)
def test_where_promotes(arm, first, second):
    check(arm, mixed_where(first, second), "tosa-fp" if second in FLOATS else "tosa-int")


@pytest.mark.parametrize("narrow", ["float16", "bfloat16"])
def test_where_rounds_integers_as_cpu_does_on_vgf(arm, narrow):
    integers = np.int32(
        [2049, 2051, 257, 259, 65504, 65505, 65519, 65520, -65519, 2**24 + 2**16 + 1]
    )
    other = values(np.random.default_rng(0), narrow, integers.shape)
    check(arm, Call("where", {"condition": True, "input": integers, "other": other}, {}), "vgf")


@pytest.mark.parametrize(
    "other", [0.1, -np.inf, np.array(0.1, "float64"), np.array(2**40)], ids=str
)
def test_where_takes_a_lone_number_of_any_dtype(arm, other):
    inputs = {"condition": np.array([True, False]), "input": np.float32([1, 2]), "other": other}
    check(arm, Call("where", inputs, {}), "tosa-fp")


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int64", 2**31), ("int64", -(2**63)), ("uint64", 2**64 - 1), ("uint32", 2**31)],
)
def test_a_value_past_int32_is_never_narrowed(arm, dtype, value):
    inputs = {"input": np.array([[1, 2], [value, 3]], dtype), "index": np.array([1, 0])}
    call = Call("index_select", inputs, {"dim": 0})
    with pytest.raises(
        opserve.Error, match=rf"index_select's input\[1,0\] is {value}, and"
    ) as refusal:
        arm.run(*call, backend="tosa-int")
    assert refusal.value.status == 422

    result = arm.run(*call, backend="tosa-int,cpu")
    assert (result.backend, result.outputs["output"][0, 0]) == ("cpu", value)
