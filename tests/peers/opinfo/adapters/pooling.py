from functools import partial

import torch
from torch.nn import functional

from ..cases import THOROUGH
from ..check import DTYPES, FLOATS, Check, Difference
from ..drawn import drawn


def adaptive(op, input, output_size, *args, **kwargs):
    """A size of None keeps the input's."""
    if not isinstance(output_size, int):
        own = input.shape[len(input.shape) - len(output_size) :]
        output_size = [own[i] if size is None else size for i, size in enumerate(output_size)]
    return op(input, output_size, *args, **kwargs)


def draw_images(draw, dims, special=True):
    sizes = [*draw.ints(dims - 1, 1, 6), draw.randint(1, draw.choice([6, 60]))]
    return draw.tensor([*draw.shape(draw.randint(0, 1), 2), draw.choice([2, 19]), *sizes], special)


def draw_window(draw, dims):
    kernel = draw.ints(dims, 1, 4)
    return kernel, draw.ints(dims, 1, 3), [draw.randint(0, size // 2) for size in kernel]


def draw_max(dims, draw):
    flags = (draw.random() < 0.5 for _ in range(2))
    return draw_images(draw, dims), *draw_window(draw, dims), draw.ints(dims, 1, 2), *flags


def draw_average(dims, draw):
    flags = (draw.random() < 0.5 for _ in range(2))
    return draw_images(draw, dims), *draw_window(draw, dims), *flags


def draw_adaptive(dims, more, draw):
    return draw_images(draw, dims), draw.ints(dims, 1, draw.choice([1, 7, 30])), *more


def draw_resize(modes, draw):
    mode = draw.choice(modes)
    dims = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}.get(mode, draw.randint(1, 3))
    channels, width = draw.choice([(2, 90), (16, 9)])
    shape = [draw.randint(1, 2), channels, *draw.ints(dims - 1, 1, 9), draw.randint(1, width)]
    factors = [draw.choice([2.0, 0.5, 1.1, 2.1, draw.uniform(0.4, 3)]) for _ in range(dims)]
    size = (
        [*draw.ints(dims - 1, 1, 12), draw.randint(1, 2 * width)] if draw.random() < 0.5 else None
    )
    corners = draw.random() < 0.5 if "linear" in mode or mode == "bicubic" else None
    images = torch.rand(shape) * (256 if draw.dtype == torch.uint8 else 1)
    return images.to(draw.dtype), size, None if size else factors, mode, corners


def checks_of(name, dims, draw):
    op, exact = f"{name}{dims}d", "max" in name
    # max_pool has thousands of samples for each dtype, so the others get drawn ones alone.
    all_samples = DTYPES if name != "max_pool" or THOROUGH else (torch.float32,)
    drawn_samples = (torch.float32, torch.float64)
    if name == "max_pool":
        drawn_samples += (torch.uint8, torch.int8, torch.int64, torch.float16)
    yield Check(op, call=adaptive if "adaptive" in name else None, dtypes=all_samples, exact=exact)
    yield drawn(op, getattr(functional, op), draw, dtypes=drawn_samples, exact=exact)


def pooling_checks():
    for dims in (1, 2, 3):
        yield from checks_of("avg_pool", dims, partial(draw_average, dims))
        yield from checks_of("adaptive_avg_pool", dims, partial(draw_adaptive, dims, ()))
        yield from checks_of("adaptive_max_pool", dims, partial(draw_adaptive, dims, (True,)))
        if dims > 1:
            yield from checks_of("max_pool", dims, partial(draw_max, dims))


def resize_check(modes, exact, dtypes=FLOATS[2:]):
    draw = partial(draw_resize, modes)
    return drawn("interpolate", functional.interpolate, draw, dtypes=dtypes, exact=exact)


CHECKS = [
    *pooling_checks(),
    Check(
        "interpolate",
        differences=[
            Difference(
                "OpenCV's area mode is not offered", lambda case: case.we_refuse('"inter-area"')
            )
        ],
    ),
    resize_check(["nearest", "nearest-exact"], exact=True),
    resize_check(["area", "linear", "bilinear", "trilinear", "bicubic"], exact=False),
    resize_check(["bilinear", "bicubic"], exact=True, dtypes=[torch.uint8]),
]
