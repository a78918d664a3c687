"""Seeded random calls, valid and not, for where an OpInfo's samples are few."""

import random
from collections.abc import Callable
from typing import Any

import torch
from torch.testing._internal.opinfo.core import SampleInput

from .cases import THOROUGH
from .check import Check

CALLS = 600 if THOROUGH else 30


class Draw(random.Random):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__(str(dtype))
        self.dtype = dtype

    def ints(self, count: int, lowest: int, highest: int) -> list[int]:
        return [self.randint(lowest, highest) for _ in range(count)]

    def shape(self, rank: int | None = None, most: int = 5) -> list[int]:
        rank = self.randint(0, 4) if rank is None else rank
        return [0 if self.random() < 0.03 else self.randint(1, most) for _ in range(rank)]

    def dim(self, rank: int) -> int:
        """Now and then out of range."""
        return rank if self.random() < 0.03 else self.randrange(-max(rank, 1), max(rank, 1))

    def tensor(self, shape: list[int], special: bool = True) -> torch.Tensor:
        """Small whole numbers with many ties and, if `special`, NaNs, infinities and -0."""
        values = torch.randint(-4 if self.dtype.is_signed else 0, 5, shape).to(self.dtype)
        if special and self.dtype.is_floating_point:
            for value in (-0.0, float("inf"), -float("inf"), float("nan")):
                values[torch.rand(shape) < 0.03] = value
        return values


def drawn(
    op: str,
    reference: Callable[..., Any],
    make_args: Callable[[Draw], tuple[Any, ...]],
    **more: Any,
) -> Check:
    def samples(dtype: torch.dtype) -> list[SampleInput]:
        draw = Draw(dtype)
        calls = (make_args(draw) for _ in range(CALLS))
        return [SampleInput(first, args=tuple(rest)) for first, *rest in calls]

    settings = {"dtypes": (torch.float32, torch.int16), "exact": True, **more}
    return Check(op, reference=reference, samples=samples, **settings)
