import torch
from torch.testing import make_tensor
from torch.testing._internal.opinfo.core import SampleInput

from ..check import FLOATS, Check, Difference


def transposed(
    op, input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1
):
    batched = input.dim() == weight.dim()
    args = (weight, bias, stride, padding, dilation, True, output_padding, groups)
    return op(input, *args) if batched else op(input[None], *args)[0]


def convolution_samples(dtype):
    """Large enough for oneDNN's kernels, which the OpInfo samples are not."""
    for shape, kernel, stride, padding, groups in (
        ((2, 19, 300), (24, 19, 5), 2, 2, 1),
        ((1, 3, 33, 40), (17, 3, 7, 7), 2, 3, 1),
        ((3, 32, 14, 15), (32, 1, 3, 3), 1, 1, 32),
        ((2, 32, 9, 9), (48, 16, 1, 1), 2, 0, 2),
        ((1, 8, 5, 9, 9), (8, 8, 3, 3, 3), 1, 1, 1),
    ):
        tensors = (
            make_tensor(s, dtype=dtype, device="cpu", low=-1, high=1)
            for s in (shape, kernel, kernel[:1])
        )
        yield SampleInput(*tensors, [stride], [padding], [1], False, [0], groups)


# Partial sums near 500 round by 3e-5 in float32, and PyTorch's order of adding varies with the CPU.
LONG_SUMS = {torch.float32: (1.3e-6, 6e-5)}

CHECKS = [
    Check("conv3d", tolerances=LONG_SUMS),
    Check(
        "convolution",
        samples=convolution_samples,
        reference=torch.convolution,
        dtypes=(torch.int64, *FLOATS[2:]),
    ),
    Check(
        "convolution",
        [f"nn.functional.conv_transpose{dims}d" for dims in (1, 2, 3)],
        call=transposed,
        tolerances=LONG_SUMS,
    ),
    Check(
        "scaled_dot_product_attention",
        # Scores near 50 round by 2e-6 in float32, and weigh values near 9, on either side.
        tolerances={torch.float32: (1.3e-6, 5e-5)},
        differences=[Difference("dropout is random", lambda case: case.we_refuse("dropout_p is"))],
    ),
]
