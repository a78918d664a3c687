"""Rewrites of a model that hold for every shape."""

import collections

import torch

from .model_file import ModelFile, Node, Value


def prune(model: ModelFile) -> None:
    """Drops the nodes and outputs that no result depends on."""
    needed, kept = set(model.outputs.values()), []
    for node in reversed(model.nodes):
        node.outputs = {name: value for name, value in node.outputs.items() if value in needed}
        if node.outputs:
            if "indices" not in node.outputs:
                node.params.pop("return_indices", None)
            needed.update(node.reads())
            kept.append(node)
    model.nodes = kept[::-1]


def give_outputs_nodes(model: ModelFile) -> None:
    """An output that is an input, a weight or another output becomes a copy of it."""
    unused = {value for node in model.nodes for value in node.outputs.values()}
    for name, value in model.outputs.items():
        if value not in unused:
            model.outputs[name] = Value(name, value.rank)
            model.nodes.append(Node("clone", {"input": value}, {}, {"output": model.outputs[name]}))
        unused.discard(value)


def fold_batch_norms(model: ModelFile) -> None:
    """Moves each into the weights of the convolution before it."""
    readers = collections.Counter(value for node in model.nodes for value in node.reads())
    readers.update(model.outputs.values())
    makers = {value: node for node in model.nodes for value in node.outputs.values()}
    for norm in [node for node in model.nodes if node.op == "batch_norm"]:
        layer = makers.get(norm.inputs["input"])
        if layer and readers[norm.inputs["input"]] == 1 and can_fold(layer, norm):
            fold(layer, norm)
            model.nodes.remove(norm)


def parameters(node: Node) -> dict[str, torch.Tensor]:
    """Its inputs other than the first, as far as they are constant and wide enough to rescale."""
    known = {name: value.data for name, value in node.inputs.items() if name != "input"}
    wide = (torch.float32, torch.float64)
    return {
        k: data.double() for k, data in known.items() if data is not None and data.dtype in wide
    }


def can_fold(layer: Node, norm: Node) -> bool:
    return (
        layer.op.startswith("conv")
        and not layer.params.get("transposed")
        and not norm.params.get("training")
        and layer.outputs["output"].rank == layer.inputs["weight"].rank  # it has a batch dim
        and all(len(parameters(node)) == len(node.inputs) - 1 for node in (layer, norm))
    )


def fold(layer: Node, norm: Node) -> None:
    own, given, weight = parameters(layer), parameters(norm), layer.inputs["weight"]
    scale = given.get("weight", 1) / torch.sqrt(given["running_var"] + norm.params["eps"])
    folded = {
        "weight": own["weight"] * scale.reshape(-1, *[1] * (own["weight"].dim() - 1)),
        "bias": (own.get("bias", 0) - given["running_mean"]) * scale + given.get("bias", 0),
    }
    for name, data in folded.items():
        label = weight.name.removesuffix("weight") + f"folded_{name}"
        layer.inputs[name] = Value(label, data.dim(), data.to(weight.data.dtype))
    layer.outputs = norm.outputs
