import os
from pathlib import Path

import opserve
import pytest


@pytest.fixture(scope="session")
def tools():
    """The Python environment that holds the toolchains."""
    beside_server = Path(os.environ["OPSERVE_BIN"]).parent / "npu"
    return Path(os.environ.get("OPSERVE_NPU_DIR", beside_server))


@pytest.fixture(scope="session")
def arm():
    """A client of a server with the Arm driver, which must have all of its tools."""
    with opserve.serve("--driver", "arm", "--timeout", "300", timeout=300) as client:
        missing = [backend for backend in client.backends() if not backend["available"]]
        assert not missing
        yield client
