"""Requests and replies as safetensors, with no copy of a large contiguous tensor."""

import functools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .tensors import STORAGE, Stored, is_tensor, store, to_plain
from .transport import Bytes, Piece

CONTENT_TYPE = "application/x-safetensors"
COPY_BELOW = 4096  # bytes that are quicker to copy than to point to
REMEMBER_BELOW = 4096  # calls mostly repeat their shapes, so headers this short are kept

Form = tuple[str, str, tuple[int, ...]]  # name, dtype and shape

to_json = json.JSONEncoder(separators=(",", ":"), default=to_plain, check_circular=False).encode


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


def encode(
    tensors: Mapping[str, Any], request: Mapping[str, Any], key: str = "request"
) -> list[Piece]:
    """A file in pieces, with `request` as JSON text under `key` in its metadata."""
    forms, data = [], []
    for name, value in tensors.items():
        code, array = store(name, value)
        forms.append((name, code, array.shape))
        data.append(array.tobytes() if array.nbytes < COPY_BELOW else array.ravel().data.cast("B"))
    text = to_json(request)
    write = write_header if len(text) < REMEMBER_BELOW else write_header.__wrapped__
    header, order = write(tuple(forms), key, text)
    return [header, *map(data.__getitem__, order)]


@functools.lru_cache(256)
def write_header(forms: tuple[Form, ...], key: str, request: str) -> tuple[bytes, list[int]]:
    """The header, and the order of the data: widest first, so that all of it is aligned."""
    order = sorted(range(len(forms)), key=lambda at: -STORAGE[forms[at][1]].itemsize)
    header: dict[str, Any] = {"__metadata__": {key: request}}
    offset = 0
    for name, code, shape in map(forms.__getitem__, order):
        if name == "__metadata__":
            raise ValueError("safetensors cannot hold a tensor named __metadata__; rename it")
        end = offset + math.prod(shape) * STORAGE[code].itemsize
        header[name] = {"dtype": code, "shape": shape, "data_offsets": (offset, end)}
        offset = end
    text = to_json(header).encode()
    text += b" " * (-(8 + len(text)) % 64)
    return len(text).to_bytes(8, "little") + text, order


def decode(body: Bytes, convert: Callable[[Stored], Any]) -> tuple[dict[str, Any], str]:
    """The outputs, in order and as views of `body`, and the rest of the reply as JSON text."""
    view = body.data
    start = 8 + int.from_bytes(view[:8], "little")
    read = read_header if start < REMEMBER_BELOW else read_header.__wrapped__
    entries, report = read(view[8:start].tobytes())
    outputs = {}
    for name, code, shape, offset in entries:
        outputs[name] = convert((code, np.ndarray(shape, STORAGE[code], body, start + offset)))
    return outputs, report


@functools.lru_cache(256)
def read_header(text: bytes) -> tuple[list[tuple[str, str, list[int], int]], str]:
    header = json.loads(text)
    report = header.pop("__metadata__")["response"]
    entries = [(name, e["dtype"], e["shape"], e["data_offsets"][0]) for name, e in header.items()]
    return entries, report
