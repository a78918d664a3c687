"""From a traced graph of ATen ops to a model file's nodes."""

import collections
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import fx

from ..tensors import NAMES
from .aten import SIGNATURES, Rule, our_name, rule_for
from .errors import ExportError, UnsupportedError
from .model_file import Node, Value
from .sizes import SizeError, Sizes

# Nothing in a model writes to a tensor, so these are their own input.
IDENTITIES = {"alias", "clone", "contiguous", "detach", "lift_fresh", "lift_fresh_copy"}

# A constant is stored in place of the op that makes it, unless that adds more bytes than this.
FOLDING_SLACK = 4096


def dtype_name(dtype: torch.dtype) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in NAMES.values():
        raise UnsupportedError(f"the dtype {name}")
    return name


def is_tensor_valued(node: fx.Node) -> bool:
    """Otherwise it is an assertion, or arithmetic on sizes, which readers take from its `meta`."""
    value = node.meta.get("val")
    return any(isinstance(one, torch.Tensor) for one in as_list(value))


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def named_arguments(node: fx.Node) -> dict[str, Any]:
    """With ATen's defaults, which are not always ours."""
    schema = node.target._schema.arguments
    defaults = {one.name: one.default_value for one in schema if one.has_default_value()}
    return (
        defaults
        | dict(zip((one.name for one in schema), node.args, strict=False))
        | {**node.kwargs}
    )


class Lowering:
    def __init__(self, sizes: Sizes, values: Mapping[fx.Node, Value]) -> None:
        """`values` has the placeholders."""
        self.sizes = sizes
        self.values: dict[fx.Node, Any] = dict(values)  # a Value, or a list of them
        self.nodes: list[Node] = []
        self._missing: dict[str, list[str]] = collections.defaultdict(list)
        self._error: type[ExportError] = SizeError

    def run(self, nodes: Iterable[fx.Node]) -> None:
        for node in nodes:
            if node.op != "call_function" or not is_tensor_valued(node):
                continue
            try:
                self.values[node] = self._lower(node)
            except UnsupportedError as error:
                places = node.meta.get("nn_module_stack") or {"": ("module",)}
                self._missing[str(error)].append([*places.values()][-1][0])
                self._error = self._error if isinstance(error, SizeError) else ExportError
                self.values[node] = self._new_values(node)
        if self._missing:
            lines = [
                f"  {what} (in {places[0]}{f' and {len(places) - 1} more' * (len(places) > 1)})"
                for what, places in self._missing.items()
            ]
            raise self._error("\n".join(["opserve lacks what the module needs:", *lines]))

    def _new_values(self, node: fx.Node, data: Any = None) -> Any:
        traced = node.meta["val"]
        if isinstance(traced, torch.Tensor):
            return Value(node.name, traced.dim(), data)
        return [
            Value(f"{node.name}.{index}", getattr(one, "ndim", 0), data and data[index])
            for index, one in enumerate(traced)
        ]

    def _lower(self, node: fx.Node) -> Any:
        if node.target is operator.getitem:
            return self.values[node.args[0]][node.args[1]]
        if self._is_identity(node):
            return self.values[node.args[0]]
        rule = rule_for(node.target)
        data = self._evaluate(node)
        values = self._new_values(node, data)
        if data is not None and not (rule and self._is_cheaper_to_compute(node, data)):
            return values
        if not rule:
            raise UnsupportedError(str(node.target))
        self.nodes.append(self._node_for(node, rule, as_list(values)))
        return values

    def _is_identity(self, node: fx.Node) -> bool:
        name = str(node.target).split(".")[1] if str(node.target).startswith("aten.") else ""
        if name == "_to_copy":
            return bool(node.meta["val"].dtype == node.all_input_nodes[0].meta["val"].dtype)
        return name in IDENTITIES

    # ---- Constants ----

    def _evaluate(self, node: fx.Node) -> Any:
        """The node's result, if it depends on weights alone."""
        tags = getattr(node.target, "tags", None)
        sources = [self.values.get(source) for source in node.all_input_nodes]
        if tags is None or not all(isinstance(s, Value) and s.data is not None for s in sources):
            return None
        if torch.Tag.nondeterministic_seeded in tags:
            return None
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), lambda n: self.values[n].data)
        if getattr(rule_for(node.target), "op", None) in ("view", "as_strided"):
            args = (args[0].contiguous(), *args[1:])  # the copy that made it so has been dropped
        return node.target(*args, **kwargs)

    def _is_cheaper_to_compute(self, node: fx.Node, data: Any) -> bool:
        """A view of a weight is free, and might be of one that is stored anyway."""
        sources = (self.values[source].data for source in node.all_input_nodes)
        stored = 0 if getattr(node.target, "is_view", False) else sum(s.nbytes for s in sources)
        return bool(sum(one.nbytes for one in as_list(data)) > stored + FOLDING_SLACK)

    # ---- Arguments ----

    def _node_for(self, node: fx.Node, rule: Rule, values: list[Value]) -> Node:
        signature = SIGNATURES[rule.op]
        arguments = {our_name(rule, k): v for k, v in named_arguments(node).items()} | {
            **rule.fixed
        }
        adjust(node, rule.op, arguments)
        lowered = Node(rule.op, {}, {}, name_outputs(node, signature, values))
        for name, kind in signature["args"].items():
            value, kind = arguments.get(name), kind.rstrip("?")
            if value is None:
                continue
            if kind == "tensor list":
                given = [(index, one) for index, one in enumerate(value) if one is not None]
                lowered.inputs |= {f"{name}.{index}": self._plain(one) for index, one in given}
            elif kind.startswith("tensor"):
                lowered.inputs[name] = self._plain(value)
            elif kind == "choice" and isinstance(value, int):
                lowered.params[name] = signature["choices"][name][value]
            else:
                lowered.params[name] = self._plain(as_list(value) if "list" in kind else value)
        return lowered

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._plain(member) for member in value]
        if isinstance(value, fx.Node):
            return self.values[value] if value in self.values else self._plain(value.meta["val"])
        if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            expression = self.sizes.expression(value)
            if not isinstance(value, torch.SymInt):
                raise SizeError(f"arithmetic on sizes that is not on integers: {value}")
            return expression
        if isinstance(value, complex):
            raise UnsupportedError("complex numbers")
        return dtype_name(value) if isinstance(value, torch.dtype) else value


def adjust(node: fx.Node, op: str, arguments: dict[str | None, Any]) -> None:
    """The few arguments that ATen means otherwise than PyTorch's public functions do."""
    result = as_list(node.meta["val"])[0]
    dtype_name(result.dtype)
    if op in ("arange", "empty", "full", "scalar_tensor", "to"):
        arguments["dtype"] = result.dtype  # the default may have been changed
    if op == "embedding_bag" and arguments["padding_idx"] < 0:
        del arguments["padding_idx"]
    if op in ("all", "any") and arguments.get("dim") in ([], ()):
        raise UnsupportedError(f"{node.target} over no dims")
    if op == "as_strided":
        source = arguments["input"].meta["val"]
        if not source.is_contiguous() or source.storage_offset():
            raise UnsupportedError(f"{node.target} of a tensor that is not contiguous")


def name_outputs(node: fx.Node, signature: Any, values: list[Value]) -> dict[str, Value]:
    names = signature["outputs"]
    if signature.get("outputs_are_list"):
        return {f"{names[0]}.{index}": value for index, value in enumerate(values)}
    for user in node.users:
        if user.target is operator.getitem and user.users and user.args[1] >= len(names):
            raise UnsupportedError(f"output {user.args[1]!r} of {node.target}")
    return dict(zip(names, values, strict=False))
