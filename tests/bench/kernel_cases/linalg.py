"""Matrix products, convolutions and attention."""

from math import prod

from tests.bench.case import Case, Data


def functional(op):
    return lambda torch, **arguments: getattr(torch.nn.functional, op)(**arguments)


def product(op, left, right, dtype="float32"):
    inputs = {"input": Data(left, dtype), "other" if op == "matmul" else "mat2": Data(right, dtype)}
    work = prod(left) * prod(right[1:][-1:]) if "float" in dtype else 0
    return Case("products", op, inputs, tolerance=2e-3, multiply_adds=work)


def linear(rows, depth, columns):
    shapes = {"input": (rows, depth), "weight": (columns, depth), "bias": (columns,)}
    inputs = {name: Data(shape) for name, shape in shapes.items()}
    work = rows * depth * columns
    return Case("products", "linear", inputs, {}, functional("linear"), 2e-3, multiply_adds=work)


def convolution(shape, channels, kernel, stride=1, groups=1, dtype="float32"):
    op, sizes = f"conv{len(shape) - 2}d", (kernel,) * (len(shape) - 2)
    shapes = {"input": shape, "weight": (channels, shape[1] // groups, *sizes), "bias": (channels,)}
    inputs = {name: Data(one, dtype) for name, one in shapes.items()}
    params = {"stride": stride, "padding": kernel // 2, "groups": groups}
    positions = shape[0] * prod((size - 1) // stride + 1 for size in shape[2:])
    work = positions * prod(shapes["weight"])
    return Case("convolutions", op, inputs, params, functional(op), 2e-3, multiply_adds=work)


def attention(heads, length, depth, **params):
    op = "scaled_dot_product_attention"
    inputs = {name: Data((1, heads, length, depth)) for name in ("query", "key", "value")}
    return Case("attention", op, inputs, params, functional(op), tolerance=1e-3)


def fixed():
    yield from (product("mm", (side, side), (side, side)) for side in (4, 10, 64, 512))
    yield product("bmm", (2000, 4, 4), (2000, 4, 4))
    yield product("bmm", (12, 128, 32), (12, 32, 128))
    yield product("matmul", (1024, 1024), (1024,))
    yield from (linear(*sizes) for sizes in ((1, 512, 1000), (16, 384, 1536)))

    yield convolution((1, 3, 8, 8), 4, 3)
    yield convolution((1, 3, 224, 224), 64, 7, 2)
    yield convolution((1, 64, 56, 56), 64, 3)
    yield convolution((1, 256, 7, 7), 256, 3)
    yield convolution((4, 64, 28, 28), 128, 1)
    yield convolution((1, 96, 56, 56), 96, 3, groups=96)
    yield convolution((1, 80, 1000), 128, 3)
    yield convolution((1, 16, 28, 28), 32, 3, dtype="float64")

    yield from (attention(*sizes) for sizes in ((2, 4, 8), (12, 16, 32), (12, 128, 32)))
    yield attention(4, 1024, 64, is_causal=True)


def drawn(draw):
    def sizes(count, most):
        return (draw.between(2, most) for _ in range(count))

    m, k, n = (draw.between(16, 512) for _ in range(3))
    yield product("mm", (m, k), (k, n), draw.one("float32", "float32", "float64", "int64"))
    batch, m, k, n = sizes(4, 128)
    yield product("bmm", (batch, m, k), (batch, k, n))
    yield product("matmul", (batch, m, n), (n, k))
    yield linear(draw.between(1, 256), draw.between(16, 1024), draw.between(16, 1024))

    batch, side, stride = draw.between(1, 4), draw.between(7, 64), draw.one(1, 1, 2)
    before, after = sizes(2, 128)
    yield convolution((batch, before, side, side), after, draw.one(1, 3, 3, 5), stride)
    yield convolution((batch, before, side, side), before, draw.one(3, 5), stride, before)
    yield convolution((batch, after, draw.between(16, 2000)), before, draw.one(3, 7))
    yield attention(*sizes(1, 12), draw.between(8, 256), draw.one(16, 32, 64))
