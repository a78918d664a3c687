import torch
from torch.testing import make_tensor
from torch.testing._internal.opinfo.core import SampleInput

from ..check import Check


def where(op, input, condition, other):
    return op(condition, input, other)


def window_samples(dtype):
    operand = make_tensor((9, 7), dtype=dtype, device="cpu")
    for sizes in ([1, 7], [3, 2], [9, 1]):
        yield SampleInput(operand, torch.randint(-3, 12, (5, 2)), sizes)


def windows(operand, starts, sizes):
    """PyTorch has no StableHLO gather, but clamped windows are easily sliced."""
    highest = torch.tensor(operand.shape) - torch.tensor(sizes)
    corners = starts.clamp(torch.tensor(0), highest).tolist()
    return torch.stack([operand[y : y + sizes[0], x : x + sizes[1]] for y, x in corners])


def gather_windows(op, operand, starts, sizes):
    dims = {"index_vector_dim": 1, "offset_dims": [1, 2], "start_index_map": [0, 1]}
    return op(operand, starts, slice_sizes=sizes, **dims)


CHECKS = [
    *(Check(op, exact=True) for op in ("gather", "index_select", "max_pool1d")),
    Check("where", call=where, exact=True),
    Check(
        "stablehlo_gather",
        call=gather_windows,
        samples=window_samples,
        reference=windows,
        exact=True,
    ),
]
