"""Random calls of the five ops that the Arm driver lowers, and the comparison with cpu."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

FLOATS = ["float32", "float16", "bfloat16"]
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


class Call(NamedTuple):
    op: str
    inputs: dict
    params: dict

    def __repr__(self):
        inputs = {name: f"{np.asarray(x).dtype}{np.shape(x)}" for name, x in self.inputs.items()}
        return f"{self.op} {inputs} {self.params}"


def assert_same_bits(actual, expected, what):
    assert actual.keys() == expected.keys(), what
    for name, want in expected.items():
        got = actual[name]
        assert (got.dtype, got.shape) == (want.dtype, want.shape), what
        if want.dtype.name in FLOATS:  # any NaN equals any NaN
            got, want = (x.astype("float32") for x in (got, want))
            got, want = (np.where(np.isnan(x), np.nan, x).view("uint32") for x in (got, want))
        np.testing.assert_array_equal(got, want, err_msg=f"{name} of {what}")


def check(client, call, backend, **options):
    """Runs the call on the backend, and demands the bits that cpu gives."""
    result = client.run(*call, backend=backend, **options)
    assert result.backend == backend
    assert result.report["emulated"] is True
    assert_same_bits(result.outputs, client.run(*call, backend="cpu", **options).outputs, call)
    return result


def package_program(tools, name):
    [program] = tools.glob(f"lib/python3*/site-packages/tosa_tools/bin/{name}")
    return program


def values(rng, dtype, shape):
    """Half are ordinary, and half come from a few extremes, so that ties are common."""
    if dtype == "bool":
        return np.asarray(rng.integers(0, 2, shape), bool)
    if dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        extremes = [0.0, -0.0, -np.inf, np.inf, np.nan, info.min, info.smallest_subnormal]
        few = rng.choice(np.array(extremes, "float64"), 3)
        ordinary = rng.standard_normal(shape) - 1
    else:
        low, high = max(np.iinfo(dtype).min, -(2**31)), min(np.iinfo(dtype).max, 2**31 - 1)
        few, ordinary = [low, low, high], rng.integers(low, high, shape)
    return np.where(rng.random(shape) < 0.5, ordinary, rng.choice(few, shape)).astype(dtype)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, least_rank=0):
    rank = max(least_rank, pick(rng, [0, 1, 2, 2, 3, 3, 4, 5, 7, 9]))
    return rng.integers(1, 6 if rank < 5 else 3, rank).tolist()


def random_dim(rng, shape):
    rank = max(len(shape), 1)
    return int(rng.integers(-rank, rank))


def indices(rng, shape, dim, index_shape):
    size = shape[dim] if shape else 1
    return np.asarray(rng.integers(0, size, index_shape), pick(rng, ["int32", "int64"]))


def gather(rng, dtype):
    shape = random_shape(rng)
    dim = random_dim(rng, shape)
    index_shape = [size if rng.random() < 0.7 else int(rng.integers(1, size + 1)) for size in shape]
    if shape:
        index_shape[dim] = int(rng.integers(1, 7))
    inputs = {"input": values(rng, dtype, shape), "index": indices(rng, shape, dim, index_shape)}
    return Call("gather", inputs, {"dim": dim})


def index_select(rng, dtype):
    shape = random_shape(rng)
    dim = random_dim(rng, shape)
    index_shape = [int(rng.integers(1, 7))] if shape and rng.random() < 0.9 else []
    inputs = {"input": values(rng, dtype, shape), "index": indices(rng, shape, dim, index_shape)}
    return Call("index_select", inputs, {"dim": dim})


def where(rng, dtype):
    shape = random_shape(rng)

    def operand(own_dtype):
        own = [size if rng.random() < 0.8 else 1 for size in shape]
        return values(rng, own_dtype, own[pick(rng, [0, 0, 0, 1, 2]) :])

    other = operand(dtype) if rng.random() < 0.7 else dtype == "bool" or 7
    operands = [operand(dtype), other][:: pick(rng, [1, -1])]
    condition = operand(pick(rng, ["bool", "bool", "uint8"]))
    return Call("where", {"condition": condition, "input": operands[0], "other": operands[1]}, {})


def max_pool1d(rng, dtype):
    kernel, dilation = int(rng.integers(1, 8)), pick(rng, [1, 1, 2, 3])
    padding = int(rng.integers(0, kernel // 2 + 1))
    length = max(dilation * (kernel - 1) + 1 - 2 * padding, 1) + pick(rng, [0, 1, 4, 9, 17])
    shape = [*rng.integers(1, 4, pick(rng, [1, 2])), length]
    params = {
        "kernel_size": kernel,
        "stride": pick(rng, [None, 1, 2, 3, 4, 7]),
        "padding": padding,
        "dilation": dilation,
        "ceil_mode": pick(rng, [False, True]),
        "return_indices": pick(rng, [False, False, True]),
    }
    dtype = "int8" if dtype == "bool" else dtype
    return Call("max_pool1d", {"input": values(rng, dtype, shape)}, params)


def stablehlo_gather(rng, dtype):
    shape = random_shape(rng, 1)[:5]
    kinds = rng.choice(["offset", "collapsed", "batching"], len(shape), p=[0.5, 0.3, 0.2])
    offset, collapsed, batching = (
        np.flatnonzero(kinds == kind).tolist() for kind in ("offset", "collapsed", "batching")
    )
    sizes = [
        pick(rng, [size, int(rng.integers(1, size + 1))]) if dim in offset else 1
        for dim, size in enumerate(shape)
    ]
    free = offset + collapsed
    if not free:
        return stablehlo_gather(rng, dtype)
    index_map = rng.permutation(free)[: rng.integers(1, len(free) + 1)].tolist()

    # Each dim of start_indices, as the operand dim that it is paired with or as what it is.
    roles = [*batching, *["plain"] * rng.integers(0, 3)]
    roles += ["vector"] * (len(index_map) > 1 or rng.random() < 0.5)
    roles = [roles[i] for i in rng.permutation(len(roles))]
    index_sizes = {"vector": len(index_map), "plain": 3, **dict(enumerate(shape))}
    index_shape = [index_sizes[role] for role in roles]
    starts = rng.integers(-2, 7, index_shape)
    starts = np.where(rng.random(index_shape) < 0.1, 2**40 + 2**31 + 2**15 + 2**7, starts)

    result_rank = len(roles) - ("vector" in roles) + len(offset)
    params = {
        "index_vector_dim": [*roles, "vector"].index("vector"),
        "slice_sizes": sizes,
        "offset_dims": sorted(rng.permutation(result_rank)[: len(offset)].tolist()),
        "collapsed_slice_dims": collapsed,
        "start_index_map": index_map,
        "operand_batching_dims": batching,
        "start_indices_batching_dims": [roles.index(dim) for dim in batching],
    }
    inputs = {
        "operand": values(rng, dtype, shape),
        "start_indices": starts.astype(pick(rng, INTEGERS)),
    }
    return Call("stablehlo_gather", inputs, params)


MAKERS = [gather, index_select, where, max_pool1d, stablehlo_gather]


def random_calls(maker, dtypes, count, seed):
    """`count` calls, which take the dtypes in turn."""
    rng = np.random.default_rng([seed, MAKERS.index(maker)])
    return [maker(rng, dtypes[(seed + i) % len(dtypes)]) for i in range(count)]


def pool(x, kernel, stride=None, padding=0, **more):
    params = {"kernel_size": kernel, "stride": stride, "padding": padding, **more}
    return Call("max_pool1d", {"input": x}, params)
