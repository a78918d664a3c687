"""A kernel benchmark's case. A module in kernel_cases/ yields some from `fixed` and `drawn`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes  # noqa: F401 (gives NumPy bfloat16)
import numpy as np


@dataclass(frozen=True)
class Data:
    """A random tensor, made only if its case runs. Integers are in [0, high)."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    high: int = 100
    positive: bool = False

    def make(self, rng: np.random.Generator) -> np.ndarray:
        if "float" not in self.dtype:
            high = 2 if self.dtype == "bool" else self.high
            return rng.integers(0, high, self.shape).astype(self.dtype)
        values = rng.random(self.shape, np.float32)
        return np.asarray(values + 0.5 if self.positive else values * 6 - 3).astype(self.dtype)

    def __str__(self) -> str:
        kind = self.dtype.replace("float", "f").replace("uint", "u").replace("int", "i")
        return f"{kind}[{','.join(map(str, self.shape))}]"


class Draw:
    """Random choices of what a case is run on."""

    FLOATS = ("float32", "float32", "float32", "float16", "bfloat16", "float64")
    NUMBERS = (*FLOATS, "int8", "uint8", "int32", "int64")

    def __init__(self, seed: list[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def one(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def between(self, least: int, most: int) -> int:
        """Small numbers are as well tried as large ones."""
        return int(np.exp(self.rng.uniform(np.log(least), np.log(most + 1))))

    def shape(self, rank: int = 3, most: int = 2_000_000, least_size: int = 2) -> tuple[int, ...]:
        elements, weights = self.between(1000, most), self.rng.dirichlet([1] * rank)
        return tuple(max(round(elements**weight), least_size) for weight in weights)

    def dim(self, rank: int = 3) -> int:
        return self.one(*range(rank))

    def broadcast(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(size if self.rng.random() < 0.6 else 1 for size in shape)


@dataclass
class Case:
    """`inputs` are Data, arrays, lists of those, or numbers.

    PyTorch runs `torch(torch_module, **inputs, **params)`, or else the function of the op's name.
    """

    family: str
    op: str
    inputs: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    torch: Callable[..., Any] | None = None
    tolerance: float = 1e-4
    table: str = ""  # an input of which only as much is read as is written
    multiply_adds: int = 0  # if these, not the bytes, set the floor

    @property
    def name(self) -> str:
        def show(value: Any) -> str:
            if isinstance(value, np.ndarray):
                return str(Data(value.shape, str(value.dtype)))
            if isinstance(value, list | tuple):
                return ",".join(map(show, value))
            return str(value)

        params = (f"{key}={show(value)}" for key, value in self.params.items())
        return " ".join([self.op, *map(show, self.inputs.values()), *params])

    def make_inputs(self) -> dict[str, Any]:
        rng = np.random.default_rng(0)

        def make(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(make, value))
            return value.make(rng) if isinstance(value, Data) else value

        return {name: make(value) for name, value in self.inputs.items()}
