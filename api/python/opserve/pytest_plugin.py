"""The `opserve_client` fixture, which pytest finds once the package is installed."""

import os
from collections.abc import Iterator

import pytest

from .client import Client
from .local import serve


@pytest.fixture(scope="session")
def opserve_client() -> Iterator[Client]:
    """A client of `OPSERVE_URL` (with `OPSERVE_API_KEY`), or of a server started for the session:
    `OPSERVE_BIN`, or else the `opserve` on PATH."""
    url = os.environ.get("OPSERVE_URL")
    with Client(url, os.environ.get("OPSERVE_API_KEY")) if url else serve() as client:
        yield client
