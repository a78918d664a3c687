"""Elementwise ops, reductions, softmax and the normalisations."""

from tests.bench.case import Case, Data

SQUARE = (256, 257)
LARGE = (2048, 1024)

OF_ANY_FLOAT = (
    *("ceil", "round", "frac", "isnan", "isfinite", "square", "exp", "exp2", "expm1", "erf"),
    *("sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh", "relu6", "leaky_relu", "elu"),
    *("sigmoid", "silu", "gelu", "mish", "logsigmoid", "softplus", "hardsigmoid", "hardswish"),
)
OF_POSITIVE = ("reciprocal", "sqrt", "rsqrt", "log", "log2", "log10", "log1p")
OF_TWO_NUMBERS = ("add", "sub", "mul", "maximum", "minimum", "eq", "lt", "ge", "logical_and")
OF_TWO = ("div", "pow", "atan2", "fmod")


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


def fixed():
    yield from elementwise()
    yield from reductions()
    yield from norms()


def drawn(draw):
    def floats():
        return draw.one(*draw.FLOATS)

    def numbers():
        return draw.one(*draw.NUMBERS)

    yield unary(draw.one(*OF_ANY_FLOAT), draw.shape(), floats())
    yield unary(draw.one(*OF_POSITIVE), draw.shape(), floats(), positive=True)
    yield unary(draw.one("abs", "neg", "sign", "relu", "logical_not"), draw.shape(), numbers())
    for ops, dtype in (OF_TWO_NUMBERS, numbers()), (OF_TWO_NUMBERS, floats()), (OF_TWO, floats()):
        shape = draw.shape()
        yield binary(draw.one(*ops), shape, draw.one(shape, draw.broadcast(shape)), dtype)

    yield along(draw.one("sum", "amax", "amin", "any"), draw.shape(), draw.dim(), numbers())
    yield along(draw.one("argmax", "argmin"), draw.shape(), draw.dim(), numbers())
    yield along(draw.one("sum", "mean", "var", "std"), draw.shape(), draw.dim(), floats())
    yield along(draw.one("sum", "mean", "amax"), draw.shape(4), [2, 3], floats())
    yield along("cumsum", draw.shape(), draw.dim(), draw.one("float32", "float64", "int64"))

    yield along(draw.one("softmax", "log_softmax"), draw.shape(), draw.dim(), floats())
    yield layer_norm(draw.shape(), floats())
    batch, _, *plane = draw.shape(4, 100_000)
    yield from channel_norms((batch, 32 * draw.between(1, 4), *plane), floats())
