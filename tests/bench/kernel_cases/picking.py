"""The five ops that are timed against every peer."""

from tests.bench.case import Case, Data

WIDTHS = ["int8", "int16", "float16", "float64"]


def gather(shape, dim, dtype="float32", index="int64"):
    inputs = {"input": Data(shape, dtype), "index": Data(shape, index, shape[dim])}
    return Case("gather", "gather", inputs, {"dim": dim}, tolerance=0)


def index_select(shape, dim, count, dtype="float32", index="int64"):
    inputs = {"input": Data(shape, dtype), "index": Data((count,), index, shape[dim])}
    return Case("index_select", "index_select", inputs, {"dim": dim}, tolerance=0, table="input")


def where(condition, first, other, dtype="float32"):
    other = Data(other, dtype) if isinstance(other, tuple) else other
    inputs = {"condition": Data(condition, "bool"), "input": Data(first, dtype), "other": other}
    return Case("where", "where", inputs, tolerance=0)


def max_pool1d(shape, kernel, stride, dtype="float32", **more):
    params = {"kernel_size": kernel, "stride": stride, **more}
    return Case("max_pool1d", "max_pool1d", {"input": Data(shape, dtype)}, params, tolerance=0)


def stablehlo_gather(shape, count, sizes, dtype="float32", index="int32"):
    """Slices whose starts are given for every dim that they do not span."""
    started = [dim for dim, size in enumerate(sizes) if size < shape[dim]]
    collapsed = [dim for dim in started if sizes[dim] == 1]
    starts = Data((count, len(started)), index, min(shape[dim] for dim in started))
    params = {
        "index_vector_dim": 1,
        "slice_sizes": list(sizes),
        "offset_dims": list(range(1, 1 + len(shape) - len(collapsed))),
        "collapsed_slice_dims": collapsed,
        "start_index_map": started,
    }
    inputs = {"operand": Data(shape, dtype), "start_indices": starts}
    return Case("stablehlo_gather", "stablehlo_gather", inputs, params, None, 0, "operand")


def fixed():
    for side in (10, 256, 1024):
        square = (side, side)
        yield from (gather(square, dim) for dim in (0, 1))
        yield from (index_select(square, dim, side) for dim in (0, 1))
        yield where(square, square, square)
        yield max_pool1d((1, *square), 4, 2)
        yield stablehlo_gather(square, side, (1, side))
        yield stablehlo_gather(square, side * side // 4, (1, 1))
    for dtype in WIDTHS:
        yield gather((255, 257), 1, dtype, "int32")
        yield index_select((255, 257), 1, 301, dtype, "int32")
        yield where((255, 257), (255, 257), (255, 257), dtype)
        yield max_pool1d((2, 127, 257), 3, 2, dtype, padding=1)
        yield stablehlo_gather((255, 257), 999, (3, 5), dtype, "int64")

    yield gather((37, 61, 43), 1)
    yield gather((20001, 3), 1, index="int32")
    yield gather((4_000_000,), 0)
    yield index_select((100_000, 128), 0, 4096)
    yield index_select((37, 61, 43), 1, 70, index="int32")
    yield index_select((50_000, 3), 0, 50_000)
    yield where((2048, 2048), (2048, 2048), (2048, 2048))
    yield where((511, 1), (511, 513), (513,))
    yield where((20001, 3), (20001, 1), (3,))
    yield where((511, 513), (511, 513), 0.0)
    yield max_pool1d((4, 16, 50), 4, 2)
    yield max_pool1d((8, 64, 1001), 3, 1, padding=1)
    yield max_pool1d((8, 64, 1000), 5, 5)
    yield max_pool1d((8, 64, 1000), 3, 1, dilation=2)
    yield max_pool1d((8, 64, 1000), 3, 2, return_indices=True)
    yield max_pool1d((8, 256, 301), 301, 301)
    yield max_pool1d((1, 4, 50_000), 100, 1)
    yield max_pool1d((4, 512, 4096), 2, 2)
    yield stablehlo_gather((100_000, 128), 4096, (1, 128))
    yield stablehlo_gather((224, 224, 3), 500, (16, 16, 3))


def drawn(draw):
    def dtype():
        return draw.one("float32", "float32", *WIDTHS)

    def index():
        return draw.one("int32", "int64")

    for _ in range(2):
        sizes, dim = draw.shape(), draw.dim()
        yield gather(sizes, dim, dtype(), index())
        yield index_select(sizes, dim, sizes[dim], dtype(), index())
        yield where(draw.broadcast(sizes), sizes, draw.broadcast(sizes), dtype())
        kernel, stride = draw.between(2, 16), draw.between(1, 8)
        more = draw.one({}, {}, {"padding": kernel // 2}, {"return_indices": True})
        yield max_pool1d((*sizes[:2], sizes[2] + kernel), kernel, stride, dtype(), **more)
        slices = (1, *(draw.one(size, draw.between(1, size)) for size in sizes[1:]))
        yield stablehlo_gather(sizes, sizes[0], slices, dtype(), index())
