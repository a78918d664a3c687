"""Elementwise ops, reductions, softmax and the normalisations."""

from tests.bench.case import Case, Data

SQUARE = (256, 257)
LARGE = (2048, 1024)


def case(family, op, inputs, **params):
    half = inputs["input"].dtype in ("float16", "bfloat16")
    return Case(family, op, inputs, params, tolerance=2e-2 if half else 1e-3)


def unary(op, shape=SQUARE, dtype="float32", positive=False):
    return case("elementwise", op, {"input": Data(shape, dtype, positive=positive)})


def binary(op, shape, other, dtype="float32"):
    other = Data(other, dtype, positive=True) if isinstance(other, tuple) else other
    name = "exponent" if op == "pow" else "other"
    return case("elementwise", op, {"input": Data(shape, dtype, positive=True), name: other})


def along(op, shape, dim, dtype="float32"):
    family = "norm" if "softmax" in op else "reduction"
    return case(family, op, {"input": Data(shape, dtype)}, dim=dim)


def layer_norm(shape, dtype="float32"):
    row = Data(shape[-1:], dtype)
    inputs = {"input": Data(shape, dtype), "weight": row, "bias": row}
    return case("norm", "layer_norm", inputs, normalized_shape=[shape[-1]])


def channel_norms(shape, dtype="float32"):
    channels = Data(shape[1:2], dtype, positive=True)
    inputs = {"input": Data(shape, dtype), "weight": channels, "bias": channels}
    yield case("norm", "group_norm", inputs, num_groups=32)
    yield case("norm", "batch_norm", {**inputs, "running_mean": channels, "running_var": channels})


def elementwise():
    yield from map(unary, ["relu", "gelu", "silu", "tanh", "exp", "sin"])
    yield from (unary(op, positive=True) for op in ("log", "rsqrt"))
    yield from (unary("exp", dtype=dtype) for dtype in ("float16", "float64"))
    yield unary("relu", LARGE)
    yield from (binary(op, SQUARE, SQUARE) for op in ("div", "pow", "lt", "remainder"))
    yield from (binary("add", SQUARE, SQUARE, dtype) for dtype in ("int8", "int64", "float16"))
    yield binary("mul", SQUARE, 0.5)
    yield binary("add", (100,), (100,))
    yield binary("add", LARGE, LARGE)
    yield binary("add", (12, 128, 128), (128,))
    yield binary("sub", (128, 384), (128, 1))
    yield binary("mul", (20000, 3), (3,))


def reductions():
    for op in ("sum", "amax", "argmax", "var", "cumsum"):
        yield from (along(op, SQUARE, dim) for dim in (0, 1))
    yield from (along("sum", LARGE, dim) for dim in (0, 1))
    yield along("sum", SQUARE, 0, "float16")
    yield along("sum", SQUARE, 1, "int32")
    yield along("mean", (1, 512, 7, 7), [2, 3])
    yield along("amax", (20000, 3), 1)
    yield along("amax", (3, 20000), 0)


def norms():
    yield from (along("softmax", shape, -1) for shape in ((12, 128, 128), (5000, 10), LARGE))
    yield along("log_softmax", SQUARE, 0)
    yield from map(layer_norm, [(16, 384), (197, 768)])
    yield layer_norm((197, 768), "bfloat16")
    yield from channel_norms((1, 64, 56, 56))
    yield from channel_norms((2, 512, 7, 7), "float16")


def drawn(rng):
    for _ in range(2):
        elements = 10 ** rng.uniform(3, 6.3)
        shape = tuple(int(elements**weight) + 1 for weight in rng.dirichlet([1, 1, 1]))
        other = tuple(size if rng.random() < 0.6 else 1 for size in shape)
        yield binary(str(rng.choice(["add", "mul", "maximum"])), shape, other)
        yield along(str(rng.choice(["sum", "mean", "amin", "std"])), shape, int(rng.integers(3)))
        yield along("softmax", shape, int(rng.integers(3)))
        yield layer_norm(shape)


def cases(rng):
    yield from elementwise()
    yield from reductions()
    yield from norms()
    yield from drawn(rng)
