"""Shape, indexing and pooling ops."""

import numpy as np

from tests.bench.case import Case, Data


def shape(op, sizes, dtype="float32", torch=None, **params):
    return Case("shape", op, {"input": Data(sizes, dtype)}, params, torch, tolerance=0)


def permute(sizes, dims, dtype="float32"):
    return shape(
        "permute", sizes, dtype, lambda _, input, dims: input.permute(dims).contiguous(), dims=dims
    )


def repeat(sizes, repeats):
    return shape(
        "repeat", sizes, torch=lambda _, input, repeats: input.repeat(repeats), repeats=repeats
    )


def cast(sizes, source, dtype):
    def to(torch, input, dtype):
        return input.to(getattr(torch, dtype))

    return Case("shape", "to", {"input": Data(sizes, source)}, {"dtype": dtype}, to, tolerance=0)


def join(op, sizes, count, dim, dtype="float32"):
    return Case("shape", op, {"tensors": [Data(sizes, dtype)] * count}, {"dim": dim}, tolerance=0)


def shapes():
    yield join("cat", (5, 10), 2, 1)
    yield join("cat", (512, 384), 3, 1)
    yield join("cat", (20001, 3), 2, 1)
    yield join("stack", (30001,), 3, 1)
    yield permute((511, 513), [1, 0])
    yield permute((128, 12, 32), [1, 0, 2])
    yield permute((224, 224, 3), [2, 0, 1], "uint8")
    yield cast((511, 513), "int64", "float32")
    yield cast((511, 513), "float32", "float16")
    yield shape("flip", (511, 513), dims=[1])
    yield shape("flip", (224, 224, 3), "uint8", dims=[2])
    yield shape("roll", (2, 56, 56, 96), shifts=[-3, -3], dims=[1, 2])
    yield shape("pad", (1, 3, 224, 224), pad=[3, 3, 3, 3])
    yield shape("pad", (2, 512, 7, 7), pad=[1, 1, 1, 1])
    yield shape("pad", (2, 256, 14, 14), pad=[1, 1, 1, 1], mode="reflect")
    yield shape("tril", (4, 255, 255))
    yield repeat((61, 3), [40, 50])
    yield Case("shape", "arange", {}, {"start": 0, "end": 100_000})
    yield Case("shape", "arange", {}, {"start": 0.5, "end": 100_000})
    yield Case("shape", "full", {}, {"size": [511, 513], "fill_value": 1.5})


def embedding(op, table, ids, dtype="float32", **params):
    inputs = {"input": Data(ids, "int64", table[0]), "weight": Data(table, dtype)}
    return Case(
        "indexing", op, inputs, params, tolerance=2e-2 if "16" in dtype else 1e-4, table="weight"
    )


def index(sizes, *indices):
    inputs = {"input": Data(sizes), "indices": list(indices)}
    return Case(
        "indexing", "index", inputs, {}, lambda _, input, indices: input[tuple(indices)], 0, "input"
    )


def scatter(op, sizes, dim, dtype="float32", **params):
    values = Data(sizes, dtype)
    inputs = {"input": values, "index": Data(sizes, "int64", sizes[dim]), "src": values}
    return Case("indexing", op, inputs, {"dim": dim, **params})


