"""The client."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from .ops import Ops
from .targets import Json, Model, Result, Target, read_json
from .transport import Transport

if TYPE_CHECKING:
    from ssl import SSLContext

Named = Mapping[str, Any]


class Client:
    """A connection to a server, which threads may share.

        client = opserve.Client("http://localhost:8080")
        client.ops.gather(x, 1, index)

    `timeout` is the longest wait for the server, in seconds. A request that finds it busy (503) is
    sent up to `retries` more times within that. `tls` is for a private certificate authority.
    """

    def __init__(
        self,
        url: str = "http://localhost:8080",
        api_key: str | None = None,
        timeout: float = 60,
        *,
        retries: int = 8,
        tls: "SSLContext | None" = None,
    ) -> None:
        self.url = url
        self._transport = Transport(url, api_key, timeout, retries, tls)
        self.ops = Ops(self._transport)

    def __repr__(self) -> str:
        return f"opserve.Client({self.url!r})"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the idle connections. A later call opens a new one."""
        self._transport.close()

    def run(self, op: str, inputs: Named, params: Named | None = None, **options: Any) -> Result:
        """Runs an op, with options such as `backend="tosa-fp"` and `verify=True`."""
        return self._op(op, params).run(inputs, **options)

    def plan(self, op: str, inputs: Named, params: Named | None = None, **options: Any) -> Json:
        """An op's output dtypes and shapes, and which backends take it. Runs nothing."""
        return self._op(op, params).plan(inputs, **options)

    def compile(
        self, op: str, inputs: Named, params: Named | None = None, *, backend: str, **options: Any
    ) -> Json:
        """A backend's program for an op: `artifact` (bytes), `format`, `tools` and `estimate`."""
        return self._op(op, params).compile(inputs, backend=backend, **options)

    def graph(self, nodes: Sequence[Named], outputs: Sequence[str]) -> Target:
        """Several ops as one request, to `run`, `plan` or `compile`."""
        return Target(self._transport, "/graph", {"nodes": nodes, "outputs": outputs})

    def model(self, name: str) -> Model:
        """A served model, to call as its `forward`, or to `run`, `plan` or `compile`."""
        return Model(self._transport, f"/models/{quote(name, safe='')}")

    def models(self) -> list[Json]:
        """The served models."""
        return list(read_json(self._transport.get("/models"))["models"])

    def backends(self) -> list[Json]:
        """Each backend's `name`, `available`, `device`, `emulated` and `reason`."""
        return list(read_json(self._transport.get("/backends"))["backends"])

    def is_ready(self) -> bool:
        """Whether the server answers, with its models and drivers up."""
        return self._transport.probe("/readyz")

    def _op(self, op: str, params: Named | None) -> Target:
        return Target(self._transport, f"/ops/{quote(op, safe='')}", {"params": dict(params or {})})
