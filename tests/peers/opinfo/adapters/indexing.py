import torch
from torch.nn import functional

from ..check import FLOATS, Check
from ..drawn import drawn

aten = torch.ops.aten


def table_first(op, weight, ids, **kwargs):
    """These OpInfos put the table first, so that it is what gets gradients."""
    return op(ids, weight, **kwargs)


def bag_of_copy(weight, ids, **kwargs):
    """With max_norm, PyTorch writes to the table."""
    return functional.embedding_bag(ids, weight.clone(), **kwargs)


def nonzero(op, input, as_tuple=False):
    return op(input)


def stable_sort(input, dim=-1, descending=False, stable=None):
    """Unless asked, PyTorch promises no order among equal values. We always keep theirs."""
    return torch.sort(input, dim=dim, descending=descending, stable=True)


def stable_topk(input, k, dim=-1, largest=True, sorted=True):
    values = torch.topk(input, k, dim, largest).values
    ranked = stable_sort(input, dim, largest)
    ranked = [part.narrow(dim, 0, k) for part in ranked] if input.dim() else ranked
    torch.testing.assert_close(ranked[0], values, rtol=0, atol=0, equal_nan=True)
    return ranked


def draw_indices(draw, shape):
    """Integer tensors that broadcast together, masks and gaps."""
    picks, indices, dim = draw.shape(draw.randint(0, 2), 3), [], 0
    while dim < len(shape) and (draw.random() < 0.8 or all(index is None for index in indices)):
        kind, covered = draw.random(), 1
        if kind < 0.3 and dim + 1 < len(shape):
            indices.append(None)
        elif kind < 0.5:
            covered = draw.randint(1, len(shape) - dim)
            indices.append(torch.rand(shape[dim : dim + covered]) < 0.4)
        else:
            own = [draw.choice([size, 1]) for size in picks[draw.randint(0, 1) :]]
            high = max(shape[dim], 1) + (draw.random() < 0.05 and all(shape))
            dtype = draw.choice([torch.int32, torch.int64])
            indices.append(torch.randint(-high, high, own, dtype=dtype))
        dim += covered
    return indices


def draw_index(draw):
    shape = draw.shape(draw.randint(1, 4))
    return draw.tensor(shape), draw_indices(draw, shape)


def draw_index_put(draw):
    input, indices = draw_index(draw)
    try:
        selected = aten.index(input, indices).shape
    except (IndexError, RuntimeError):
        selected = ()
    shape = [draw.choice([size, size, 1]) for size in selected[draw.randint(0, 2) :]]
    return input, indices, draw.tensor(shape), draw.random() < 0.5


def draw_scatter_reduce(draw):
    shape = draw.shape(draw.randint(1, 3), draw.choice([4, 20]))
    dim = draw.randrange(len(shape))
    sizes = [draw.randint(min(size, 1), size) for size in shape]
    sizes[dim] = draw.randint(1, 8)
    index = torch.randint(max(shape[dim], 1), sizes)
    src = draw.tensor([size + draw.randint(0, 1) for size in sizes])
    reduce = draw.choice(["sum", "prod", "mean", "amax", "amin"])
    return draw.tensor(shape), dim, index, src, reduce, draw.random() < 0.5


def draw_bags(draw):
    rows, count = draw.randint(1, 9), draw.randint(0, 40)
    offsets = torch.tensor(sorted([0, *draw.ints(draw.randint(0, 4), 0, count)]))
    table = draw.tensor([rows, draw.randint(1, 80)], special=False)
    mode, padding = draw.choice(["sum", "mean", "max"]), draw.choice([None, 0, -1])
    ids = torch.randint(rows, [count])
    return ids, table, offsets, None, 2.0, False, mode, False, None, False, padding


def draw_topk(draw):
    shape = draw.shape(draw.randint(1, 2), draw.choice([5, 300]))
    dim = draw.randrange(len(shape))
    k = draw.randint(0, draw.choice([shape[dim] + 1, shape[dim] // 8]))
    return draw.tensor(shape), k, dim, draw.random() < 0.5


CHECKS = [
    *(Check(op, exact=True) for op in ("masked_fill", "masked_scatter")),
    Check("embedding", call=table_first),
    Check("embedding_bag", call=table_first, reference=bag_of_copy),
    Check("index_put"),
    Check("nonzero", call=nonzero, reference=lambda input, as_tuple: input.nonzero()),
    Check("scatter_reduce", dtypes=(torch.bool, torch.int8, torch.int64, *FLOATS[1:])),
    Check("sort", reference=stable_sort, exact=True),
    Check("topk", reference=stable_topk, exact=True),
    drawn("embedding_bag", functional.embedding_bag, draw_bags, dtypes=FLOATS[2:], exact=False),
    drawn("index", aten.index, draw_index, dtypes=(torch.bool, torch.int16, *FLOATS[2:])),
    drawn("index_put", aten.index_put, draw_index_put),
    drawn(
        "scatter_reduce",
        lambda *args: torch.scatter_reduce(*args[:5], include_self=args[5]),
        draw_scatter_reduce,
    ),
    drawn("topk", stable_topk, draw_topk),
]
