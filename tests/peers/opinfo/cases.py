"""PyTorch's samples for a check."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

from .check import DTYPES, Case, Check

Reference = Callable[..., Any]

# Every dtype gets an OpInfo's sample inputs; these also get its far more numerous reference inputs.
THOROUGH = bool(os.environ.get("OPINFO_THOROUGH"))
REFERENCE_DTYPES = DTYPES if THOROUGH else (torch.float32,)
MOST_ELEMENTS = 1 << 30 if THOROUGH else 1 << 17


def infos_of(check: Check) -> list[Any]:
    if check.infos is None:
        names = [] if check.samples else [p + check.op for p in ("", "nn.functional.", "linalg.")]
        return [info for info in op_db if info.name in names]
    found = []
    for name in check.infos:
        variants = [info for info in op_db if name in (info.name, info.full_name)]
        assert variants, f"PyTorch has no OpInfo named {name}"
        found += variants
    return found


def can_be_sent(value: object) -> bool:
    if isinstance(value, torch.Tensor):
        on_cpu = value.device.type == "cpu" and value.layout == torch.strided
        return on_cpu and value.dtype in DTYPES and value.dim() <= 16
    if isinstance(value, torch.dtype):
        return value in DTYPES
    return not isinstance(value, complex)


def is_wanted(case: Case) -> bool:
    """Whether the call means anything over the wire, and is quick enough."""
    leaves = tree_leaves((case.args, case.kwargs))
    sizes = [leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor)]
    return (
        case.kwargs.get("out") is None
        and all(map(can_be_sent, leaves))
        and max(sizes, default=0) <= MOST_ELEMENTS
    )


def cases_from(source: str, samples: Iterable[Any]) -> Iterator[Case]:
    for sample in samples:
        kwargs = {name: value for name, value in sample.kwargs.items() if name != "inplace"}
        case = Case(source, (sample.input, *sample.args), kwargs)
        if is_wanted(case):
            yield case


def info_cases(info: Any, dtypes: Iterable[torch.dtype]) -> Iterator[Case]:
    for dtype in dtypes:
        if dtype in info.supported_dtypes("cpu"):
            make = info.reference_inputs if dtype in REFERENCE_DTYPES else info.sample_inputs
            yield from cases_from(info.full_name, make("cpu", dtype))
    if info.error_inputs_func:
        errors = (error.sample_input for error in info.error_inputs("cpu"))
        yield from cases_from(f"{info.full_name} errors", errors)


def cases_of(check: Check) -> Iterator[tuple[Case, Reference]]:
    for info in infos_of(check):
        reference = check.reference or info.op
        for case in info_cases(info, check.dtypes):
            yield case, reference
    if check.samples:
        assert check.reference, "a check with samples of its own needs a reference"
        for dtype in check.dtypes:
            torch.manual_seed(0)
            for case in cases_from("own samples", check.samples(dtype)):
                yield case, check.reference
