"""Runs a check's cases on both sides and collects the mismatches."""

import warnings
from collections.abc import Callable
from typing import Any

import opserve
import torch
from torch.utils._pytree import tree_map

from .cases import Reference, cases_of
from .check import Case, Check

REFUSALS = (400, 413, 422)


def run_torch(reference: Reference, args: Any, kwargs: Any) -> Any:
    try:
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            return reference(*args, **kwargs)
    except (
        RuntimeError,
        ValueError,
        IndexError,
        TypeError,
        AssertionError,
        OverflowError,
    ) as error:
        return error


def run_ours(check: Check, op: Callable[..., Any], case: Case) -> Any:
    try:
        if check.call:
            return check.call(op, *case.args, **case.kwargs)
        return op(*case.args, **case.kwargs)
    except opserve.Error as error:
        if error.status not in REFUSALS:
            raise
        return error
    except TypeError as error:  # the arguments do not fit our signature
        return error


def as_tensors(result: Any) -> list[torch.Tensor]:
    """The client gives NumPy arrays for a call with no tensor in it."""

    def convert(leaf: Any) -> torch.Tensor:
        if getattr(getattr(leaf, "dtype", None), "name", "") == "bfloat16":
            return torch.from_numpy(leaf.view("int16")).view(torch.bfloat16)
        return torch.as_tensor(leaf)

    return [convert(leaf) for leaf in (result if isinstance(result, tuple | list) else [result])]


def tensor_fault(check: Check, actual: torch.Tensor, expected: torch.Tensor) -> str | None:
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"got {describe(actual)}, expected {describe(expected)}"
    if not torch.equal(actual, expected):
        rtol, atol = (0, 0) if check.exact else check.tolerances.get(actual.dtype, (None, None))
        try:
            torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
        except AssertionError as error:
            return " ".join(str(error).split())
    signs_matter = check.exact and actual.is_floating_point()
    if signs_matter and ((actual.signbit() != expected.signbit()) & (actual == 0)).any():
        return "a zero has the other sign"
    return None


def result_fault(check: Check, actual: Any, expected: Any) -> str | None:
    ours, theirs = as_tensors(actual), as_tensors(expected)
    if len(ours) != len(theirs):
        return f"got {len(ours)} outputs, expected {len(theirs)}"
    faults = (tensor_fault(check, *pair) for pair in zip(ours, theirs, strict=True))
    return next(filter(None, faults), None)


def matches_float64(check: Check, case: Case, reference: Reference) -> bool:
    """PyTorch's own rounding errors are no fault of ours: its float64 answer also passes."""

    def widen(leaf: Any) -> Any:
        return (
            leaf.double() if isinstance(leaf, torch.Tensor) and leaf.is_floating_point() else leaf
        )

    precise = run_torch(reference, *tree_map(widen, (case.args, case.kwargs)))
    if check.exact or isinstance(precise, Exception):
        return False
    pairs = zip(as_tensors(precise), as_tensors(case.expected), strict=True)
    return not result_fault(check, case.actual, [wide.to(own.dtype) for wide, own in pairs])


def fault_in(check: Check, case: Case, reference: Reference) -> str | None:
    if case.torch_refuses():
        reason = str(case.expected).partition("\n")[0]
        return None if case.we_refuse() else f"we accept what PyTorch refuses: {reason}"
    if case.we_refuse():
        return f"we refuse: {case.actual}"
    fault = result_fault(check, case.actual, case.expected)
    return None if fault and matches_float64(check, case, reference) else fault


def describe(value: Any) -> str:
    if not isinstance(value, torch.Tensor):
        return repr(value)
    values = f"={value.tolist()}" if value.numel() <= 4 else ""
    return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}{values}"


def faults_of(check: Check, op: Callable[..., Any]) -> list[str]:
    faults, unused, agreed = [], set(check.differences), 0
    for case, reference in cases_of(check):
        case.actual = run_ours(check, op, case)  # first, as some references write to their inputs
        case.expected = run_torch(reference, case.args, case.kwargs)
        fault = fault_in(check, case, reference)
        if not fault:
            agreed += not case.we_refuse()
        elif excuses := {known for known in check.differences if known.applies(case)}:
            unused -= excuses
        else:
            args, kwargs = tree_map(describe, (case.args, case.kwargs))
            faults.append(f"{case.source} {args} {kwargs or ''}: {fault}".replace("'", ""))
    if not agreed:
        faults.append("no sample was compared; name an OpInfo or give samples in an adapter")
    return faults + [f"this difference excuses nothing: {known.reason}" for known in unused]
