import contextlib
import os

import pytest

from tests.python.serving import Address, Server


@pytest.fixture(scope="session")
def server():
    """A server with default settings that all tests share; or the one at OPSERVE_URL."""
    url = os.environ.get("OPSERVE_URL")
    with contextlib.nullcontext(Address(url)) if url else Server() as running:
        yield running


@pytest.fixture
def start_server():
    """Starts servers that last for one test: `start_server("--timeout", 1)`."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(Server(*flags, **options))
