"""What an adapter says about an op. An op with none is called just as its OpInfo is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

SIGNED = (torch.int8, torch.int16, torch.int32, torch.int64)
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
HALVES = (torch.float16, torch.bfloat16)
FLOATS = (*HALVES, torch.float32, torch.float64)
DTYPES = (torch.bool, torch.uint8, *SIGNED, *WIDE_UNSIGNED, *FLOATS)


@dataclass
class Case:
    """One call, in PyTorch's terms, and what each side made of it: a result or an exception."""

    source: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    expected: Any = None
    actual: Any = None

    @property
    def input(self) -> Any:
        return self.args[0]

    def arg(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def we_refuse(self, words: str = "") -> bool:
        return isinstance(self.actual, Exception) and words in str(self.actual)

    def torch_refuses(self, words: str = "") -> bool:
        return isinstance(self.expected, Exception) and words in str(self.expected)


@dataclass(frozen=True)
class Difference:
    """Excuses the mismatches that `applies` to. One that excuses nothing fails the test."""

    reason: str
    applies: Callable[[Case], bool]


@dataclass(frozen=True)
class Check:
    """How to compare one op with PyTorch. An op may have several checks."""

    op: str
    # OpInfos by full name ("div.floor_rounding") or by name, for all variants. By default NAME,
    # nn.functional.NAME and linalg.NAME; none if `samples` is given.
    infos: Sequence[str] | None = None
    # Takes our op as a function, then PyTorch's arguments. By default it passes them on.
    call: Callable[..., Any] | None = None
    # Stands in for the OpInfo's function, and is needed with `samples`.
    reference: Callable[..., Any] | None = None
    # For an op without an OpInfo: SampleInputs of a dtype, for each of `dtypes`.
    samples: Callable[[torch.dtype], Iterable[Any]] | None = None
    dtypes: Sequence[torch.dtype] = DTYPES
    # Bit for bit, the sign of zero included: for ops that only move or pick values.
    exact: bool = False
    # Looser (rtol, atol) than assert_close's defaults, by dtype. Say why beside it.
    tolerances: dict[torch.dtype, tuple[float, float]] = field(default_factory=dict)
    differences: Sequence[Difference] = ()