def ranking(op, sizes, dtype="float32", **params):
    """No two values are equal, since PyTorch's order among those is its own."""
    values = np.random.default_rng(0).permutation(np.prod(sizes)).reshape(sizes)
    return Case(
        "sorting", op, {"input": (values - values.size // 2).astype(dtype)}, params, tolerance=0
    )


def indexing():
    yield embedding("embedding", (30522, 384), (1, 128))
    yield embedding("embedding_bag", (1_000_000, 128), (1, 64), mode="mean")
    yield embedding("embedding_bag", (1_000_000, 128), (512, 64), mode="sum")
    yield embedding("embedding_bag", (1000, 20), (1000, 9), mode="sum")
    yield embedding("embedding_bag", (1000, 64), (256, 30), "float16", mode="sum")
    yield index((100_000,), Data((100_000,), "int64", 100_000))
    yield index((511, 513), Data((300, 1), "int64", 511), Data((200,), "int64", 513))
    yield index((511, 513), Data((511, 513), "bool"))
    rows = {"input": Data((1000, 64)), "indices": [Data((4000,), "int64", 1000)]}
    yield Case("indexing", "index_put", {**rows, "values": Data((4000, 64))}, {"accumulate": True})
    yield scatter("scatter", (511, 513), 1)
    yield scatter("scatter_add", (511, 513), 0)
    yield scatter("scatter_reduce", (255, 257), 1, reduce="amax")
    yield scatter("scatter_reduce", (255, 257), 1, reduce="mean")
    masked = {"input": Data((12, 128, 128)), "mask": Data((128, 128), "bool")}
    yield Case("indexing", "masked_fill", {**masked, "value": -1e9})
    yield Case("indexing", "masked_scatter", {**masked, "source": Data((12 * 128 * 128,))})
    yield Case("indexing", "nonzero", {"input": Data((511, 513), "bool")})
    yield ranking("sort", (300_000,))
    yield ranking("sort", (300_000,), "int64")
    yield ranking("sort", (300, 200), dim=0)
    yield ranking("sort", (5000, 10))
    yield ranking("topk", (4, 50_000), k=50)
    yield ranking("topk", (64, 1000), k=5)
    yield ranking("topk", (4000, 8), k=2)


def pool(op, sizes, dtype="float32", **params):
    return Case("pooling", op, {"input": Data(sizes, dtype)}, params)


def pooling():
    yield pool("max_pool2d", (1, 64, 112, 112), kernel_size=3, stride=2, padding=1)
    yield pool("max_pool2d", (2, 256, 14, 14), kernel_size=2, return_indices=True)
    yield pool("avg_pool1d", (1, 2, 50_000), kernel_size=500)
    yield pool("avg_pool2d", (2, 96, 35, 35), kernel_size=3, stride=1, padding=1)
    yield pool("avg_pool2d", (1, 2, 7, 7), kernel_size=2)
    yield pool("adaptive_avg_pool2d", (1, 512, 7, 7), output_size=1)
    yield pool("adaptive_avg_pool2d", (1, 3, 224, 224), output_size=[100, 90])
    yield pool("adaptive_max_pool2d", (1, 64, 56, 56), output_size=1)
    yield pool("interpolate", (1, 128, 20, 20), scale_factor=2.0)
    yield pool("interpolate", (1, 3, 300, 400), size=[224, 224])
    yield pool("interpolate", (1, 21, 65, 65), size=[257, 257], mode="bilinear")
    yield pool("interpolate", (1, 3, 480, 640), size=[224, 224], mode="bilinear")
    yield pool("interpolate", (1, 3, 480, 640), "uint8", size=[224, 224], mode="bilinear")


def fixed():
    yield from shapes()
    yield from indexing()
    yield from pooling()


def drawn(draw):
    def sizes(rank=3):
        return draw.shape(rank, 1_000_000, least_size=3)

    def dtype():
        return draw.one("int8", "float16", "float32", "float32", "float64")

    yield join(draw.one("cat", "stack"), sizes(), draw.between(2, 4), draw.dim(), dtype())
    yield permute(sizes(), draw.one([2, 1, 0], [0, 2, 1], [1, 2, 0], [2, 0, 1], [1, 0, 2]), dtype())
    yield shape("flip", sizes(), dtype(), dims=[draw.dim()])
    yield shape("roll", sizes(), dtype(), shifts=[2], dims=[draw.dim()])
    margins = [draw.one(0, 1, 2) for _ in range(4)]
    yield shape("pad", sizes(), dtype(), pad=margins, mode=draw.one("constant", "replicate"))
    yield shape(draw.one("tril", "triu"), sizes(), dtype())
    yield repeat(draw.shape(3, 50_000), [draw.between(1, 4) for _ in range(3)])
    source = draw.one("uint8", "int32", "int64", "float64")
    yield cast(sizes(), source, draw.one(*(kind for kind in draw.FLOATS if kind != source)))

    table = (draw.between(100, 100_000), draw.between(2, 256))
    ids = (draw.between(1, 256), draw.between(2, 64))
    yield embedding("embedding", table, ids)
    yield embedding("embedding_bag", table, ids, mode=draw.one("sum", "mean", "max"))
    yield scatter("scatter_add", sizes(), draw.dim())
    whole = sizes()
    masked = {"input": Data(whole, dtype()), "mask": Data(draw.broadcast(whole), "bool")}
    yield Case("indexing", "masked_fill", {**masked, "value": 0})
    yield ranking("sort", sizes(), draw.one("float32", "float64", "int32"), dim=draw.dim())
    whole, dim = sizes(), draw.dim()
    yield ranking("topk", whole, dim=dim, k=draw.between(1, whole[dim]))

    stride = draw.between(1, 3)
    yield pool("max_pool2d", sizes(4), kernel_size=3, stride=stride, padding=1)
    yield pool("avg_pool2d", sizes(4), kernel_size=draw.one(2, 3), stride=stride)
    yield pool("adaptive_avg_pool2d", sizes(4), output_size=draw.between(1, 7))
    scale, mode = draw.one(0.5, 1.5, 2.0), draw.one("nearest", "bilinear")
    yield pool("interpolate", sizes(4), scale_factor=scale, mode=mode)
