"""From a PyTorch module to a model file."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ..local import find_server
from .checking import check
from .errors import ExportError, ExportWarning
from .flattening import FlatModule
from .model_file import ModelFile
from .tracing import convert

__all__ = ["ExportError", "ExportWarning", "export"]


def export(
    module: torch.nn.Module,
    example_args: Sequence[Any] | torch.Tensor,
    path: str | os.PathLike[str],
    example_kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    *,
    progress: Callable[[str], object] = lambda step: None,
) -> Path:
    """Writes `module`, as it runs in eval mode, to `path`, which ends in `.safetensors`.

    The example's tensors become the model's inputs, and its other arguments are fixed. Every size
    that the module does not fix is free, unless `dynamic_shapes` lists the free ones as it does for
    `torch.export`. If a server program is at hand, the file is checked against the module first.
    """
    target = Path(path)
    if target.suffix != ".safetensors" or target.name.startswith("."):
        raise ExportError(f"{target} would not be served; name it NAME.safetensors")
    args = (example_args,) if isinstance(example_args, torch.Tensor) else tuple(example_args)
    with evaluating(module), torch.no_grad(), replacing(target) as draft:
        flat = FlatModule(module, args, example_kwargs or {})
        progress("tracing")
        model: ModelFile = convert(flat, dynamic_shapes)
        progress(f"writing {len(model.nodes)} nodes and {model.weight_bytes() / 1e6:.1f} MB")
        model.write(draft)
        if find_server():
            progress("checking against PyTorch")
            check(model, draft, flat)
        else:
            progress("not checked against PyTorch: no opserve on PATH, and OPSERVE_BIN is not set")
    return target


@contextlib.contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    for part, _ in modes:
        part.training = False  # what torch.export returns refuses eval()
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A hidden file, which takes the target's place once it is whole."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
