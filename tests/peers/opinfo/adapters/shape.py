import torch
from torch.nn import functional

from ..check import Check, Difference
from ..drawn import drawn

aten = torch.ops.aten


def placed(op, *args, device=None, layout=None, requires_grad=None, memory_format=None, **kwargs):
    """Leaves out the arguments about where and how PyTorch stores a tensor."""
    return op(*args, **kwargs)


def spread_sizes(op, input, *sizes):
    """PyTorch takes sizes as a list or one by one."""
    return op(input, sizes[0] if len(sizes) == 1 and not isinstance(sizes[0], int) else list(sizes))


def arange(op, *args, device=None, **kwargs):
    return op(start=args[0], **kwargs) if "end" in kwargs else op(*args, **kwargs)


def cast(op, input, *args, **kwargs):
    target = next(arg for arg in args if isinstance(arg, torch.dtype | torch.Tensor))
    return op(input, getattr(target, "dtype", target))


def narrow(op, input, dim, start, length):
    is_position = torch.is_tensor(start) and start.dim() == 0 and start.dtype != torch.bool
    if torch.is_tensor(start) and not is_position:
        raise TypeError("start is a param")
    return op(input, dim, int(start), length)


def zeros(*args, memory_format=None, **kwargs):
    return torch.zeros(*args, **kwargs)


def draw_pad(draw):
    mode = draw.choice(["constant", "reflect", "replicate", "circular"])
    padded = draw.randint(1, 3)
    shape = draw.shape(padded + draw.choice([0, 1, 1, 1, 2, 2, 2, 3]))
    return draw.tensor(shape), draw.ints(2 * padded, draw.choice([0, 0, -2]), 2), mode


def draw_slice(draw):
    shape = draw.shape()
    bounds = (draw.choice([None, draw.randint(-7, 7), 2**63 - 1, -(2**63)]) for _ in range(2))
    return draw.tensor(shape), draw.dim(len(shape)), *bounds, draw.randint(0, 4)


def draw_roll(draw):
    shape, count = draw.shape(), draw.randint(1, 3)
    dims = [draw.dim(len(shape)) for _ in range(draw.choice([0, count]))]
    return draw.tensor(shape), draw.ints(count, -9, 9), dims


def draw_diagonal(draw):
    shape = draw.shape()
    return draw.tensor(shape), draw.randint(-6, 6), draw.dim(len(shape)), draw.dim(len(shape))


def draw_cast(draw):
    dtypes = [torch.bool, torch.int8, torch.int64, torch.bfloat16, torch.float16, torch.float64]
    return draw.tensor(draw.shape(), special=False) * 3, draw.choice(dtypes)


def draw_copy(draw):
    shape = draw.shape()
    source = [draw.choice([size, size, 1, 2]) for size in shape[draw.randint(0, 1) :]]
    return draw.tensor(shape), torch.randn(source) * 9


def crops_its_source(case):
    sizes, pad = reversed(case.input.shape), case.args[1]
    ends = zip(sizes, pad[::2], pad[1::2], strict=False)
    kept = ((size + min(a, 0) + min(b, 0), max(a, b, 1)) for size, a, b in ends)
    return case.we_refuse() and any(left < needed for left, needed in kept)


CROPPED_AWAY = Difference("padding needs entries that cropping has left", crops_its_source)
NO_WRAPPING = Difference(
    "a negative value does not wrap into an unsigned dtype",
    lambda case: case.we_refuse("does not fit the result's dtype, uint"),
)
TRAILING_GAP = Difference(
    "a gap at the end of a list is not sent", lambda case: case.input[-1] is None
)

SAME = [
    *("stack", "chunk", "unbind", "split_with_sizes", "split"),
    *("reshape", "view", "flatten", "unflatten", "squeeze", "unsqueeze", "transpose", "diagonal"),
    *("slice", "select", "slice_scatter", "select_scatter", "flip", "roll", "repeat"),
    *("tril", "triu", "fill"),
]

CHECKS = [
    *(Check(op, exact=True) for op in SAME),
    *(Check(op, call=placed, exact=True) for op in ("clone", "full")),
    *(
        Check(op, call=placed, exact=True, differences=[NO_WRAPPING])
        for op in ("full_like", "scalar_tensor")
    ),
    *(Check(op, call=spread_sizes, exact=True) for op in ("expand", "permute")),
    Check("alias", ["alias_copy"], exact=True),
    Check("arange", call=arange),
    Check("as_strided", ["as_strided_copy"], exact=True),
    Check("cat", exact=True, differences=[TRAILING_GAP]),
    Check("empty", call=placed, reference=zeros, exact=True),
    Check("item", reference=lambda input: torch.tensor(input.item(), dtype=input.dtype)),
    Check("narrow", call=narrow, exact=True),
    Check("pad", dtypes=(torch.bool, torch.int16, torch.float32, torch.float64), exact=True),
    Check("to", call=cast, exact=True),
    Check("unfold", ["unfold"], exact=True),
    drawn("copy", aten.copy, draw_copy),
    drawn("diagonal", torch.diagonal, draw_diagonal),
    drawn("pad", functional.pad, draw_pad, differences=[CROPPED_AWAY]),
    drawn("roll", torch.roll, draw_roll),
    drawn("slice", aten.slice, draw_slice),
    drawn("to", torch.Tensor.to, draw_cast),
]
