"""A module as a function from named tensors to named tensors."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from .errors import ExportError


def members(value: Any) -> list[tuple[Any, Any]] | None:
    """A container's keys and values, or None if it is not one."""
    if isinstance(value, Mapping):
        return list(value.items())
    if dataclasses.is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, list | tuple):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    return None


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    parts = members(value)
    if parts is None:
        yield path, value
    for key, member in parts or ():
        yield from leaves(member, (*path, key))


def refill(value: Any, tensors: Iterator[torch.Tensor]) -> Any:
    """A copy of `value` with the next of `tensors` in place of each of its own."""
    if isinstance(value, torch.Tensor):
        return next(tensors)
    if not any(isinstance(leaf, torch.Tensor) for _, leaf in leaves(value)):
        return value
    filled = {key: refill(member, tensors) for key, member in members(value) or ()}
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        return type(value)(**filled)
    return filled if isinstance(value, Mapping) else type(value)(filled.values())


def dotted(path: Sequence[Any]) -> str:
    return ".".join(map(str, path))


def name_outputs(result: Any) -> dict[str, torch.Tensor]:
    outputs = {}
    for path, leaf in leaves(result):
        name = dotted(path if path and isinstance(path[0], str) else ("output", *path))
        if isinstance(leaf, torch.Tensor):
            outputs[name] = leaf
        elif leaf is not None:
            hint = "; pass use_cache=False" if "Cache" in type(leaf).__name__ else ""
            raise ExportError(f"{name} is of type {type(leaf).__name__}, not a tensor{hint}")
    if not outputs:
        raise ExportError("the module returns no tensor")
    return outputs


class FlatModule(torch.nn.Module):  # type: ignore[misc]
    """Takes the example's tensors in the order of `forward`, and gives outputs by name."""

    def __init__(
        self, module: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.module = module
        self.call = Call(module, args, kwargs)

    def forward(self, *tensors: torch.Tensor) -> dict[str, torch.Tensor]:
        arguments = refill(self.call.arguments, iter(tensors))
        args = [arguments.pop(name) for name in self.call.positional]
        return name_outputs(self.module(*args, **arguments))


class Call:
    """The example's arguments by name. As a plain object, it hides them from the tracer."""

    def __init__(
        self, module: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        signature = inspect.signature(module.forward)
        try:
            bound = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise ExportError(f"the example does not fit forward{signature}: {error}") from None
        self.arguments: dict[str, Any] = {}
        for name, value in bound.items():
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                self.arguments |= {f"{name}.{index}": one for index, one in enumerate(value)}
            else:
                self.arguments |= value if kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        self.positional = list(self.arguments)[: len(args)]
        found = [entry for entry in leaves(self.arguments) if isinstance(entry[1], torch.Tensor)]
        self.paths = {dotted(path): path for path, _ in found}
        self.inputs = {dotted(path): tensor.detach() for path, tensor in found}
        if not self.inputs:
            raise ExportError("the example has no tensor; a model's inputs are torch tensors")
