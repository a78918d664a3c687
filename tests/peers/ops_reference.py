"""Writes docs/ops.md from GET /ops, PyTorch's list of Core ATen and the OpInfo adapters."""

import json
import textwrap
import urllib.request
from collections import defaultdict
from pathlib import Path
from typing import Any

import opserve
import torch
import torchgen

from tests.peers.opinfo.adapters import checks_for

PAGE = Path(__file__).parents[2] / "docs/ops.md"
INTRODUCTION = Path(__file__).with_name("ops_reference.md")

Op = dict[str, Any]

# Core ATen names that are served under a public name. Leading underscores are dropped anyway.
SERVED_AS = {
    "_local_scalar_dense": "item",
    "_native_batch_norm_legit": "batch_norm",
    "_native_batch_norm_legit_no_training": "batch_norm",
    "_to_copy": "to",
    "constant_pad_nd": "pad",
    "max_pool2d_with_indices": "max_pool2d",
    "max_pool3d_with_indices": "max_pool3d",
    "native_group_norm": "group_norm",
    "native_layer_norm": "layer_norm",
    "upsample_bilinear2d": "interpolate",
    "upsample_nearest2d": "interpolate",
    **{f"{mode}_pad{n}d": "pad" for mode in ("reflection", "replication") for n in (1, 2, 3)},
}

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPE_GROUPS = {
    "any": ["bool", *INTEGERS, *FLOATS],
    "numbers": [*INTEGERS, *FLOATS],
    "integers": INTEGERS,
    "floats": FLOATS,
}


def core_aten() -> list[str]:
    """From PyTorch's declarations, since `torch.ops.aten` only lists what has been used."""
    declarations = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = declarations.read_text().split("\n- func: ")[1:]
    names = {entry.partition("(")[0].partition(".")[0] for entry in entries if "core" in entry}

    def is_core(name: str) -> bool:
        packet = getattr(torch.ops.aten, name)
        return any(torch.Tag.core in getattr(packet, each).tags for each in packet.overloads())

    return sorted(filter(is_core, names))


def coverage(ops: list[Op]) -> dict[str, str | None]:
    """The op that serves each Core ATen name, if one does."""
    served = {op["name"] for op in ops}
    public = {name: SERVED_AS.get(name, name.lstrip("_")) for name in core_aten()}
    return {name: op if op in served else None for name, op in public.items()}


def fetch_ops() -> list[Op]:
    with opserve.serve() as client, urllib.request.urlopen(f"{client.url}/ops") as reply:
        return list(json.load(reply)["ops"])


def code(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def dtypes_text(dtypes: list[str]) -> str:
    left, groups = list(dtypes), []
    for group, members in DTYPE_GROUPS.items():
        if set(members) <= set(left):
            groups.append(group)
            left = [dtype for dtype in left if dtype not in members]
    return ", ".join(left + groups)


def arg_text(arg: Op) -> str:
    name = arg["name"] + {"tensor or scalar": "*", "tensor list": "[]"}.get(arg["kind"], "")
    if "default" in arg:
        name += "=" + json.dumps(arg["default"]).strip('"')
    elif arg["optional"]:
        name += "?"
    if arg["in"] == "inputs":
        return f"`{name}`: {dtypes_text(arg['dtypes'])}"
    return f"`{name}`: {' or '.join(arg.get('choices', [arg['kind']]))}"


def op_row(op: Op) -> list[str]:
    inputs, params = (
        "<br>".join(arg_text(arg) for arg in op["args"] if arg["in"] == place)
        for place in ("inputs", "params")
    )
    summary = op["summary"].replace("*", "\\*")
    if op["outputs_are_list"]:
        summary += f" Gives `{op['outputs'][0]}.0`, `{op['outputs'][0]}.1` and so on."
    elif op["outputs"] != ["output"]:
        summary += f" Gives {code(op['outputs'])}."
    return [f"`{op['name']}`", inputs, params, summary]


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines
    )


def differences_table(ops: list[Op]) -> str:
    by_reason: dict[str, dict[str, None]] = defaultdict(dict)
    for op in ops:
        for check in checks_for(op["name"]):
            for difference in check.differences:
                by_reason[difference.reason][op["name"]] = None
    return table(["Ops", "Difference"], [[code(names), why] for why, names in by_reason.items()])


def render(ops: list[Op]) -> str:
    served_as = coverage(ops)
    renamed = defaultdict(list)
    for name, op in served_as.items():
        if op and op != name:
            renamed[op].append(name)
    missing = [name for name, op in served_as.items() if not op]
    return INTRODUCTION.read_text().format(
        op_count=len(ops),
        core_count=len(served_as),
        covered_count=len(served_as) - len(missing),
        ops=table(["Op", "Inputs", "Params", "Result"], [op_row(op) for op in ops]),
        differences=differences_table(ops),
        renamed=table(["Op", "Serves"], [[f"`{op}`", code(renamed[op])] for op in sorted(renamed)]),
        missing=textwrap.fill(code(missing), 100),
    )


if __name__ == "__main__":
    PAGE.write_text(render(fetch_ops()))
