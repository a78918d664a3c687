"""Which sizes of the inputs are free, and what they are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .errors import ExportError
from .flattening import Call

UNBOUNDED = 2**31 - 1

Axis = tuple[str, int]  # an input's name, and one of its dims


@dataclass(frozen=True)
class Wish:
    """That an axis be free. Axes with the same `name` are equal."""

    name: str | None = None
    min: int = 1
    max: int = UNBOUNDED
    required: bool = False


def usual_name(tensor: torch.Tensor, dim: int) -> str | None:
    if dim == 0:
        return "batch"
    if not tensor.is_floating_point():
        return "sequence" if dim == 1 else None
    return {(3, 1): "sequence", (4, 2): "height", (4, 3): "width"}.get((tensor.dim(), dim))


def default_wishes(inputs: Mapping[str, torch.Tensor]) -> list[dict[Axis, Wish]]:
    """Sets of axes to try to free: all, then batch and sequence, then the batch alone."""
    first = next((tensor for tensor in inputs.values() if tensor.dim()), torch.empty(0))
    wishes = {}
    for name, tensor in inputs.items():
        is_ids = not tensor.is_floating_point() and tensor.dim() == 2
        for dim, size in enumerate(tensor.shape):
            # Elsewhere a size of 1 is there to be broadcast.
            if size > 1 or (size == 1 and (len(first) == 1 if dim == 0 else is_ids)):
                # A tracer does not always see that a mask has the shape of its ids.
                is_tied = is_ids and tensor.shape == first.shape and not first.is_floating_point()
                wishes[name, dim] = Wish(usual_name(tensor, dim) if is_tied else None)

    def named(*names: str) -> dict[Axis, Wish]:
        return {
            (n, d): wish for (n, d), wish in wishes.items() if usual_name(inputs[n], d) in names
        }

    attempts = [wishes, named("batch", "sequence"), named("batch")]
    return [one for index, one in enumerate(attempts) if one not in attempts[:index]]


def read_wish(dim: Any) -> Wish | None:
    """From a `torch.export.Dim`, one of its hints, or a name."""
    if isinstance(dim, str):
        return Wish(dim, required=True)
    hint = getattr(getattr(dim, "type", dim), "name", None)
    if dim is None or isinstance(dim, int) or hint == "STATIC":
        return None
    name = getattr(dim, "__name__", None)
    low, high = getattr(dim, "min", None), getattr(dim, "max", None)
    return Wish(
        name if name and name.isidentifier() else None,  # one derived, as 2*n is, has none
        1 if low is None else max(int(low), 1),
        UNBOUNDED if high is None else int(min(high, UNBOUNDED)),
        required=hint != "AUTO",
    )


def given_wishes(call: Call, dynamic_shapes: Any) -> dict[Axis, Wish]:
    if not isinstance(dynamic_shapes, Mapping):
        dynamic_shapes = dict(zip(call.arguments, dynamic_shapes, strict=False))
    if unknown := [str(name) for name in dynamic_shapes if name not in call.arguments]:
        raise ExportError(
            f"dynamic_shapes names {', '.join(unknown)}, "
            f"but the example's arguments are {', '.join(call.arguments)}"
        )
    wishes = {}
    for name, path in call.paths.items():
        spec, rank = dynamic_shapes, call.inputs[name].dim()
        for key in path:
            spec = spec and (spec.get(key) if isinstance(spec, Mapping) else spec[key])
        for dim, given in spec.items() if isinstance(spec, Mapping) else enumerate(spec or ()):
            if not -rank <= dim < rank:
                raise ExportError(f"dynamic_shapes names dim {dim} of {name}, which has {rank}")
            if wish := read_wish(given):
                wishes[name, dim % rank] = wish
    return wishes


def resized(tensor: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """With elements repeated or left out, so that they stay valid as ids or offsets."""
    for dim, size in enumerate(shape):
        if size != tensor.shape[dim]:
            tensor = tensor.index_select(dim, torch.arange(size) * tensor.shape[dim] // size)
    return tensor.clone(memory_format=torch.contiguous_format)


def tracing_inputs(
    inputs: Mapping[str, torch.Tensor], wishes: Mapping[Axis, Wish]
) -> tuple[torch.Tensor, ...]:
    """The example, with 2 for a free size of 1, which the tracer would take as fixed."""
    return tuple(
        resized(one, [2 if n == 1 and (name, d) in wishes else n for d, n in enumerate(one.shape)])
        for name, one in inputs.items()
    )
