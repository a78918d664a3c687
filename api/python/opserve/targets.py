"""What can be run, planned and compiled: an op with its params, a graph, or a model."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from . import wire
from .signatures import bind
from .tensors import NAMES, any_is_torch, store, to_numpy, to_torch
from .transport import Bytes, Transport

Json = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """A run's `outputs` by name, and in `report` all else that the reply says."""

    outputs: dict[str, Any]
    report: Json

    @property
    def backend(self) -> str:
        """What ran it; for a graph that was shared out, a list such as "ethos-u55,cpu"."""
        return str(self.report["backend"])

    @property
    def verify(self) -> Json | None:
        """With `verify=True`: `match`, `mismatches` and `max_abs_error`."""
        return self.report.get("verify")


def read_json(body: Bytes) -> Json:
    document: Json = json.loads(body.tobytes())
    return document


def query_of(options: Mapping[str, Any]) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(spell, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    given = {name: spell(value) for name, value in options.items() if value is not None}
    return f"?{urlencode(given)}" if given else ""


class Target:
    """Each method takes inputs by name, and the options `backend`, `quantize`, `verify`, `atol`,
    `rtol` and `memory_mode`."""

    def __init__(self, transport: Transport, path: str, request: Json) -> None:
        self._transport, self._path, self._request = transport, path, request

    def run(self, inputs: Mapping[str, Any], **options: Any) -> Result:
        """Runs it. The outputs are torch tensors if any argument is torch's, or else arrays."""
        outputs, report = self.run_unparsed(inputs, options)
        return Result(outputs, json.loads(report))

    def run_unparsed(self, inputs: Mapping[str, Any], options: Json) -> tuple[Json, str]:
        """The outputs, and the report as text for callers that will not read it."""
        tensors, plain = wire.sort_inputs(inputs)
        wants_torch = any_is_torch(tensors.values(), self._request.get("params", {}).values())
        body = self._post("", tensors, plain, options)
        return wire.decode(body, to_torch if wants_torch else to_numpy)

    def plan(self, inputs: Mapping[str, Any], **options: Any) -> Json:
        """The outputs' dtypes and shapes, and which backends take it. Sends no tensor's data, so
        an input may also be `{"dtype": ..., "shape": ...}`."""
        tensors, plain = wire.sort_inputs(inputs)
        for name, tensor in tensors.items():
            code, array = store(name, tensor)
            plain[name] = {"dtype": NAMES[code], "shape": array.shape}
        return read_json(self._post("/plan", {}, plain, options))

    def compile(self, inputs: Mapping[str, Any], *, backend: str, **options: Any) -> Json:
        """A backend's program: `artifact` (bytes), `format`, `tools` and `estimate`."""
        tensors, plain = wire.sort_inputs(inputs)
        reply = read_json(self._post("/compile", tensors, plain, {"backend": backend, **options}))
        return {**reply, "artifact": base64.b64decode(reply["artifact"])}

    def _post(self, action: str, tensors: Json, plain: Json, options: Json) -> Bytes:
        request = {**self._request, "inputs": plain} if plain else self._request
        path = self._path + action + (query_of(options) if options else "")
        return self._transport.post(path, wire.CONTENT_TYPE, wire.encode(tensors, request))


class Model(Target):
    """A served model, called as its `forward` was. `description` is what the server says of it."""

    def __init__(self, transport: Transport, path: str) -> None:
        super().__init__(transport, path, {})
        self.description = read_json(transport.get(path))
        self._input_names = list(self.description["inputs"])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        names = self._input_names
        inputs = bind(self.description["name"], names, names, args, kwargs)
        outputs = tuple(self.run(inputs).outputs.values())
        return outputs[0] if len(outputs) == 1 else outputs
