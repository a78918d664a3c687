"""A plugin: one server for a test module, with the small model, and its client."""

import opserve
import pytest

from tests.python.serving import Server
from tests.support.examples import MAX_BODY, write_model


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_model(folder)
    with Server("--models", folder, "--max-body", MAX_BODY) as server:
        yield server


@pytest.fixture(scope="module")
def client(served):
    with opserve.Client(served.url) as connected:
        yield connected
