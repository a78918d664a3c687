import torch
from torch.ao.quantization.fx import _decomposed  # noqa: F401 (registers quantized_decomposed)
from torch.testing._internal.opinfo.core import SampleInput

from ..check import FLOATS, Check, Difference

QUANTIZED = (torch.uint8, torch.int8, torch.uint16, torch.int16, torch.int32)


def quantize_samples(dtype):
    for to in QUANTIZED:
        limits = torch.iinfo(to)
        # Halves of a step are ties. PyTorch's own cast overflows at the top of int32.
        values = torch.cat([torch.randn(300) * 50, torch.arange(-40, 40) / 4]).to(dtype)
        for scale, zero_point in ((0.5, 3), (0.013, 0), (0.001, 100)):
            yield SampleInput(values, scale, zero_point, limits.min, limits.max, to)
        yield SampleInput(values.view(20, 19).t(), 0.25, 7, 2, 15, to)
        yield SampleInput(values, 0.25, 7, limits.min - 1, limits.max, to)


def dequantize_samples(dtype):
    limits = torch.iinfo(dtype)
    values = torch.randint(limits.min, limits.max, (7, 41)).to(dtype)
    for out_dtype in (None, torch.float64):
        for scale, zero_point in ((0.5, 3), (0.013, 100)):
            args = (scale, zero_point, limits.min, limits.max, dtype)
            yield SampleInput(values, *args, out_dtype=out_dtype)


ANY_SCALAR = Difference(
    "any input may be a scalar, where PyTorch lacks the overload for some",
    lambda case: case.torch_refuses() and not all(map(torch.is_tensor, case.args[:2])),
)
WITH_MORE_SCALARS = (
    *("rsub", "remainder", "fmod", "atan2", "pow", "eq", "ne", "lt", "le", "gt", "ge"),
    *(f"logical_{name}" for name in ("and", "or", "xor")),
    *(f"bitwise_{name}" for name in ("and", "or", "xor", "left_shift", "right_shift")),
    *("maximum", "minimum"),
)

CHECKS = [
    *(Check(op, exact=True) for op in ("abs", "neg", "ceil", "floor", "trunc", "relu", "sign")),
    *(Check(op, differences=[ANY_SCALAR]) for op in WITH_MORE_SCALARS),
    Check("clamp"),
    Check("clamp", ["clamp_min"], differences=[ANY_SCALAR]),
    Check(
        "clamp",
        ["clamp_max"],
        call=lambda op, input, max: op(input, max=max),
        differences=[ANY_SCALAR],
    ),
    Check(
        "quantize_per_tensor",
        samples=quantize_samples,
        reference=torch.ops.quantized_decomposed.quantize_per_tensor,
        dtypes=FLOATS[:3],
        exact=True,
    ),
    Check(
        "dequantize_per_tensor",
        samples=dequantize_samples,
        reference=torch.ops.quantized_decomposed.dequantize_per_tensor,
        dtypes=QUANTIZED,
        exact=True,
    ),
]
