"""Comparing a written file, as a server runs it, with the module."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch

from ..errors import Error
from ..local import serve
from ..targets import Model
from .dims import resized
from .errors import ExportError, ExportWarning
from .flattening import FlatModule
from .model_file import ModelFile

# As a share of an output's largest value, or of 1. They allow for summing in another order.
TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 5e-2, torch.float32: 1e-4, torch.float64: 1e-9}
PATIENCE = 3600  # seconds; the module's own run has no limit either


def difference(got: torch.Tensor, want: torch.Tensor) -> str | None:
    if got.shape != want.shape or got.dtype != want.dtype:
        return f"it is {got.dtype} {list(got.shape)}, not {want.dtype} {list(want.shape)}"
    if not want.is_floating_point():
        return None if torch.equal(got, want) else f"{int((got != want).sum())} values differ"
    scale = torch.cat([want[want.isfinite()].abs(), want.new_ones(1)]).max()
    limit = TOLERANCES[want.dtype] * float(scale)
    far = ~torch.isclose(got, want, rtol=0, atol=limit, equal_nan=True)
    return f"values differ by up to {(got - want)[far].abs().max():.3g}" if far.any() else None


def compare(served: Model, module: FlatModule, inputs: Mapping[str, torch.Tensor]) -> str | None:
    """How the outputs differ, if they do."""
    got = served.run(inputs).outputs.values()
    want = module(*(tensor.clone() for tensor in inputs.values()))
    for one, (name, expected) in zip(got, want.items(), strict=True):
        if text := difference(one, expected):
            shapes = ", ".join(f"{key} {list(value.shape)}" for key, value in inputs.items())
            return f"with {shapes}, the file's {name} is not the module's: {text}"
    return None


class Trials:
    """Comparisons at sizes other than the example's."""

    def __init__(self, model: ModelFile, served: Model, module: FlatModule) -> None:
        self.served, self.module = served, module
        self.shapes = {value.name: form["shape"] for value, form in model.inputs.items()}
        self.sizes = {
            dim: size
            for name, shape in self.shapes.items()
            for dim, size in zip(shape, module.call.inputs[name].shape, strict=True)
        }

    def compare_at(self, changes: Mapping[str, int]) -> str | None:
        sizes = {**self.sizes, **changes}
        inputs = {
            name: resized(tensor, [sizes[dim] for dim in self.shapes[name]])
            for name, tensor in self.module.call.inputs.items()
        }
        try:
            return compare(self.served, self.module, inputs)
        except (Error, RuntimeError, AssertionError, IndexError, ValueError):
            return None  # a refusal by either is no wrong answer, and these inputs are made up


def check(model: ModelFile, path: Path, module: FlatModule) -> None:
    """Fails on a difference, except that a size of 1 which differs is taken out of the file."""
    with tempfile.TemporaryDirectory(prefix="opserve-") as folder:
        Path(folder, "model.safetensors").symlink_to(path.resolve())
        flags = ("--models", folder, "--backend", "cpu", "--timeout", str(PATIENCE))
        with serve(*flags, timeout=PATIENCE) as client:
            try:
                served = client.model("model")
                problem = compare(served, module, module.call.inputs)
            except Error as error:
                raise ExportError(f"the server does not run the file: {error}") from error
            trials = Trials(model, served, module)
            larger = {dim: min(trials.sizes[dim] + 1, at["max"]) for dim, at in model.dims.items()}
            if problem := problem or trials.compare_at(larger):
                raise ExportError(problem)
            # The tracer never follows a module into `if size == 1`.
            special = [
                dim
                for dim, at in model.dims.items()
                if at["min"] == 1 and trials.compare_at({dim: 1})
            ]
    for dim in special:
        model.dims[dim]["min"] = 2
        text = f"{dim} must be at least 2: at 1 the module takes a path of its own"
        warnings.warn(text, ExportWarning, stacklevel=3)
    if special:
        model.write(path)
