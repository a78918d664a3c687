"""A model file's graph and weights, and writing them."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from .. import wire
from .sizes import Expression

VERSION = 1


@dataclass(eq=False)
class Value:
    """A tensor of the graph. It is a weight if it has `data` and no node makes it."""

    name: str
    rank: int
    data: torch.Tensor | None = None


@dataclass(eq=False)
class Node:
    op: str
    inputs: dict[str, Any]  # a Value, a number or an expression
    params: dict[str, Any]
    outputs: dict[str, Value]

    def reads(self) -> Iterator[Value]:
        return (value for value in self.inputs.values() if isinstance(value, Value))


@dataclass
class ModelFile:
    inputs: dict[Value, dict[str, Any]]  # each one's dtype and shape
    dims: dict[str, dict[str, int]]
    requires: dict[str, Expression]
    nodes: list[Node]
    outputs: dict[str, Value] = field(default_factory=dict)

    def weights(self) -> list[Value]:
        made = {*self.inputs, *(value for node in self.nodes for value in node.outputs.values())}
        read = dict.fromkeys(value for node in self.nodes for value in node.reads())
        return [value for value in read if value not in made]

    def weight_bytes(self) -> int:
        return sum(value.data.nbytes for value in self.weights() if value.data is not None)

    def names(self) -> dict[Value, str]:
        """Inputs and outputs keep their names, and the rest give way."""
        names = {value: value.name for value in self.inputs}
        taken = {*names.values(), "NaN", "Infinity", "__metadata__"}
        wanted = {value: name for name, value in self.outputs.items()}
        for value in (*self.weights(), *(v for node in self.nodes for v in node.outputs.values())):
            wanted.setdefault(value, value.name)
        for value, name in wanted.items():
            while name in taken:
                name += "_"
            taken.add(name)
            names[value] = name
        return names

    def write(self, path: Path) -> None:
        names = self.names()

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: plain(member) for key, member in value.items()}
            if isinstance(value, list):
                return [plain(member) for member in value]
            if isinstance(value, float) and not math.isfinite(value):
                return wire.to_json(value)  # in quotes, as strict JSON needs
            return names[value] if isinstance(value, Value) else value

        graph = {
            "version": VERSION,
            "inputs": {names[value]: form for value, form in self.inputs.items()},
            "dims": self.dims,
            **({"requires": self.requires} if self.requires else {}),
            "nodes": [{k: plain(v) for k, v in vars(node).items() if v} for node in self.nodes],
            "outputs": [names[value] for value in self.outputs.values()],
        }
        weights = {names[value]: value.data for value in self.weights()}
        with path.open("wb") as file:
            file.writelines(wire.encode(weights, graph, "opserve.graph"))
            file.flush()
            os.fsync(file.fileno())
