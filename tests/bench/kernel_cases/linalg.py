"""Matrix products, convolutions and attention."""

from tests.bench.case import Case, Data


def functional(op):
    return lambda torch, **arguments: getattr(torch.nn.functional, op)(**arguments)


def product(op, left, right, dtype="float32"):
    inputs = {"input": Data(left, dtype), "other" if op == "matmul" else "mat2": Data(right, dtype)}
    return Case("products", op, inputs, tolerance=2e-3)


def linear(rows, depth, columns):
    shapes = {"input": (rows, depth), "weight": (columns, depth), "bias": (columns,)}
    inputs = {name: Data(shape) for name, shape in shapes.items()}
    return Case("products", "linear", inputs, torch=functional("linear"), tolerance=2e-3)


def convolution(shape, channels, kernel, stride=1, groups=1, dtype="float32"):
    op, sizes = f"conv{len(shape) - 2}d", (kernel,) * (len(shape) - 2)
    shapes = {"input": shape, "weight": (channels, shape[1] // groups, *sizes), "bias": (channels,)}
    inputs = {name: Data(one, dtype) for name, one in shapes.items()}
    params = {"stride": stride, "padding": kernel // 2, "groups": groups}
    return Case("convolutions", op, inputs, params, functional(op), tolerance=2e-3)


def attention(heads, length, depth, **params):
    op = "scaled_dot_product_attention"
    inputs = {name: Data((1, heads, length, depth)) for name in ("query", "key", "value")}
    return Case("attention", op, inputs, params, functional(op), tolerance=1e-3)


def cases(rng):
    m, k, n = map(int, rng.integers(20, 400, 3))
    yield from (product("mm", (side, side), (side, side)) for side in (4, 10, 64, 512))
    yield from (product("mm", (m, k), (k, n), dtype) for dtype in ("float32", "float64", "int64"))
    yield product("bmm", (2000, 4, 4), (2000, 4, 4))
    yield product("bmm", (12, 128, 32), (12, 32, 128))
    yield product("matmul", (1024, 1024), (1024,))
    yield product("matmul", (8, m, 64), (64, n))
    yield from (linear(*sizes) for sizes in ((1, 512, 1000), (16, 384, 1536), (m, k, n)))

    yield convolution((1, 3, 8, 8), 4, 3)
    yield convolution((1, 3, 224, 224), 64, 7, 2)
    yield convolution((1, 64, 56, 56), 64, 3)
    yield convolution((1, 256, 7, 7), 256, 3)
    yield convolution((4, 64, 28, 28), 128, 1)
    yield convolution((1, 96, 56, 56), 96, 3, groups=96)
    yield convolution((2, m // 8, k // 8, n // 8), m // 4, 3)
    yield convolution((1, 80, 1000), 128, 3)
    yield convolution((1, 16, 28, 28), 32, 3, dtype="float64")

    yield from (attention(*sizes) for sizes in ((2, 4, 8), (12, 16, 32), (12, 128, 32), (4, m, 64)))
    yield attention(4, 1024, 64, is_causal=True)
