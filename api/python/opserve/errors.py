"""The server's refusals."""

import json
from typing import Any


class Error(Exception):
    """A request that the server refused.

    `status` is the HTTP status, `code` the error's stable name, `detail` the message, and
    `pointer` a JSON Pointer to the place at fault, if there is one.
    """

    def __init__(
        self, detail: str, status: int, code: str | None = None, pointer: str | None = None
    ) -> None:
        super().__init__(detail, status, code, pointer)
        self.detail, self.status, self.code, self.pointer = detail, status, code, pointer

    def __str__(self) -> str:
        return self.detail


def error_from_reply(status: int, body: bytes) -> Error:
    try:
        problem: dict[str, Any] = json.loads(body)
        return Error(problem["detail"], status, problem.get("code"), problem.get("pointer"))
    except (ValueError, KeyError, TypeError):  # such as a proxy's error page
        return Error(f"HTTP {status}: {body[:200].decode(errors='replace')}", status)
