"""Tracing a module with torch.export, with as many of its sizes free as it allows."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import fx
from torch.export.graph_signature import InputKind, OutputKind

from . import passes
from .aten import decompositions
from .dims import Axis, Wish, default_wishes, given_wishes, tracing_inputs
from .errors import ExportError, ExportWarning
from .flattening import FlatModule
from .guards import noting_branches
from .lowering import Lowering, dtype_name
from .model_file import ModelFile, Value
from .sizes import SizeError, Sizes

LONGEST_FORMULA = 24  # operations


class TracingError(ExportError):
    """torch.export failed, perhaps only because of the sizes that were free."""


def convert(module: FlatModule, dynamic_shapes: Any) -> ModelFile:
    if dynamic_shapes is not None:
        return convert_with(module, given_wishes(module.call, dynamic_shapes))
    *attempts, last = default_wishes(module.call.inputs)
    for wishes in attempts:
        try:
            with simple_sizes(module):
                return convert_with(module, wishes)
        except (TracingError, SizeError):
            continue
    try:
        return convert_with(module, last)
    except (TracingError, SizeError) as error:
        model = convert_with(module, {})
        text = f"every size is fixed at the example's, since with a free batch: {error}"
        warnings.warn(text, ExportWarning, stacklevel=3)
        return model


@contextlib.contextmanager
def simple_sizes(module: torch.nn.Module) -> Iterator[None]:
    """Stops a trace whose sizes grow into formulas that would take the tracer minutes."""

    def check(part: torch.nn.Module, args: Any, result: Any) -> None:
        for size in result.shape if isinstance(result, torch.Tensor) else ():
            if isinstance(size, torch.SymInt) and size.node.expr.count_ops() > LONGEST_FORMULA:
                raise SizeError(f"a size of {size}")

    with contextlib.ExitStack() as hooks:
        for part in module.modules():
            hooks.enter_context(part.register_forward_hook(check))
        yield


def length(sized: Any) -> Any:
    return sized.shape[0] if isinstance(sized, torch.Tensor) and sized.dim() else len(sized)


@contextlib.contextmanager
def symbolic_len(module: torch.nn.Module) -> Iterator[None]:
    """Python's own `len` must give an int, so `len(x)` in a forward would fix the batch size."""
    scopes = [getattr(inspect.unwrap(part.forward), "__globals__", {}) for part in module.modules()]
    changed = [scope for scope in scopes if "len" not in scope]
    for scope in changed:
        scope["len"] = length
    try:
        yield
    finally:
        for scope in changed:
            scope.pop("len", None)


def trace(module: FlatModule, wishes: Mapping[Axis, Wish]) -> torch.export.ExportedProgram:
    inputs = module.call.inputs
    free = tuple({d: torch.export.Dim.AUTO for n, d in wishes if n == name} for name in inputs)
    try:
        with warnings.catch_warnings(), symbolic_len(module):
            warnings.simplefilter("ignore", FutureWarning)  # PyTorch's, about its own insides
            program = torch.export.export(
                module, tracing_inputs(inputs, wishes), dynamic_shapes=(free,), strict=False
            )
            return program.run_decompositions(decompositions())
    except ExportError:
        raise
    except Exception as error:
        raise TracingError(f"torch.export cannot trace the module: {error}") from error


def placeholders(
    program: torch.export.ExportedProgram, input_names: list[str]
) -> tuple[dict[str, fx.Node], dict[fx.Node, Value]]:
    """The inputs by name, and the value of every placeholder."""
    nodes = {node.name: node for node in program.graph.nodes}
    stored = {**program.state_dict, **program.constants}
    inputs: dict[str, fx.Node] = {}
    values = {}
    weights: dict[object, Value] = {}  # tied ones are stored once
    for spec in program.graph_signature.input_specs:
        node = nodes[spec.arg.name]
        if spec.kind is InputKind.USER_INPUT:
            name = input_names[len(inputs)]
            inputs[name], values[node] = node, Value(name, node.meta["val"].dim())
        elif isinstance(data := stored.get(str(spec.target)), torch.Tensor):
            value = Value(str(spec.target).removeprefix("module."), data.dim(), data.detach())
            key = (data.data_ptr(), data.dtype, data.shape, data.stride())
            values[node] = weights.setdefault(key, value)
    return inputs, values


def results(program: torch.export.ExportedProgram) -> dict[str, fx.Node]:
    nodes = {node.name: node for node in program.graph.nodes}
    specs = program.graph_signature.output_specs
    if kept := [str(spec.target) for spec in specs if spec.kind is OutputKind.BUFFER_MUTATION]:
        raise ExportError(f"the module changes {', '.join(kept)}, but a model keeps no state")
    returned = [nodes[spec.arg.name] for spec in specs if spec.kind is OutputKind.USER_OUTPUT]
    return dict(zip(program.call_spec.out_spec.context, returned, strict=True))


def convert_with(module: FlatModule, wishes: Mapping[Axis, Wish]) -> ModelFile:
    with noting_branches() as branches:
        program = trace(module, wishes)
    inputs, values = placeholders(program, list(module.call.inputs))
    sizes = Sizes({name: node.meta["val"] for name, node in inputs.items()}, wishes)
    lowering = Lowering(sizes, values)
    lowering.run(program.graph.nodes)
    forms = {
        values[node]: {"dtype": dtype_name(node.meta["val"].dtype), "shape": sizes.shapes[name]}
        for name, node in inputs.items()
    }
    outputs = {name: lowering.values[node] for name, node in results(program).items()}
    model = ModelFile(forms, sizes.dims, sizes.conditions(branches), lowering.nodes, outputs)
    passes.give_outputs_nodes(model)
    passes.prune(model)
    passes.fold_batch_norms(model)
    return model
