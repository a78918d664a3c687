"""The server's ops as Python functions."""

import collections
import difflib
import functools
import json
from collections.abc import Callable
from typing import Any

from .signatures import bind, signature_of
from .targets import Json, Target, read_json
from .transport import Transport
from .wire import numbered


class Ops:
    """Each of the server's ops as an attribute, with PyTorch's signature. `dir` lists them."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    @functools.cached_property
    def _table(self) -> dict[str, Json]:
        return {op["name"]: op for op in read_json(self._transport.get("/ops"))["ops"]}

    def __dir__(self) -> list[str]:
        return list(self._table)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._table:
            close = difflib.get_close_matches(name, self._table, 1)
            hint = f'; did you mean "{close[0]}"?' if close else ""
            raise AttributeError(f'no op "{name}"{hint}')
        function = function_for(self._transport, self._table[name])
        setattr(self, name, function)
        return function


def function_for(transport: Transport, op: Json) -> Callable[..., Any]:
    specs = {arg["name"]: arg for arg in op["args"]}
    names, required = list(specs), [name for name, arg in specs.items() if not arg["optional"]]
    path = f"/ops/{op['name']}"

    def function(*args: Any, **kwargs: Any) -> Any:
        inputs, params = {}, {}
        for name, value in bind(op["name"], names, required, args, kwargs).items():
            if specs[name]["in"] == "params":
                params[name] = value
            elif specs[name]["kind"] == "tensor list" and value is not None:
                if not isinstance(value, list | tuple):
                    raise TypeError(f"{op['name']}() takes a list of tensors as {name}")
                inputs.update(numbered(name, value))
            else:
                inputs[name] = value
        outputs, _ = Target(transport, path, {"params": params}).run_unparsed(inputs, {})
        if op["outputs_are_list"]:
            return tuple(outputs.values())
        if len(outputs) == 1:
            return next(iter(outputs.values()))
        return named_tuple(op["name"], tuple(outputs), *outputs.values())

    function.__name__ = function.__qualname__ = op["name"]
    function.__doc__ = help_for(op)
    function.__dict__["__signature__"] = signature_of(op["args"])
    return function


def named_tuple(name: str, fields: tuple[str, ...], *values: Any) -> Any:
    return tuple_type(name, fields)(*values)


@functools.cache
def tuple_type(name: str, fields: tuple[str, ...]) -> Any:
    """No module holds the type, so pickle is told how to make it again."""
    members = {"__slots__": (), "__reduce__": lambda self: (named_tuple, (name, fields, *self))}
    return type(name, (collections.namedtuple(name, fields),), members)


def help_for(op: Json) -> str:
    lines = [op["summary"], "", "Args:"]
    for arg in op["args"]:
        allowed = arg.get("choices") or arg.get("dtypes")
        among = f" ({', '.join(allowed)})" if allowed else ""
        lines.append(f"    {arg['name']}: {arg['kind']}{among}")
    outputs = "a tuple of tensors" if op["outputs_are_list"] else ", ".join(op["outputs"])
    lines += ["", f"Returns: {outputs}", "", f"Example request: {json.dumps(op['example'])}"]
    return "\n".join(lines)
