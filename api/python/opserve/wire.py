"""Requests and replies as safetensors, with no copy of contiguous tensor data."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .tensors import STORAGE, Stored, is_tensor, store, to_plain
from .transport import Bytes, Piece

CONTENT_TYPE = "application/x-safetensors"

to_json = json.JSONEncoder(separators=(",", ":"), default=to_plain).encode


def sort_inputs(inputs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parts tensors from numbers and lists, which go as JSON for the server to give a dtype."""
    tensors, plain = {}, {}
    for name, value in inputs.items():
        if is_tensor(value):
            tensors[name] = value
        elif isinstance(value, list | tuple) and any(map(is_list_member, value)):
            more_tensors, more_plain = sort_inputs(numbered(name, value))
            tensors.update(more_tensors)
            plain.update(more_plain)
        elif holds_tensors(value):
            tensors[name] = np.asarray(value)
        elif value is not None:
            plain[name] = value
    return tensors, plain


def numbered(name: str, members: Any) -> dict[str, Any]:
    return {f"{name}.{index}": member for index, member in enumerate(members)}


def is_list_member(value: object) -> bool:
    return is_tensor(value) and not isinstance(value, np.generic)


def holds_tensors(value: object) -> bool:
    """Whether nested lists have elements with a dtype of their own, which JSON would lose."""
    if isinstance(value, list | tuple):
        return any(map(holds_tensors, value))
    return is_tensor(value)


def encode(tensors: Mapping[str, Any], request: Mapping[str, Any]) -> list[Piece]:
    header: dict[str, Any] = {"__metadata__": {"request": to_json(request)}}
    pieces: list[Piece] = [b""]
    offset = 0
    stored = [(name, store(name, value)) for name, value in tensors.items()]
    # The widest go first, so that all are aligned and the server uses them where they lie.
    stored.sort(key=lambda entry: -entry[1].array.itemsize)
    for name, (code, array) in stored:
        end = offset + array.nbytes
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": (offset, end)}
        if end > offset:
            pieces.append(array.ravel().data.cast("B"))
        offset = end
    text = to_json(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    pieces[0] = len(text).to_bytes(8, "little") + text
    return pieces


def decode(body: Bytes) -> tuple[dict[str, Stored], dict[str, Any]]:
    """The outputs, in order and as views of `body`, and the rest of the reply."""
    view = body.data
    start = 8 + int.from_bytes(view[:8], "little")
    header = json.loads(str(view[8:start], "utf-8"))
    report = json.loads(header.pop("__metadata__")["response"])
    outputs = {}
    for name, entry in header.items():
        code, offset = entry["dtype"], start + entry["data_offsets"][0]
        outputs[name] = Stored(code, np.ndarray(entry["shape"], STORAGE[code], body, offset))
    return outputs, report
