"""Which of our ops each ATen overload is.

An overload needs no row here if one of our ops has its name and its arguments. Whatever is not one
of our ops is left to PyTorch's decompositions.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

import torch

# Each op's `args` (name to kind, with "?" if optional) and `outputs`. `make signatures` writes it.
SIGNATURES: dict[str, Any] = json.loads(
    resources.files(__package__).joinpath("signatures.json").read_text()
)


@dataclass(frozen=True)
class Rule:
    op: str
    renamed: Mapping[str, str | None] = field(default_factory=dict)  # None drops an argument
    fixed: Mapping[str, Any] = field(default_factory=dict)


def pooling_rules() -> dict[str, Rule]:
    rules, indices = {}, {"return_indices": True}
    for dims in ("1d", "2d", "3d"):
        rules[f"max_pool{dims}_with_indices"] = Rule(f"max_pool{dims}", fixed=indices)
        rules[f"adaptive_max_pool{dims}"] = Rule(f"adaptive_max_pool{dims}", fixed=indices)
        rules[f"_adaptive_avg_pool{dims}"] = Rule(f"adaptive_avg_pool{dims}")
        for name, mode in (("reflection", "reflect"), ("replication", "replicate")):
            rules[f"{name}_pad{dims}"] = Rule("pad", {"padding": "pad"}, {"mode": mode})
    return rules


def upsampling_rules() -> dict[str, Rule]:
    modes = {f"upsample_nearest{n}d": "nearest" for n in (1, 2, 3)}
    modes |= {f"_upsample_nearest_exact{n}d": "nearest-exact" for n in (1, 2, 3)}
    modes |= {"upsample_linear1d": "linear", "upsample_bilinear2d": "bilinear"}
    modes |= {"upsample_trilinear3d": "trilinear", "upsample_bicubic2d": "bicubic"}
    renamed = {"output_size": "size", "scale_factors": "scale_factor"}
    return {name: Rule("interpolate", renamed, {"mode": mode}) for name, mode in modes.items()}


FOR_TRAINING = {"scale_grad_by_freq": None, "sparse": None}

RULES: dict[str, Rule | None] = {
    "_embedding_bag": Rule("embedding_bag", {"indices": "input", **FOR_TRAINING}),
    "_embedding_bag_forward_only": Rule("embedding_bag", {"indices": "input", **FOR_TRAINING}),
    "_log_softmax": Rule("log_softmax", {"half_to_float": None}),
    "_native_batch_norm_legit_no_training": Rule("batch_norm", {"momentum": None}),
    "_native_batch_norm_legit.no_stats": Rule("batch_norm", {"momentum": None}),
    "_softmax": Rule("softmax", {"half_to_float": None}),
    "_to_copy": Rule("to"),
    "_unsafe_index": Rule("index"),
    "_unsafe_view": Rule("view"),
    "clamp_max": Rule("clamp"),
    "clamp_min": Rule("clamp"),
    "constant_pad_nd": Rule("pad"),
    "embedding": Rule("embedding", {"indices": "input", "padding_idx": None, **FOR_TRAINING}),
    "embedding_bag": None,  # it decomposes to the ones above
    "linalg_vector_norm": Rule("vector_norm"),
    "log_sigmoid": Rule("logsigmoid"),
    "native_group_norm": Rule(
        "group_norm", {"group": "num_groups", "N": None, "C": None, "HxW": None}
    ),
    "native_layer_norm": Rule("layer_norm"),
    "scatter.value": Rule("scatter", {"value": "src"}),
    "scatter.value_reduce": Rule("scatter", {"value": "src"}),
    "unsafe_split": Rule("split"),
    "unsafe_split_with_sizes": Rule("split_with_sizes"),
    **pooling_rules(),
    **upsampling_rules(),
}

# Where a tensor lies and how it was computed are no part of its value.
IGNORED = {"layout", "device", "pin_memory", "memory_format", "non_blocking", "implicit"}
IGNORED |= {"cudnn_enable", "cudnn_enabled"}

# The kinds of our arguments that each of ATen's types can be passed as.
KINDS = {
    "Tensor": {"tensor", "tensor or scalar"},
    "List[Tensor]": {"tensor list"},
    "number": {"tensor or scalar", "scalar", "float"},
    "int": {"int", "int list", "choice"},
    "List[int]": {"int list"},
    "float": {"float", "scalar"},
    "List[float]": {"float list"},
    "bool": {"bool"},
    "str": {"choice"},
    "ScalarType": {"dtype"},
}


def our_name(rule: Rule, argument: str) -> str | None:
    if argument in IGNORED:
        return None
    return rule.renamed.get(argument, "input" if argument == "self" else argument)


def fits(rule: Rule, overload: Any) -> bool:
    signature = SIGNATURES.get(rule.op)
    if not signature or overload._schema.is_mutable:
        return False
    kinds, given = signature["args"], set(rule.fixed)
    for argument in overload._schema.arguments:
        if name := our_name(rule, argument.name):
            type_name = str(argument.real_type).replace("SymInt", "int").replace("Optional[", "")
            type_name = type_name.rstrip("]") + "]" * type_name.startswith("List")
            if kinds.get(name, "").rstrip("?") not in KINDS.get(type_name, ()):
                return False
            given.add(name)
    mode = rule.fixed.get("mode")
    has_mode = not mode or mode in signature["choices"]["mode"]
    return has_mode and all(name in given or kind.endswith("?") for name, kind in kinds.items())


@functools.cache
def rule_for(overload: Any) -> Rule | None:
    if not isinstance(overload, torch._ops.OpOverload):
        return None
    namespace, _, name = str(overload).partition(".")
    packet = name.partition(".")[0]
    # ATen's own ops of these names make quantized tensors, which are another kind of thing.
    if namespace != ("quantized_decomposed" if "quantize" in packet else "aten"):
        return None
    rule = RULES.get(name, RULES.get(packet, Rule(packet)))
    return rule if rule and fits(rule, overload) else None


def var_mean(input: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    return input.var(dim, correction=correction, keepdim=keepdim), input.mean(dim, keepdim)


def cdist(x1: Any, x2: Any, p: float, compute_mode: int | None) -> Any:
    return torch.linalg.vector_norm(x1.unsqueeze(-2) - x2.unsqueeze(-3), p, -1)


def decompositions() -> Any:
    """PyTorch's table and a few that it leaves out, without the ops that we have whole."""
    aten, table = torch.ops.aten, torch.export.default_decompositions()
    table.update(torch._decomp.get_decompositions([aten.grid_sampler_2d]))
    table.update({aten.var_mean.correction: var_mean, aten._cdist_forward.default: cdist})
    for overload in list(table.keys()):
        if rule_for(overload):
            table.pop(overload)
    return table
